#include <algorithm>
#include <array>
#include <map>

#include "analysis/calls/contexts.h"
#include "analysis/calls/grouping.h"
#include "analysis/engine/analysis.h"
#include "analysis/graph/graph.h"
#include "model/interned_once.h"

namespace opscope {
namespace {

enum class IdleCause : std::uint8_t { host, launch, stream, sync, unknown };
constexpr auto kIdleCauses = std::to_array<std::string_view>({"host", "launch", "stream", "sync", "unknown"});

/// A cause, and the name of the operator that is responsible.
using Culprit = std::pair<IdleCause, TextId>;

/// Follows the critical path back from the work that ended a gap, to the gap's start.
class GapExplainer {
 public:
  explicit GapExplainer(const Trace& trace) : trace_(trace), graph_(trace), blame_(trace) {}

  std::pair<std::string_view, std::string_view> spell(const Culprit& culprit) const {
    return {kIdleCauses.at(index_of(culprit.first)), names_[culprit.second]};
  }

  /// Parts that sum to the gap, each culprit once, the largest first.
  const std::vector<std::pair<Culprit, Nanos>>& explain(const Interval& gap, std::size_t next) {
    using enum Cause::Reason;
    parts_.clear();
    on_host_.clear();
    Culprit waiting{IdleCause::stream, name_of(blame_[trace_.work()[next].origin()])};
    Nanos blocked = 0;
    for (NodeId at = graph_.work_starts[next]; graph_.network.nodes[at].time > gap.start;) {
      Link link = graph_.network.critical_link(at);
      at = link.from;
      link.span = link.span.within(gap);
      const auto call = static_cast<CallId>(link.cause.id);
      if (link.cause.reason == sync && waiting.first != IdleCause::sync) {
        waiting = {IdleCause::sync, name_of(blame_[call])};
        blocked = trace_.interval(call).length() - link.span.length();
      }
      if (link.cause.reason == host) {
        on_host_.push_back(link);
      } else if (link.cause.reason == host_collective) {
        add({IdleCause::host, name_of(call)}, link.span.length());
      } else if (link.cause.reason == untraced) {
        add({IdleCause::unknown, unattributed_}, link.span.length());
      } else {
        const bool is_own =
            link.cause.id == next && (link.cause.reason == launch || link.cause.reason == queue);
        add(is_own ? Culprit{IdleCause::launch, waiting.second} : waiting, link.span.length());
      }
    }
    // Without the sync, the host would have been ahead by as long as it was blocked.
    for (auto link = on_host_.rbegin(); link != on_host_.rend(); ++link) {
      const Nanos of_sync = std::min(blocked, link->span.length());
      blocked -= of_sync;
      add(waiting, of_sync);
      graph_.threads[link->cause.id].for_each_stretch(
          {link->span.start + of_sync, link->span.end}, [&](const Stretch& stretch) {
            add({IdleCause::host, name_of(blame_[stretch.call])}, stretch.span.length());
          });
    }
    merge_parts();
    return parts_;
  }

 private:
  TextId name_of(CallId call) {
    if (call == kNone<CallId>) return outside_;
    return name_of_label_(trace_.events().type_of(trace_.calls()[call].event).label,
                          [&] { return trace_.name(call); });
  }

  void add(const Culprit& culprit, Nanos time) {
    if (time == 0) return;
    if (parts_.empty() || parts_.back().first != culprit) parts_.emplace_back(culprit, 0);
    parts_.back().second += time;
  }

  void merge_parts() {
    std::ranges::sort(parts_);
    parts_.swap(unmerged_);
    parts_.clear();
    for (const auto& [culprit, time] : unmerged_) add(culprit, time);
    std::ranges::sort(parts_, [&](const auto& a, const auto& b) {
      return a.second != b.second ? a.second > b.second : spell(a.first) < spell(b.first);
    });
  }

