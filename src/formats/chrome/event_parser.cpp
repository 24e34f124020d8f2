#include "formats/chrome/event_parser.h"

#include <simdjson.h>

#include <algorithm>
#include <string>

#include "formats/chrome/boundaries.h"
#include "formats/chrome/patterns.h"
#include "formats/json/tokens.h"
#include "model/limits.h"

namespace opscope::chrome {

namespace ondemand = simdjson::ondemand;

/// On-Demand parsing checks only what is visited, so every token is visited and checked here.
class EventParser::Implementation {
 public:
  explicit Implementation(Events& out) : out_(out) {}

  std::size_t cached_bytes() const { return signatures_.bytes() + patterns_.bytes(); }

  bool parse(Bytes& array, std::int64_t& non_events) {
    array.reserve(array.size() + simdjson::SIMDJSON_PADDING);
    std::fill_n(array.end(), simdjson::SIMDJSON_PADDING, ' ');
    const std::string_view text = json::trim_end(view(array));
    if (!text.ends_with(']')) return false;
    const std::size_t close = text.size() - 1;
    // Parsing events one by one is slow, so it goes on only while most of them fit a pattern.
    std::int64_t credit = 64;
    for (std::size_t at = json::skip_space(text, 1); at < close; at = json::skip_space(text, at + 1)) {
      std::size_t length = patterns_.read(text.substr(at), out_);
      credit += length > 0 ? 1 : -1;
      if (length == 0 && credit > 0) length = learn(array.begin() + at, text.substr(at), non_events);
      if (length == 0) return parse_values({array.begin() + at, close - at}, non_events);
      at = json::skip_space(text, at + length);
      if (text[at] != ',') return at == close;
    }
    return false;
  }

 private:
  /// Parses what seems to be the next event, and returns its length; or 0 if that is no JSON.
  std::size_t learn(char* first, std::string_view rest, std::int64_t& non_events) {
    std::string_view event = json::trim_end(rest.substr(0, next_event_start(rest)));
    event = json::trim_end(event.substr(0, event.size() - 1));
    const std::size_t before = out_.size();
    std::int64_t others = 0;
    if (!parse_values({first, event.size()}, others)) {
      out_.truncate(before);
      return 0;
    }
    non_events += others;
    if (others == 0 && out_.size() == before + 1) patterns_.learn(event, holes_, *(out_.type.end() - 1));
    return event.size();
  }

  /// Values with commas between them. The byte on each side is borrowed for a bracket.
  bool parse_values(std::span<char> values, std::int64_t& non_events) {
    const std::span array(values.data() - 1, values.size() + 2);
    const char before = std::exchange(array.front(), '[');
    const char after = std::exchange(array.back(), ']');
    const bool parsed = parse_array({array.data(), array.size()}, non_events);
    array.front() = before;
    array.back() = after;
    return parsed;
  }

  bool parse_array(std::string_view array, std::int64_t& non_events) {
    has_escapes_ = array.find('\\') != std::string_view::npos;
    ondemand::document document;
    ondemand::array elements;
    if (failed(parser_.iterate(array, array.size() + simdjson::SIMDJSON_PADDING).get(document)) ||
        failed(document.get_array().get(elements))) {
      return false;
    }
    for (auto element : elements) {
      ondemand::value value;
      if (failed(element.get(value)) || !event(value, non_events)) return false;
    }
    return document.current_location().error() == simdjson::OUT_OF_BOUNDS;
  }

  static constexpr std::size_t kShortText = 32;
  static_assert(simdjson::SIMDJSON_PADDING >= kShortText);
  static constexpr std::array<char, kShortText> kPadding{};
  static constexpr std::string_view kAbsent{kPadding.data(), 0};

  struct Fields {
    char phase = '\0';
    // Tokens, with their quotes and escapes.
    std::string_view category = kAbsent;
    std::string_view name = kAbsent;
    std::string_view process = kAbsent;
    std::string_view thread = kAbsent;
    Nanos start = kNoTime;
    Nanos duration = kNoTime;
  };

  /// Appends a piece of the padded input. A copy of fixed size is much cheaper than a call to memcpy.
  [[gnu::always_inline]] static void put(Bytes& out, std::string_view text) {
    if (text.size() > kShortText) return out.append(text);
    std::memcpy(out.extend(kShortText), text.data(), kShortText);
    out.truncate(out.size() - kShortText + text.size());
  }

  static bool failed(simdjson::error_code error) { return error != simdjson::SUCCESS; }
  static char first_byte(ondemand::value& value) { return *value.raw_json_token().data(); }

  /// Calls `visit(key, value)` for each member, until it returns false.
  template <class Visit>
  [[gnu::always_inline]] bool members(ondemand::value& value, const Visit& visit) {
    ondemand::object object;
    if (failed(value.get_object().get(object))) return false;
    for (auto member : object) {
      if (failed(member.error())) return false;
      ondemand::field& field = member.value_unsafe();
      // Only a colon and space stand between the key's closing quote and the value.
      const char* key_end = field.value().raw_json_token().data() - 2;
      while (*key_end != '"') --key_end;
      const std::string_view key(field.key().raw(), key_end);
      if ((has_escapes_ && !json::has_valid_escapes(key)) || !visit(key, field.value())) return false;
    }
    return true;
  }

  /// Takes a string or a literal, and leaves literals unchecked.
  [[gnu::always_inline]] bool token(ondemand::value& value, std::string_view& text) const {
    text = json::trim_end(value.raw_json_token());
    if (!text.starts_with('"')) return true;
    return !failed(value.get_raw_json_string().error()) && (!has_escapes_ || json::has_valid_escapes(text));
  }

