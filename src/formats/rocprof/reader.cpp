#include "formats/rocprof/reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <simdjson.h>
#include <tbb/parallel_pipeline.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/json/tokens.h"
#include "formats/json/walker.h"
#include "formats/rocprof/process.h"
#include "model/units.h"

namespace opscope::rocprof {
namespace {

using Element = simdjson::simdjson_result<simdjson::dom::element>;
using Source = Record::Source;

constexpr auto kSources = std::to_array<std::pair<std::string_view, Source>>({
    {"kernel_dispatch", Source::dispatch},
    {"memory_copy", Source::copy},
    {"hip_api", Source::runtime},
    {"rccl_api", Source::runtime},
    {"hsa_api", Source::driver},
    {"marker_api", Source::marker},
});

/// A record's members that become its time, name and place, or describe only its layout in memory.
constexpr auto kUsedKeys =
    std::to_array<std::string_view>({"size", "kind", "operation", "thread_id", "correlation_id",
                                     "start_timestamp", "end_timestamp", "stream_id", "dispatch_info"});

std::optional<std::int64_t> integer(const Element& element) {
  std::int64_t value = 0;
  if (element.get(value) == simdjson::SUCCESS) return value;
  if (element.error() != simdjson::SUCCESS) return std::nullopt;
  // Tools that rewrite JSON make strings and floats of integers.
  constexpr double kLargestExact = 0x1p53;
  double real = 0;
  std::string_view text;
  if (element.get(real) == simdjson::SUCCESS && std::abs(real) < kLargestExact) return std::llround(real);
  return element.get(text) == simdjson::SUCCESS ? json::loose_integer(text) : std::nullopt;
}

std::int64_t number(const Element& element) { return integer(element).value_or(0); }

std::string text(const Element& element) {
  std::string_view value;
  return element.get(value) == simdjson::SUCCESS ? std::string(value) : "";
}

/// rocprofv3 counts a grid in threads; PyTorch, in blocks.
void add_launch_shape(const Element& info, ArgWriter& args) {
  std::array<std::int64_t, 3> block{};
  std::array<std::int64_t, 3> grid{};
  for (std::size_t axis = 0; axis < block.size(); ++axis) {
    const std::string_view name = std::string_view("xyz").substr(axis, 1);
    block.at(axis) = std::max<std::int64_t>(number(info["workgroup_size"][name]), 1);
    grid.at(axis) = (number(info["grid_size"][name]) + block.at(axis) - 1) / block.at(axis);
  }
  args.json("grid", fmt::format("[{}]", fmt::join(grid, ",")))
      .json("block", fmt::format("[{}]", fmt::join(block, ",")));
  args.integer("shared memory", number(info["group_segment_size"]));
  args.integer("private memory", number(info["private_segment_size"]));
  args.integer("queue", number(info["queue_id"]["handle"])).integer("dispatch", number(info["dispatch_id"]));
}

enum class Item : std::uint8_t {
  metadata,
  record,
  agent,
  kernel_symbol,
  marker_text,
  domain,
  end_of_process
};

/// The items of a stretch of the document, as valid JSON.
struct Stretch {
  struct Entry {
    Item item;
    Source source;
    std::size_t size;
  };
  Column<Entry> entries;
  Bytes text;
};

/// The document is `{root: [process: {table: [entry], group: {table: [entry]}}]}`.
class Splitter final : public json::Walker {
 public:
  Stretch take_stretch() { return std::exchange(stretch_, {}); }
  bool is_in_process() const { return depth() >= kProcessDepth; }

 private:
  static constexpr std::size_t kProcessDepth = 3;

  bool enters(std::string_view key, bool is_array) override {
    if (depth() < kProcessDepth) return depth() == 1 ? is_array && key == kRootKey : !is_array;
    if (depth() == kProcessDepth) return key != "metadata";
    return depth() == kProcessDepth + 1 && is_array && !open().back().is_array;
  }

  void leave() override {
    if (depth() == kProcessDepth) stretch_.entries.push_back({Item::end_of_process, Source::other, 0});
  }

  std::optional<Item> item_at(std::string_view key) const {
    const std::string_view table = open().back().key;
    const std::string_view group =
        depth() > kProcessDepth + 1 ? open()[kProcessDepth].key : std::string_view();
    if (depth() == kProcessDepth && key == "metadata") return Item::metadata;
    if (group == "buffer_records" || group == "callback_records") return Item::record;
    if (table == "agents") return Item::agent;
    if (table == "kernel_symbols") return Item::kernel_symbol;
    if (group == "strings" && table == "marker_api") return Item::marker_text;
    if (group == "strings" && table == "buffer_records") return Item::domain;
    return std::nullopt;
  }

  void take(std::string_view key, std::string_view value) override {
    const std::optional<Item> item = is_in_process() ? item_at(key) : std::nullopt;
    if (!item) return;
    const auto* source =
        std::ranges::find(kSources, open().back().key, &std::pair<std::string_view, Source>::first);
    stretch_.entries.push_back(
        {*item, source == kSources.end() ? Source::other : source->second, value.size()});
    stretch_.text.append(value);
  }

  Stretch stretch_;
};

class Builder {
 public:
  void add(Stretch stretch) {
    stretch.text.reserve(stretch.text.size() + simdjson::SIMDJSON_PADDING);
    const char* at = stretch.text.begin();
    for (const auto& [item, source, size] : stretch.entries) {
      const std::string_view json(std::exchange(at, at + size), size);
      if (item == Item::metadata) trace_.set_metadata("rocprofv3", std::string(json));
      if (item == Item::end_of_process) {
        end_process();
      } else {
        add(item, source, parser_.parse(json.data(), json.size(), false));
      }
    }
  }

