#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>

#include "analysis/graph/network.h"
#include "analysis/graph/threads.h"

namespace opscope {

/// A change to a run. What is not set stays as it was measured.
struct Scenario {
  /// Factors on durations.
  std::function<double(const Stretch&)> host = nullptr;
  std::function<double(const Work&)> work = nullptr;
  /// Whether a call would no longer wait for the device.
  std::function<bool(CallId)> unblocks = nullptr;
};

/// What waited for what in one trace: through threads, launches, streams, events and syncs.
/// docs/definitions.md gives the rules.
class Graph {
 public:
  explicit Graph(const Trace& of_trace);

  /// The node before all others is the first, and this is the one after all.
  NodeId last() const { return static_cast<NodeId>(network.nodes.size() - 1); }
  const Work& work_of(const Cause& cause) const { return trace.work()[cause.id]; }
  /// Calls `visit(event, span)` for the calls or the work that took the time of a link. Time outside them has
  /// no event.
  template <class Visit>
  void for_each_event(const Link& link, const Visit& visit) const {
    using enum Cause::Reason;
    const auto visit_call = [&](CallId call, const Interval& span) {
      visit(call == kNone<CallId> ? kNone<EventId> : trace.calls()[call].event, span);
    };
    switch (link.cause.reason) {
      case host:
        return threads[link.cause.id].for_each_stretch(
            link.span, [&](const Stretch& stretch) { visit_call(stretch.call, stretch.span); });
      case sync:
      case host_collective:
        return visit_call(static_cast<CallId>(link.cause.id), link.span);
      case launch:
        return visit_call(work_of(link.cause).launch, link.span);
      case work:
        return visit(work_of(link.cause).event, link.span);
      default:
        return visit(kNone<EventId>, link.span);
    }
  }
  /// `walkers` is `threads`, or a copy of it for each caller that runs beside another.
  Nanos weigh(const Link& link, const Scenario& scenario, const std::vector<Thread>& walkers) const;
  /// How much sooner the trace would end. Several may be asked for at once.
  Nanos saving(const Scenario& scenario) const;

  const Trace& trace;
  std::vector<Thread> threads;
  Network network;
  /// Where each piece of work and each host collective starts. It ends at the next node.
  Column<NodeId> work_starts;
  absl::flat_hash_map<CallId, NodeId> collective_starts;
};

}  // namespace opscope
