#include <map>

#include "analysis/calls/contexts.h"
#include "analysis/calls/grouping.h"
#include "analysis/engine/analysis.h"
#include "analysis/ranks/matching.h"
#include "model/row_groups.h"

namespace opscope {
namespace {

/// The name and the kind of what took the time of a link.
std::pair<std::string_view, std::string_view> describe_cause(const Trace& trace, Cause::Reason reason,
                                                             EventId event) {
  using enum Cause::Reason;
  switch (reason) {
    case host:
    case work:
      if (event == kNone<EventId>) return {kOutsideOperators, kind_name(Kind::python)};
      return {trace.grouped_name(event), kind_name(trace.meaning(event).kind)};
    case sync:
      return {trace.name(event), "sync"};
    case host_collective:
      return {trace.name(event), kind_name(Kind::comm)};
    case launch:
      return {trace.name(event), "launch"};
    case queue:
      return {"(between kernels)", "launch"};
    case stream_wait:
      return {"(between streams)", "launch"};
    default:
      return {"(not in the trace)", "unknown"};
  }
}

struct PathTime {
  EventId example = kNone<EventId>;
  Nanos time = 0;
};

/// The path may enter or leave a rank at any collective. So a rank gives every piece of path that it could be
/// asked for: from each such stop, and each place where two of those paths meet, back to the next.
Tables reduce_critical_path(const Scope& scope, const Options& /*options*/) {
  const Graph graph(scope.trace);
  const Network& network = graph.network;
  Table entries = scope.is_alone ? no_entries() : collective_entries(Scope(scope.trace), &graph);
  std::vector<NodeId> stops{graph.last()};
  for (const std::size_t row : entries.rows()) {
    if (entries["node"].is_null(row)) continue;
    stops.push_back(static_cast<NodeId>(entries["node"][row]));
    stops.push_back(after(stops.back()));
  }
  enum class Mark : std::uint8_t { none, passed, stop };
  Column<Mark, NodeId> marks(network.nodes.size(), Mark::none);
  marks[NodeId{0}] = Mark::stop;
  for (NodeId at : stops) {
    if (std::exchange(marks[at], Mark::stop) != Mark::none) continue;
    for (at = network.critical_link(at).from; marks[at] == Mark::none; at = network.critical_link(at).from)
      marks[at] = Mark::passed;
    marks[at] = Mark::stop;
  }

  // The rows of a piece follow each other, and its last has the next stop.
  Table pieces("pieces",
               {{"stop", Unit::id}, {"next", Unit::id}, {"name"}, {"kind"}, {"time_ns", Unit::nanoseconds}});
  for (const NodeId stop : marks.ids()) {
    if (marks[stop] != Mark::stop || stop == NodeId{0}) continue;
    Grouping<std::pair<LabelId, Cause::Reason>, PathTime> times;
    NodeId at = stop;
    do {
      const Link link = network.critical_link(at);
      graph.for_each_event(link, [&](EventId event, const Interval& span) {
        const LabelId label =
            event == kNone<EventId> ? kNone<LabelId> : scope.trace.events().type_of(event).label;
        PathTime& sum = times[times.find({label, link.cause.reason})];
        sum = {event, sum.time + scope.window().length_within(span)};
      });
      at = link.from;
    } while (marks[at] != Mark::stop);
    for (const auto& [key, sum] : times.groups) {
      const auto [name, kind] = describe_cause(scope.trace, key.second, sum.example);
      pieces.add(index_of(stop), index_of(at), name, kind, sum.time);
    }
    if (times.groups.empty()) pieces.add(index_of(stop), index_of(at), "", "", 0);
  }
  Table window("window", {{"last", Unit::id}, {"is_whole", Unit::flag}});
  window.add(index_of(graph.last()), scope.window().length() == scope.trace.extent().length());
  return tables_of(std::move(entries), std::move(pieces), std::move(window));
}

/// Walks back from the rank that ended last. In a collective, it crosses to the rank that arrived last.
void walk_ranks(const Matching& window, Table& path) {
  using Place = std::pair<std::size_t, std::int64_t>;
  std::map<Place, std::pair<Place, Nanos>> crossings;
  for (const Collective& collective : window.collectives) {
    if (!collective.is_finished()) continue;
    const Side& last = collective.last_to_arrive();
    for (const Side& side : collective.sides) {
      const auto node = window.value(side, "node"), target = window.value(last, "node");
      if (node && target && side.ran.start < last.ran.start && last.ran.start <= side.ran.end)
        crossings[{side.part, *node + 1}] = {{last.part, *target}, side.ran.end - last.ran.start};
    }
  }
  std::size_t part = 0;
  for (std::size_t at = 0; at < window.parts.size(); ++at)
    part = window.time_of(at).end > window.time_of(part).end ? at : part;
  for (std::int64_t stop = window.parts[part]["window"]["last"][0]; stop != 0;) {
    const Table& pieces = window.parts[part]["pieces"];
    const auto crossing = crossings.extract({part, stop});
    const auto stops = pieces["stop"].raw();
    const Cells name = pieces["name"], kind = pieces["kind"], time = pieces["time_ns"];
    std::size_t row = index_of(std::ranges::lower_bound(stops, stop) - stops.begin());
    for (; row < stops.size() && stops[row] == stop; ++row) {
      const Nanos on_path = crossing ? std::min(time[row], crossing.mapped().second) : time[row];
      if (on_path > 0) path.add(window.parts[part].rank, name.text(row), kind.text(row), on_path);
    }
    std::tie(part, stop) = crossing ? crossing.mapped().first : Place{part, pieces["next"][row - 1]};
  }
  const Nanos unrecorded = window.time_of(part).start - window.time().start;
  if (unrecorded > 0 && window.parts[part]["window"]["is_whole"][0] != 0)
    path.add(window.parts[part].rank, "(not in the trace)", "unknown", unrecorded);
}

Report finish_critical_path(const Parts& parts, const Options& /*options*/) {
  const bool has_ranks = parts.front().rank != parts.back().rank;
  Table path("critical_path",
             {{"rank", Unit::id, has_ranks ? "Rank" : ""},
              {"name", Unit::symbol, "What"},
              {"kind", Unit::text, "Kind"},
              {"on_path_ns", Unit::nanoseconds, "On the path"}},
             {.title = "", .if_empty = kNoOperators});
  for (const Matching& window : match_windows(parts)) walk_ranks(window, path);
  merge_rows(path);
  path.sort_by({"-on_path_ns", "name", "kind", "rank"});
  path.display.title = fmt::format("The critical path, {} long", format_duration(path["on_path_ns"].sum()));
  Table kinds("critical_kinds", {path.columns[2], path.columns[3]}, {.title = "By kind"});
  kinds.append(path);
  merge_rows(kinds);
  kinds.sort_by({"-on_path_ns"});
  path.derive_share("on_path_ns");
  kinds.derive_share("on_path_ns");
  return {tables_of(std::move(path), std::move(kinds))};
}

}  // namespace

extern const Analysis kCriticalPath{
    .name = "critical-path",
    .help = "What bounds the run: the path through threads, streams, syncs and ranks",
    .example = "trace.json.gz --step 7",
    .reduce = reduce_critical_path,
    .finish = finish_critical_path};

}  // namespace opscope