  const Trace& trace_;
  Graph graph_;
  Blame blame_;
  StringPool<TextId> names_;
  InternedOnce<LabelId> name_of_label_{names_, trace_.events().dictionary.labels.size()};
  TextId outside_ = names_.intern(kOutsideOperators);
  TextId unattributed_ = names_.intern(kUnattributed);
  std::vector<Link> on_host_;
  std::vector<std::pair<Culprit, Nanos>> parts_;
  std::vector<std::pair<Culprit, Nanos>> unmerged_;
};

struct GapTotals {
  std::int64_t gaps = 0;
  Nanos time = 0;
};

struct Gap {
  std::pair<std::int64_t, std::optional<std::int64_t>> place;
  Interval span;
  Culprit culprit;
  /// The index of the work that ended it.
  std::size_t next;
};

constexpr std::size_t kLongestGaps = 100;

Table longest_gaps(const Trace& trace, const GapExplainer& explainer, std::vector<Gap> gaps) {
  Table table("gaps",
              {{"device", Unit::id},
               {"stream", Unit::id, "Stream"},
               {"start_ns", Unit::nanoseconds, "At"},
               {"idle_ns", Unit::nanoseconds, "Idle"},
               {"cause", Unit::text, "Mostly"},
               {"name", Unit::text, "Operator"},
               {"next", Unit::symbol, "Ended by"}},
              {.title = "The longest gaps", .row_limit = 5});
  const auto longest = std::span(gaps).first(std::min(gaps.size(), kLongestGaps));
  std::ranges::partial_sort(gaps, gaps.begin() + std::ssize(longest), {},
                            [](const Gap& gap) { return std::pair(-gap.span.length(), gap.next); });
  for (const Gap& gap : longest) {
    const auto [cause, name] = explainer.spell(gap.culprit);
    table.add(gap.place.first, gap.place.second, gap.span.start - trace.extent().start, gap.span.length(),
              cause, name, trace.name(trace.work()[gap.next].event));
  }
  return table;
}

Tables reduce_idle(const Scope& scope, const Options& options) {
  const Trace& trace = scope.trace;
  GapExplainer explainer(trace);
  struct Lane {
    Nanos busy_until = kNoTime;
    bool follows_chosen_work = false;
    std::map<IdleCause, GapTotals> causes;
  };
  std::map<std::pair<std::uint16_t, std::optional<std::int64_t>>, Lane> lanes;
  Grouping<Culprit, GapTotals> culprits;
  std::vector<Gap> gaps;
  const bool by_stream = options.has("by-stream");
  for (const std::size_t at : trace.work().ids()) {
    const Work& work = trace.work()[at];
    const auto stream = by_stream ? std::optional(trace.stream(work.event)) : std::nullopt;
    Lane& lane = lanes[{work.device, stream}];
    const Interval gap{lane.busy_until, trace.events().start[work.event]};
    if (!std::exchange(lane.follows_chosen_work, scope.has(work)) || !scope.has(work) || !gap.lasts()) {
      if (scope.has(work)) lane.busy_until = std::max(lane.busy_until, trace.events().end(work.event));
      continue;
    }
    lane.busy_until = trace.events().end(work.event);
    const auto& parts = explainer.explain(gap, at);
    for (const auto& [culprit, time] : parts) {
      lane.causes[culprit.first].time += time;
      culprits[culprits.find(culprit)].time += time;
    }
    ++lane.causes[parts.front().first.first].gaps;
    ++culprits[culprits.find(parts.front().first)].gaps;
    gaps.push_back({{trace.devices()[work.device].id, stream}, gap, parts.front().first, at});
  }

  Table by_cause("idle",
                 {{"device", Unit::id, "Device"},
                  {"stream", Unit::id, "Stream"},
                  {"cause", Unit::text, "Cause"},
                  {"gaps", Unit::count, "Gaps"},
                  {"idle_ns", Unit::nanoseconds, "Idle"}},
                 {.title = "Why the device was idle",
                  .if_empty = trace.work().empty() ? kNoDeviceWork : "The device was never idle."});
  for (const auto& [place, lane] : lanes) {
    for (const auto& [cause, totals] : lane.causes)
      by_cause.add(trace.devices()[place.first].id, place.second, kIdleCauses.at(index_of(cause)),
                   totals.gaps, totals.time);
  }
  by_cause.sort_by({"device", "stream", "-idle_ns", "cause"});
  by_cause.derive_share("idle_ns");
  Table by_operator("idle_ops",
                    {{"cause", Unit::text, "Cause"},
                     {"name", Unit::text, "Operator"},
                     {"gaps", Unit::count, "Gaps"},
                     {"idle_ns", Unit::nanoseconds, "Idle"}},
                    {.title = "Who is responsible", .row_limit = 10});
  for (const auto& [culprit, totals] : culprits.groups) {
    const auto [cause, name] = explainer.spell(culprit);
    by_operator.add(cause, name, totals.gaps, totals.time);
  }
  return tables_of(std::move(by_cause), std::move(by_operator),
                   longest_gaps(trace, explainer, std::move(gaps)));
}

Report finish_idle(const Parts& parts, const Options& /*options*/) {
  Table operators = parts.total("idle_ops");
  operators.sort_by({"-idle_ns", "cause", "name"});
  operators.derive_share("idle_ns");
  Table gaps = parts.listed("gaps");
  gaps.sort_by({"-idle_ns"});
  return {tables_of(parts.listed("idle"), std::move(operators), std::move(gaps))};
}

constexpr std::array kIdleOptions{
    Option{"by-stream", "", "Explain each stream's gaps, not the whole device's"}};

}  // namespace

extern const Analysis kIdle{
    .name = "idle",
    .help = "Why the device was idle: the host, a sync, another stream or launch overhead",
    .options = kIdleOptions,
    .reduce = reduce_idle,
    .finish = finish_idle};

}  // namespace opscope
