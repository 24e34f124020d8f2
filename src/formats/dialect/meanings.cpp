#include "formats/dialect/meanings.h"

#include <simdjson.h>
#include <tbb/parallel_for.h>

#include <algorithm>

#include "formats/dialect/devices.h"
#include "formats/dialect/operators.h"
#include "formats/dialect/tables.h"
#include "formats/json/tokens.h"
#include "model/text.h"

namespace opscope {
namespace {

/// A pattern of the dialect tables, split at its stars.
class Glob {
 public:
  explicit Glob(std::string_view pattern) : is_exact_(pattern.find('*') == std::string_view::npos) {
    tail_ = pattern.substr(pattern.rfind('*') + 1);
    pattern.remove_suffix(tail_.size());
    head_ = take_item(pattern, '*');
    middle_ = pattern;
  }

  bool fits(std::string_view name) const {
    if (is_exact_) return name == tail_;
    if (name.size() < head_.size() + tail_.size() || !name.starts_with(head_) || !name.ends_with(tail_))
      return false;
    name = name.substr(head_.size(), name.size() - head_.size() - tail_.size());
    for (std::string_view pieces = middle_; !pieces.empty();) {
      const std::string_view piece = take_item(pieces, '*');
      const void* found = ::memmem(name.data(), name.size(), piece.data(), piece.size());
      if (found == nullptr) return false;
      name = {static_cast<const char*>(found) + piece.size(), name.end()};
    }
    return true;
  }