  void end_process() {
    // Each process numbers its calls from 1.
    constexpr std::int64_t kIdsPerProcess = std::int64_t{1} << 40;
    add_events(process_, kIdsPerProcess * processes_++, trace_);
    process_ = {};
  }

  RawTrace result() && {
    if (trace_.events.size() == 0) {
      throw Error(
          "is a rocprofv3 file with no timed records. Collect with --kernel-trace or --runtime-trace");
    }
    if (untimed_ > 0) {
      trace_.notes.push_back(
          {"untimed_records", untimed_,
           fmt::format("Skipped {} with no start and end: counter values and PC samples are not read.",
                       counted(untimed_, "rocprofv3 record"))});
    }
    return std::move(trace_);
  }

 private:
  void add(Item item, Source source, const Element& entry) {
    if (item == Item::record) {
      add_record(source, entry);
    } else if (item == Item::metadata) {
      process_.pid = number(entry["pid"]);
    } else if (item == Item::agent) {
      constexpr std::int64_t kGpuType = 2;
      const std::int64_t gpu = integer(entry["gpu_index"]).value_or(number(entry["logical_node_type_id"]));
      process_.agents[number(entry["id"]["handle"])] = {number(entry["type"]) == kGpuType ? gpu : -1,
                                                        text(entry["product_name"])};
    } else if (item == Item::kernel_symbol) {
      const std::string formatted = text(entry["formatted_kernel_name"]);
      process_.kernel_names[number(entry["kernel_id"])] =
          formatted.empty() ? text(entry["kernel_name"]) : formatted;
    } else if (item == Item::marker_text) {
      process_.marker_texts[number(entry["key"])] = text(entry["value"]);
    } else {
      add_domain(entry);
    }
  }

  void add_domain(const Element& entry) {
    Process::Domain& domain = process_.domains.emplace_back();
    domain.name = text(entry["kind"]);
    simdjson::dom::array operations;
    if (entry["operations"].get(operations) != simdjson::SUCCESS) return;
    for (const simdjson::dom::element operation : operations)
      domain.operations.push_back(text(simdjson::dom::element(operation)));
  }

  void add_record(Source source, const Element& entry) {
    const auto start = integer(entry["start_timestamp"]);
    const auto end = integer(entry["end_timestamp"]);
    if (!start || !end) {
      ++untimed_;
      return;
    }
    Record record{.source = source,
                  .kind = number(entry["kind"]),
                  .operation = number(entry["operation"]),
                  .thread = number(entry["thread_id"]),
                  .correlation = number(entry["correlation_id"]["internal"]),
                  .start = *start,
                  .end = *end};
    args_.clear();
    const Element info = entry["dispatch_info"];
    if (record.source == Source::dispatch) {
      record.agent = number(info["agent_id"]["handle"]);
      record.kernel = number(info["kernel_id"]);
      add_launch_shape(info, args_);
    } else if (record.source == Source::copy) {
      record.agent = number(entry["src_agent_id"]["handle"]);
      record.destination_agent = number(entry["dst_agent_id"]["handle"]);
    }
    // Older releases name only the hardware queue.
    record.stream = integer(entry["stream_id"]["handle"]).value_or(number(info["queue_id"]["handle"]));
    const simdjson::dom::object members = entry.get_object().value_unsafe();
    for (auto [key, member] : members) {
      if (std::ranges::count(kUsedKeys, key) > 0) continue;
      const std::string escaped(json::unquoted(json::quoted(key)));
      if (member.is_int64()) {
        args_.integer(escaped, member.get_int64().value_unsafe());
      } else {
        args_.json(escaped, simdjson::to_string(member));
      }
    }
    record.details = process_.details.add({}, {}, 0, 0, args_);
    process_.records.push_back(record);
  }

  simdjson::dom::parser parser_;
  ArgWriter args_;
  Process process_;
  RawTrace trace_;
  std::int64_t processes_ = 0;
  std::int64_t untimed_ = 0;
};

}  // namespace

RawTrace read(Input& input) {
  constexpr std::size_t kPieceBytes = 1U << 18;
  constexpr std::size_t kPiecesAtOnce = 4;
  Splitter splitter;
  Builder builder;
  Bytes piece;
  const auto split = [&](tbb::flow_control& flow) {
    piece.clear();
    if (input.read(piece, kPieceBytes) > 0) {
      splitter.feed(view(piece));
    } else {
      flow.stop();
    }
    return splitter.take_stretch();
  };
  const auto build = [&](Stretch stretch) { builder.add(std::move(stretch)); };
  tbb::parallel_pipeline(kPiecesAtOnce,
                         tbb::make_filter<void, Stretch>(tbb::filter_mode::serial_in_order, split) &
                             tbb::make_filter<Stretch, void>(tbb::filter_mode::serial_in_order, build));
  Notes notes = splitter.finish();
  builder.add(splitter.take_stretch());
  if (splitter.is_in_process()) builder.end_process();
  RawTrace trace = std::move(builder).result();
  if (input.truncated || splitter.ended_in_value() || splitter.depth() > 0)
    notes.push_back(truncation_note(trace.events.size()));
  trace.notes.insert(trace.notes.begin(), notes.begin(), notes.end());
  return trace;
}

}  // namespace opscope::rocprof
