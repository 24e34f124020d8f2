#include "analysis/ranks/entries.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "analysis/calls/tensors.h"

namespace opscope {
namespace {

struct Entry {
  Nanos called = 0;
  /// Empty where its work is not in the trace.
  Interval ran = {};
  Nanos left = kEndOfTime;
  Nanos longest = -1;
  NodeId node = kNone<NodeId>;
  /// The events that may describe it, the most telling first.
  std::vector<EventId> events = {};
};

std::vector<Entry> find_entries(const Scope& scope, const Graph* graph) {
  const Trace& trace = scope.trace;
  const auto is_collective = [&](CallId id) {
    return trace.role(id) == Role::collective || trace.role(id) == Role::host_collective;
  };
  const auto around = trace.outermost(is_collective);
  std::vector<Entry> entries;
  absl::flat_hash_map<CallId, std::size_t> entry_of_call;
  for (const CallId id : around.ids()) {
    if (around[id] == kNone<CallId> || !is_collective(id) || !scope.has(around[id])) continue;
    const auto [known, added] = entry_of_call.try_emplace(around[id], entries.size());
    if (added) entries.push_back({trace.interval(id).start});
    Entry& entry = entries[known->second];
    entry.events.push_back(trace.calls()[id].event);
    if (trace.role(id) != Role::host_collective) continue;
    if (trace.text(trace.calls()[id].event, Detail::finished) != "false") entry.ran = trace.interval(id);
    if (graph == nullptr) continue;
    entry.node = graph->collective_starts.at(id);
    entry.left = graph->network.nodes[after(entry.node)].time;
  }
  for (const Work& work : trace.work()) {
    if (work.kind != Kind::comm || !scope.has(work)) continue;
    const bool has_origin = work.origin() != kNone<CallId>;
    const auto known = entry_of_call.find(has_origin ? around[work.origin()] : kNone<CallId>);
    const Interval span = trace.interval(work.event);
    Entry& entry = known != entry_of_call.end()
                       ? entries[known->second]
                       : entries.emplace_back(has_origin ? trace.interval(work.origin()).start : span.start);
    entry.events.push_back(work.event);
    entry.ran.include(span);
    if (span.length() <= entry.longest) continue;
    entry.longest = span.length();
    if (graph != nullptr) entry.node = graph->work_starts[index_of(&work - trace.work().begin())];
  }
  std::ranges::stable_sort(entries, {}, &Entry::called);
  return entries;
}

/// What an entry's events say of it. All but its number and peer repeat, so they are read once.
struct Description {
  const CollectiveType* type = nullptr;
  bool is_only_a_wait = false;
  std::string_view element = {};
  std::optional<std::int64_t> bytes_in = {};
  std::optional<std::int64_t> bytes_out = {};
  std::string_view group = {};
  std::string_view group_ranks = {};
};

class EntryReader {
 public:
  EntryReader(const Trace& trace, const Entry& entry) : trace_(trace), events_(entry.events) {}

  std::optional<std::int64_t> integer(Detail detail) const {
    for (const EventId id : events_) {
      if (const auto value = trace_.integer(id, detail); value.value_or(-1) >= 0) return value;
    }
    return std::nullopt;
  }

  Description describe() const {
    Description known{&collective_type(text(Detail::collective)), text(Detail::collective) == "wait"};
    for (const EventId id : events_) {
      const bool is_custom = trace_.meaning(id).role == Role::custom_all_reduce;
      if (known.type->stem.empty()) known.type = &collective_type(is_custom ? "all_reduce" : trace_.name(id));
    }
    known.group = text(Detail::group);
    known.group_ranks = text(Detail::group_ranks);
    // The tensors of the innermost call are those that are sent.
    for (const EventId id : events_) {
      const std::vector<Operand> operands = operands_of(trace_, id);
      if (operands.empty() || operands[0].type.bytes == 0) continue;
      known.element = operands[0].type.name;
      double bytes = 0;
      for (const Operand& operand : operands) bytes += operand.bytes();
      known.bytes_in = std::llround(std::min(bytes, 1e18));
    }
    return known;
  }