 private:
  bool is_exact_;
  std::string_view head_;
  std::string_view middle_;
  std::string_view tail_;
};

bool matches(std::string_view pattern, std::string_view name) { return Glob(pattern).fits(name); }

Role role_of(Kind kind, std::string_view name) {
  static const auto rules = [] {
    std::array<std::vector<std::pair<Glob, Role>>, index_of(Kind::unknown) + 1> of_kind;
    for (auto [rule_kind, role, patterns] : dialect::kRoles) {
      while (!patterns.empty()) {
        const Glob glob(take_item(patterns, '|'));
        of_kind.at(index_of(rule_kind)).emplace_back(glob, role);
        if (rule_kind == Kind::annotation) of_kind.at(index_of(Kind::op)).emplace_back(glob, role);
      }
    }
    return of_kind;
  }();
  for (const auto& [glob, role] : rules.at(index_of(kind))) {
    if (glob.fits(name)) return role;
  }
  return Role::none;
}

constexpr std::string_view kAten = "aten::";

void describe_operator(std::string_view name, Meaning& meaning) {
  constexpr std::string_view kForEach = "_foreach_";
  static const auto known = [] {
    absl::flat_hash_map<std::string_view, Meaning, TextHash> all;
    for (auto [signature, names] : dialect::kOperators) {
      while (!names.empty()) all[take_item(names, ' ')].signature = signature;
    }
    std::uint8_t synonym = 0;
    for (std::string_view names : dialect::kSynonyms) {
      for (++synonym; !names.empty();) all[take_item(names, ' ')].synonym = synonym;
    }
    return all;
  }();
  if (!name.starts_with(kAten)) return;
  name.remove_prefix(kAten.size());
  if (name.starts_with(kForEach)) name.remove_prefix(kForEach.size());
  if (name.ends_with('_')) name.remove_suffix(1);
  if (const auto found = known.find(name); found != known.end()) {
    meaning.signature = found->second.signature;
    meaning.synonym = found->second.synonym;
  }
}

DeviceModel model_of(std::string_view name) {
  const auto* known = std::ranges::find_if(dialect::kDevices,
                                           [&](const auto& device) { return matches(device.pattern, name); });
  return {std::string(name), known == dialect::kDevices.end() ? Peaks{} : known->peaks,
          name.starts_with("Intel") ? DeviceType::xpu : DeviceType::cuda};
}

/// The rows of the dialect's tables that have a key. Of two rows for one thing, the earlier counts.
struct KeyRows {
  const dialect::ArgKey* field = nullptr;
  const dialect::DetailKey* detail = nullptr;
  bool is_shapes = false;
};

const KeyRows* rows_of(std::string_view key) {
  static const auto known = [] {
    absl::flat_hash_map<std::string_view, KeyRows, TextHash> all;
    for (const dialect::ArgKey& row : dialect::kArgKeys) all[row.key].field = &row;
    for (const dialect::DetailKey& row : dialect::kDetailKeys) all[row.key].detail = &row;
    for (const std::string_view shapes : dialect::kShapeKeys) all[shapes].is_shapes = true;
    return all;
  }();
  const auto found = known.find(key);
  return found == known.end() ? nullptr : &found->second;
}

ArgLayout layout_of(std::string_view set) {
  ArgLayout layout;
  std::array<const dialect::ArgKey*, index_of(Field::count)> field_rows{};
  std::array<const dialect::DetailKey*, index_of(Detail::count)> detail_rows{};
  const auto wins = [](auto*& best, const auto* row) {
    if (best != nullptr && best < row) return false;
    best = row;
    return true;
  };
  std::int32_t slots = 0;
  for_each_arg(set, {}, [&](const Arg& arg) {
    const std::int32_t slot = arg.is_integer() ? slots++ : 0;
    const KeyRows* rows = arg.outer ? nullptr : rows_of(arg.key);
    if (rows == nullptr) return;
    if (rows->is_shapes) layout.shapes = arg.json;
    if (const auto* row = rows->detail; row != nullptr && wins(detail_rows.at(index_of(row->detail)), row))
      layout.details.at(index_of(row->detail)) =
          arg.is_integer() ? ~slot : static_cast<std::int32_t>(arg.json.data() - set.data());
    const dialect::ArgKey* row = rows->field;
    if (row == nullptr) return;
    if (row->device_type != DeviceType::unstated) layout.device_type = row->device_type;
    const auto constant = arg.json == "true" ? 1 : json::loose_integer(arg.json);
    if ((!arg.is_integer() && !constant) || !wins(field_rows.at(index_of(row->field)), row)) return;
    layout.fields.at(index_of(row->field)) = constant ? FieldPlace{FieldPlace::Where::constant, *constant}
                                                      : FieldPlace{FieldPlace::Where::slot, slot};
  });
  return layout;
}

std::optional<std::int64_t> integer_at(const simdjson::simdjson_result<simdjson::dom::element>& value) {
  if (value.error() != simdjson::SUCCESS) return std::nullopt;
  return json::loose_integer(simdjson::to_string(value.value_unsafe()));
}

void read_metadata(const RawTrace& raw, Semantics& semantics) {
  simdjson::dom::parser parser;
  const auto parse = [&](std::string_view key) { return parser.parse(std::string(raw.find_metadata(key))); };
  semantics.base_time = json::loose_integer(raw.find_metadata(vocabulary::kBaseTime)).value_or(0);
  semantics.rank = integer_at(parse(vocabulary::kDistributedInfo)["rank"]);
  semantics.world_size = integer_at(parse(vocabulary::kDistributedInfo)["world_size"]);
  simdjson::dom::array devices;
  if (parse(vocabulary::kDeviceProperties).get(devices) != simdjson::SUCCESS) return;
  for (const simdjson::dom::element device : devices) {
    std::string_view name;
    const auto id = integer_at(device["id"]);
    if (id && device["name"].get(name) == simdjson::SUCCESS)
      semantics.device_models.try_emplace(*id, model_of(name));
  }
}

}  // namespace

Meaning meaning_of(const Label& label) {
  Meaning meaning;
  if (label.phase == 'X') {
    const auto* category = std::ranges::find(dialect::kCategories, label.category, &dialect::Category::name);
    if (category != dialect::kCategories.end()) meaning = {category->kind, Role::none, category->device_type};
  }
  for (const auto& [phases, kind] : dialect::kPhases) {
    if (phases.find(label.phase) != std::string_view::npos) meaning.kind = kind;
  }
  for (const dialect::NameRule& rule : dialect::kNames) {
    if (rule.of_kind == meaning.kind && matches(rule.pattern, label.name) &&
        (rule.only_for == DeviceType::unstated || rule.only_for == meaning.device_type)) {
      return {rule.kind, rule.role, meaning.device_type};
    }
  }
  meaning.role = role_of(meaning.kind, label.name);
  if (meaning.kind == Kind::op) describe_operator(label.name, meaning);
  return meaning;
}

std::shared_ptr<Trace> with_meanings(RawTrace raw) {
  const Dictionary& dictionary = raw.events.dictionary;
  Semantics semantics;
  semantics.labels.extend(dictionary.labels.size());
  semantics.arg_sets.extend(dictionary.arg_sets.size());
  const auto fill = []<class Value, class Id>(Column<Value, Id>& column, const auto& value_of) {
    constexpr std::size_t kWorthAThread = 512;
    tbb::parallel_for(tbb::blocked_range<std::size_t>(0, column.size(), kWorthAThread),
                      [&](const auto& range) {
                        for (std::size_t at = range.begin(); at < range.end(); ++at)
                          column[static_cast<Id>(at)] = value_of(static_cast<Id>(at));
                      });
  };
  fill(semantics.labels, [&](LabelId id) { return meaning_of(dictionary[id]); });
  fill(semantics.arg_sets, [&](ArgSetId id) { return layout_of(dictionary.arg_sets[id]); });
  for (std::string_view names : dialect::kSynonyms)
    semantics.synonyms.push_back(std::string(kAten).append(take_item(names, ' ')));
  read_metadata(raw, semantics);
  return std::make_shared<Trace>(std::move(raw), std::move(semantics));
}

}  // namespace opscope
