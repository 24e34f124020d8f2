#include "analysis/ranks/lateness.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/calls/contexts.h"
#include "analysis/calls/grouping.h"
#include "analysis/calls/tensors.h"
#include "model/row_groups.h"
#include "model/statistics.h"
#include "model/units.h"

namespace opscope {
namespace {

constexpr std::string_view kLoaderKind = "data loader";
constexpr std::string_view kKernelKind = "kernel";

/// Time that a rank needed, without its waits.
Table own_time(const Scope& scope, const Graph* graph) {
  Table table("own_time", {{"kind"}, {"name", Unit::symbol}, {"time_ns", Unit::nanoseconds}});
  if (graph == nullptr) return table;
  const Trace& trace = scope.trace;
  const Blame blame(trace);
  Grouping<std::pair<std::string_view, std::string_view>, Nanos> times(trace.events());
  const auto add_stretch = [&](const Stretch& stretch) {
    const CallId call = blame[stretch.call];
    if (call != kNone<CallId> && trace.role(call) == Role::host_collective) return;
    const auto key = [&] {
      const bool is_loader = trace.role(call) == Role::data_loader;
      return std::pair(is_loader ? kLoaderKind : kind_name(trace.calls()[call].kind), trace.name(call));
    };
    const auto group = call == kNone<CallId> ? times.find({"python", kOutsideOperators})
                                             : times.find(trace.calls()[call].event, key);
    times[group] += scope.window().length_within(stretch.span);
  };
  for (const Network::Node& node : graph->network.nodes) {
    if (node.cause.reason == Cause::Reason::host)
      graph->threads[node.cause.id].for_each_stretch({node.time - node.busy, node.time}, add_stretch);
  }
  for (const Work& work : scope.work()) {
    if (work.kind == Kind::comm) continue;
    times[times.find(work.event, [&] { return std::pair(kKernelKind, trace.name(work.event)); })] +=
        trace.events().duration[work.event];
  }
  for (const auto& [key, time] : times.groups) table.add(key.first, key.second, time);
  return table;
}

/// What a rank was in when its recording ended.
std::string_view last_activity(const Trace& trace) {
  const Call* last = nullptr;
  for (const Call& call : trace.calls()) {
    const Role role = trace.meaning(call.event).role;
    if (role == Role::step || role == Role::host_collective) continue;
    if (last == nullptr || trace.events().end(call.event) > trace.events().end(last->event)) last = &call;
  }
  return last == nullptr ? "" : trace.name(last->event);
}

struct RankLateness {
  Nanos late = 0;
  Nanos recorded = 0;
  std::int64_t last_in = 0;
  std::int64_t shared = 0;
  std::int64_t steps = 0;
  std::vector<std::int64_t> late_steps;
  /// How long the others waited in each of those.
  std::vector<Nanos> waits;
  /// By kind: how much more it took than the median rank, and what that took.
  std::map<std::string_view, std::pair<Nanos, Nanos>> kinds;
};

using Ranks = std::map<std::int64_t, RankLateness>;

void add_waits(const Matching& window, Ranks& ranks, Table& steps) {
  /// A rank is late in a step if others wait for it this much of the step, and for no other rank as long.
  constexpr double kLateInStep = 0.05;
  std::vector<std::map<std::int64_t, std::vector<Interval>>> waits(window.parts.size());
  for (const Collective& collective : window.collectives) {
    if (!collective.is_finished() || collective.sides.size() < 2) continue;
    for (const Side& side : collective.sides) ++ranks[window.parts[side.part].rank].shared;
    if (!collective.wait().lasts()) continue;
    const Side& last = collective.last_to_arrive();
    ++ranks[window.parts[last.part].rank].last_in;
    waits[last.part][window.value(last, "step").value_or(-1)].push_back(collective.wait());
  }
  std::vector<std::map<std::int64_t, Nanos>> late(window.parts.size());
  std::map<std::int64_t, Nanos> latest;
  for (std::size_t at = 0; at < waits.size(); ++at) {
    for (auto& [step, intervals] : waits[at]) {
      // Several collectives may be waiting for it at once.
      Union waited;
      waited.add(std::move(intervals));
      ranks[window.parts[at].rank].late += late[at][step] = waited.length();
      latest[step] = std::max(latest[step], waited.length());
    }
  }
  for (std::size_t at = 0; at < late.size(); ++at) {
    const RankPart& part = window.parts[at];
    RankLateness& rank = ranks[part.rank];
    rank.recorded += part["activity"]["window_ns"][0];
    const Cells numbers = part["step_times"]["step"], durations = part["step_times"]["duration_ns"];
    for (const std::size_t row : part["step_times"].rows()) {
      const Nanos in_step = late[at][numbers[row]];
      steps.add(part.rank, numbers[row], in_step, durations[row]);
      ++rank.steps;
      if (in_step < latest[numbers[row]] || share_of(in_step, durations[row]) < kLateInStep) continue;
      rank.late_steps.push_back(numbers[row]);
      rank.waits.push_back(in_step);
    }
  }
}

/// Each rank's largest excesses over the median rank.
Table find_causes(const std::vector<Matching>& windows, Ranks& ranks) {
  constexpr std::size_t kCausesPerRank = 5;
  Parts all;
  for (const Matching& window : windows) all.insert(all.end(), window.parts.begin(), window.parts.end());
  Table times = all.listed("own_time");
  if (times.has("window")) times.drop({"window"});
  merge_rows(times);
  times.columns[times.column("rank")].merge = Merge::first;
  const Cells rank = times["rank"], kind = times["kind"], name = times["name"], time = times["time_ns"];
  std::vector<Nanos> usual(times.size());
  const RowGroups groups(times);
  for (const std::size_t group : groups.ids()) {
    const auto rows = groups[group];
    // The lower median, so that one of two ranks is held against the other. Ranks without it took no time.
    std::vector<Nanos> values;
    for (const std::size_t row : rows) values.push_back(time[row]);
    std::ranges::sort(values);
    const std::size_t middle = (ranks.size() - 1) / 2, without = ranks.size() - values.size();
    for (const std::size_t row : rows) usual[row] = middle < without ? 0 : values[middle - without];
  }

  Table causes("causes",
               {{"rank", Unit::id, "Rank"},
                {"kind", Unit::text, "Kind"},
                {"name", Unit::symbol, "What"},
                {"time_ns", Unit::nanoseconds, "Time"},
                {"median_ns", Unit::nanoseconds, "Median rank"},
                {"excess_ns", Unit::nanoseconds, "More by"}},
               {.title = "Where each rank differs most from the median rank", .row_limit = kCausesPerRank});
  for (const std::size_t row : times.rows()) {
    const std::string_view kept_kind = causes.texts()[causes.intern(kind.text(row))];
    auto& [excess, of_median] = ranks[rank[row]].kinds[kept_kind];
    excess += time[row] - usual[row];
    of_median += usual[row];
    if (time[row] > usual[row])
      causes.add(rank[row], kept_kind, name.text(row), time[row], usual[row], time[row] - usual[row]);
  }
  causes.sort_by({"-excess_ns", "rank", "name"});
  std::map<std::int64_t, std::size_t> listed;
  const Cells of_rank = causes["rank"];
  causes.keep_if([&](std::size_t row) { return ++listed[of_rank[row]] <= kCausesPerRank; });
  return causes;
}

/// Whether chance would hardly give any rank so many of the steps in which some rank was about as late.
bool is_beyond_chance(const RankLateness& rank, const Ranks& ranks) {
  constexpr double kRarely = 0.01;
  const Nanos least = median(rank.waits) / 2;
  const auto count = [&](const RankLateness& any) {
    return std::ranges::count_if(any.waits, [&](Nanos wait) { return wait >= least; });
  };
  std::int64_t of_all = 0;
  for (const auto& [number, any] : ranks) of_all += count(any);
  return static_cast<double>(ranks.size()) *
             chance_of_at_least(count(rank), of_all, share_of(1, std::ssize(ranks))) <=
         kRarely;
}

/// Some rank is last in every collective. To be accused, it must be late by much, again and again, and have
/// spent that time on something that the others did not.
bool is_accused(const RankLateness& rank, const Ranks& ranks) {
  constexpr double kLateInRun = 0.05;
  constexpr double kMostly = 0.7;
  if (share_of(rank.late, rank.recorded) < kLateInRun) return false;
  const double how_often = rank.steps > 0 ? share_of(std::ssize(rank.late_steps), rank.steps)
                                          : share_of(rank.last_in, rank.shared);
  // A recording of a few steps can never rule out chance.
  if (how_often < kMostly && !is_beyond_chance(rank, ranks)) return false;
  return std::ranges::any_of(rank.kinds, [&](const auto& kind) {
    // A kernel's time is the device's own. The host's varies with whatever else the machine does.
    const auto [excess, of_median] = kind.second;
    return 2 * excess >= rank.late && excess >= (kind.first == kKernelKind ? of_median / 20 : of_median / 2);
  });
}

}  // namespace

Tables lateness_tables(const Scope& scope, const Graph* graph) {
  const Trace& trace = scope.trace;
  Table steps("step_times", {{"step", Unit::id}, {"duration_ns", Unit::nanoseconds}});
  for (const Step& step : scope.steps()) steps.add(step.number, trace.events().duration[step.event]);
  Table activity("activity", {{"window_ns", Unit::nanoseconds}, {"last"}});
  activity.add(scope.window().length(), last_activity(trace));
  return tables_of(collective_entries(scope, graph), own_time(scope, graph), std::move(steps),
                   std::move(activity));
}

Lateness::Lateness(const std::vector<Matching>& windows)
    : stragglers("stragglers",
                 {{"rank", Unit::id, "Rank"},
                  {"late_ns", Unit::nanoseconds, "Others waited"},
                  {"share", Unit::share, "Share"},
                  {"last_in", Unit::count, "Last in"},
                  {"late_steps", Unit::text, "In steps"},
                  {"is_straggler", Unit::flag, "Straggler"},
                  {"cause_kind"},
                  {"cause", Unit::symbol},
                  {"cause_ns", Unit::nanoseconds}},
                 {.title = "Ranks, by how long the others waited for them", .row_limit = 8}),
      steps("late_steps", {{"rank", Unit::id},
                           {"step", Unit::id},
                           {"late_ns", Unit::nanoseconds},
                           {"duration_ns", Unit::nanoseconds}}),
      causes("causes", {}) {
  Ranks ranks;
  for (const Matching& window : windows) add_waits(window, ranks, steps);
  causes = find_causes(windows, ranks);
  std::map<std::int64_t, std::size_t> first_cause;
  for (const std::size_t row : causes.rows()) first_cause.try_emplace(causes["rank"][row], row);
  for (auto& [number, rank] : ranks) {
    std::ranges::sort(rank.late_steps);
    const auto cause = first_cause.find(number);
    const auto of_cause = [&](std::string_view key) {
      return cause == first_cause.end() ? std::nullopt : std::optional(causes[key].text(cause->second));
    };
    stragglers.add(number, rank.late, share_of(rank.late, rank.recorded), rank.last_in,
                   format_ranges(rank.late_steps), is_accused(rank, ranks), of_cause("kind"),
                   of_cause("name"),
                   cause == first_cause.end() ? std::nullopt : causes["excess_ns"].optional(cause->second));
  }
  stragglers.sort_by({"-late_ns"});
}

Table hang_table(const std::vector<Matching>& windows) {
  Table table("hang",
              {{"name"},
               {"group"},
               {"number", Unit::id},
               {"step", Unit::id},
               {"waiting_ranks"},
               {"missing_ranks"},
               {"message", Unit::text, "Hang"}},
              {.title = "Hang", .layout = Display::Layout::prose});
  const Matching& window = windows.back();
  std::map<std::tuple<std::string_view, std::uint32_t>, std::int64_t> last_number;
  std::vector<Nanos> last_call(window.parts.size(), kNoTime);
  const Nanos end = window.time().end;
  Nanos longest = 0;
  for (const Collective& collective : window.collectives) {
    for (const Side& side : collective.sides) {
      if (collective.is_finished()) last_call[side.part] = std::max(last_call[side.part], side.called);
      longest = std::max(longest, side.ran.length());
      std::int64_t& last = last_number[{window.text(side, "group"), side.part}];
      last = std::max(last, window.value(side, "number").value_or(0));
    }
  }
  for (const Collective& collective : window.collectives) {
    const Side& first = collective.sides.front();
    if (collective.is_finished() || is_point_to_point(*collective.type) ||
        first.called < last_call[first.part])
      continue;
    // A recording that simply ends may cut a collective short.
    if (end - first.called <= 2 * longest) continue;
    const std::vector<double> members = numbers_in(window.text(first, "group_ranks"));
    const bool lists_all = std::ssize(members) == window.value(first, "group_size");
    const auto number = window.value(first, "number");
    std::vector<std::int64_t> waiting;
    std::vector<std::int64_t> missing;
    std::string_view doing;
    for (std::uint32_t at = 0; at < window.parts.size(); ++at) {
      const RankPart& part = window.parts[at];
      if (std::ranges::binary_search(collective.sides, at, {}, &Side::part)) {
        waiting.push_back(part.rank);
      } else if ((!lists_all || std::ranges::binary_search(members, static_cast<double>(part.rank))) &&
                 (number ? last_number[{window.text(first, "group"), at}] < *number
                         : last_call[at] < first.called)) {
        if (missing.empty()) doing = part["activity"]["last"].text(0);
        missing.push_back(part.rank);
      }
    }
    if (missing.empty()) continue;
    table.add(collective.type->name, window.text(first, "group"), number, window.value(first, "step"),
              format_ranges(waiting), format_ranges(missing),
              fmt::format("Rank {} never entered the {} in which rank {} waited when the recording ended. "
                          "Rank {} was last in {}.",
                          format_ranges(missing), collective.type->name, format_ranges(waiting), missing[0],
                          doing));
    break;
  }
  return table;
}

}  // namespace opscope