  void add_stated_sizes(Description& known) const {
    const auto elements = integer(Detail::elements_in);
    if (!elements) return;
    const ElementType element = element_type(text(Detail::element_type));
    if (element.bytes == 0) return;
    known.element = element.name;
    known.bytes_in = *elements * element.bytes;
    known.bytes_out = integer(Detail::elements_out).value_or(0) * element.bytes;
  }

 private:
  std::string_view text(Detail detail) const {
    for (const EventId id : events_) {
      if (const std::string_view value = trace_.text(id, detail); !value.empty()) return value;
    }
    return {};
  }

  const Trace& trace_;
  const std::vector<EventId>& events_;
};

}  // namespace

const CollectiveType& collective_type(std::string_view spelling) {
  std::string plain;
  for (const unsigned char letter : spelling.substr(0, spelling.find('('))) {
    if (letter != '_') plain += static_cast<char>(std::tolower(letter));
  }
  return *std::ranges::find_if(kCollectiveTypes, [&](const CollectiveType& type) {
    return plain.find(type.stem) != std::string::npos;
  });
}

Table no_entries() {
  return {"entries",
          {{"name"},
           {"type"},
           {"group"},
           {"group_ranks"},
           {"group_size", Unit::id},
           {"number", Unit::id},
           {"peer", Unit::id},
           {"step", Unit::id},
           {"bytes_in", Unit::bytes},
           {"bytes_out", Unit::bytes},
           {"called", Unit::nanoseconds},
           {"start", Unit::nanoseconds},
           {"end", Unit::nanoseconds},
           {"left", Unit::nanoseconds},
           {"node", Unit::id}}};
}

Table collective_entries(const Scope& scope, const Graph* graph) {
  const Trace& trace = scope.trace;
  Table table = no_entries();
  if (!trace.has(Kind::comm) && !trace.has(Role::collective) && !trace.has(Role::host_collective))
    return table;
  // The graph knows when the thread that waited for a host collective went on.
  std::optional<Graph> own_graph;
  if (graph == nullptr && !scope.is_alone && trace.has(Role::host_collective))
    graph = &own_graph.emplace(trace);
  const Nanos base = trace.semantics().base_time;
  std::map<std::vector<TypeId>, Description> descriptions;
  for (const Entry& entry : find_entries(scope, graph)) {
    const EntryReader reader(trace, entry);
    std::vector<TypeId> types;
    for (const EventId id : entry.events) types.push_back(trace.events().type[id]);
    const auto [cached, added] = descriptions.try_emplace(std::move(types));
    if (added) cached->second = reader.describe();
    Description known = cached->second;
    if (entry.ran.empty() && (known.is_only_a_wait || known.type->stem.empty())) continue;
    reader.add_stated_sizes(known);
    const Step* step = trace.step_at(entry.called);
    const auto when = [&](Nanos time) {
      return entry.ran.empty() ? std::nullopt : std::optional(base + time);
    };
    const auto peer =
        is_point_to_point(*known.type)
            ? reader.integer(known.type->name == "send" ? Detail::target_rank : Detail::source_rank)
            : std::nullopt;
    table.add(known.type->name, known.element, known.group, known.group_ranks,
              reader.integer(Detail::group_size), reader.integer(Detail::collective_number), peer,
              step == nullptr ? std::nullopt : std::optional(step->number), known.bytes_in, known.bytes_out,
              base + entry.called, when(entry.ran.start), when(entry.ran.end),
              when(std::min(entry.ran.end, entry.left)),
              entry.node == kNone<NodeId> ? std::nullopt : std::optional(index_of(entry.node)));
  }
  return table;
}

}  // namespace opscope