  [[gnu::flatten, gnu::noinline]] bool copy(ondemand::value& value, Bytes& out, int depth) {
    const char first = first_byte(value);
    if (first != '{' && first != '[') {
      std::string_view raw;
      if (!scalar(value, raw)) return false;
      put(out, raw);
      return true;
    }
    if (depth >= limits::kJsonDepth) return false;
    out.push_back(first);
    const std::size_t start = out.size();
    if (first == '{') {
      const bool copied = members(value, [&](std::string_view key, ondemand::value& member) {
        out.append(std::string_view(key.data() - 1, key.size() + 2));
        out.push_back(':');
        if (!copy(member, out, depth + 1)) return false;
        out.push_back(',');
        return true;
      });
      if (!copied) return false;
    } else {
      ondemand::array elements;
      if (failed(value.get_array().get(elements))) return false;
      for (auto element : elements) {
        if (failed(element.error()) || !copy(element.value_unsafe(), out, depth + 1)) return false;
        out.push_back(',');
      }
    }
    if (out.size() > start) out.truncate(out.size() - 1);
    out.push_back(first == '{' ? '}' : ']');
    return true;
  }

  [[gnu::always_inline]] bool argument(std::string_view key, ondemand::value& value, bool outer) {
    Bytes& set = args_.begin_key(outer);
    put(set, key);
    args_.end_key();
    const std::string_view raw = json::trim_end(value.raw_json_token());
    if (const auto integer = json::plain_integer(raw)) {
      holes_.push_back({Hole::Kind::integer, raw});
      args_.end_integer(*integer);
      return true;
    }
    if (!copy(value, set, outer ? 1 : 2)) return false;
    args_.end_json();
    return true;
  }

  [[gnu::always_inline]] bool scalar(ondemand::value& value, std::string_view& raw) const {
    return token(value, raw) && (raw.starts_with('"') || json::is_literal(raw));
  }

  /// A time that cannot be read is kept as a plain field.
  [[gnu::always_inline]] bool time(std::string_view key, ondemand::value& value, Hole::Kind kind,
                                   Nanos& out) {
    std::string_view raw;
    if (!token(value, raw)) return false;
    if (const Nanos parsed = json::parse_microseconds(raw); parsed != kNoTime) {
      holes_.push_back({kind, raw});
      out = parsed;
      return true;
    }
    args_.json(key, raw, true);
    return raw.starts_with('"') || json::is_literal(raw);
  }

  [[gnu::always_inline]] bool field(std::string_view key, ondemand::value& value, Fields& fields) {
    const char first = first_byte(value);
    if (first == '{' && key == "args") {
      return members(value,
                     [&](std::string_view name, ondemand::value& arg) { return argument(name, arg, false); });
    }
    if (first != '{' && first != '[') {
      if (key == "ts") return time(key, value, Hole::Kind::start, fields.start);
      if (key == "dur") return time(key, value, Hole::Kind::duration, fields.duration);
      if (key == "pid") return scalar(value, fields.process);
      if (key == "tid") return scalar(value, fields.thread);
      if (key == "cat") return scalar(value, fields.category);
      if (key == "name") return scalar(value, fields.name);
      if (key == "ph") {
        std::string_view phase;
        if (!scalar(value, phase)) return false;
        fields.phase = phase.size() == 3 && phase[0] == '"' ? phase[1] : '\0';
        return true;
      }
    }
    return argument(key, value, true);
  }

  // Left to itself, GCC stops inlining in a function this large, and calls memcmp for every key.
  [[gnu::flatten]] bool event(ondemand::value& value, std::int64_t& non_events) {
    Fields fields;
    args_.clear();
    holes_.clear();
    const bool parsed =
        first_byte(value) == '{'
            ? members(value, [&](std::string_view key,
                                 ondemand::value& member) { return field(key, member, fields); })
            : copy(value, args_.begin(""), 0);
    if (!parsed) return false;
    if (fields.phase == '\0') {
      ++non_events;
      return true;
    }
    out_.add(type_of(fields), fields.start, fields.duration, args_.integers());
    return true;
  }

  /// One look-up finds the label, the track and the argument set together.
  TypeId type_of(const Fields& fields) {
    const std::size_t set_size = args_.set().size();
    Bytes& signature = args_.begin({});
    for (const std::string_view part : {fields.category, fields.name, fields.process, fields.thread}) {
      put(signature, part);
      signature.push_back('\0');
    }
    signature.push_back(fields.phase);
    const TextId id = signatures_.intern(view(signature));
    if (index_of(id) == types_.size()) add_type(fields, set_size);
    return types_[id];
  }

  [[gnu::noinline]] void add_type(const Fields& fields, std::size_t set_size) {
    const auto text = [](std::string_view token) { return json::unescaped(token); };
    types_.push_back(out_.dictionary.intern({fields.phase, text(fields.category), text(fields.name)},
                                            {text(fields.process), text(fields.thread)},
                                            args_.set().substr(0, set_size)));
  }

  Events& out_;
  ondemand::parser parser_;
  bool has_escapes_ = false;
  ArgWriter args_;
  StringPool<TextId> signatures_;
  Column<TypeId, TextId> types_;
  /// Of the last event.
  Column<Hole> holes_;
  EventPatterns patterns_;
};

EventParser::EventParser(Events& out) : implementation_(std::make_unique<Implementation>(out)) {}
EventParser::~EventParser() = default;

bool EventParser::parse(Bytes& array, std::int64_t& non_events) {
  return implementation_->parse(array, non_events);
}

std::size_t EventParser::cached_bytes() const { return implementation_->cached_bytes(); }

}  // namespace opscope::chrome
