#include "analysis/curves/levels.h"

#include "model/sorting.h"

namespace opscope {

std::map<std::int64_t, std::vector<MemoryChange>> memory_changes(const Scope& scope) {
  const Trace& trace = scope.trace;
  std::map<std::int64_t, std::vector<MemoryChange>> all;
  for (const EventId id : trace.events().ids()) {
    if (trace.meaning(id).kind != Kind::memory || trace.events().start[id] == kNoTime) continue;
    const std::int64_t device = trace.field(id, Field::device).value_or(-1);
    if (scope.has_device(device))
      all[device].push_back({trace.events().start[id], id, trace.field(id, Field::bytes).value_or(0)});
  }
  for (auto& [device, changes] : all) {
    sort_runs(changes.begin(), changes.end(), [](const auto& a, const auto& b) { return a.time < b.time; });
    std::int64_t level = 0;
    for (MemoryChange& change : changes) {
      // Traces from before 2022 have no totals, so they count from the start of the recording.
      change.level = level =
          trace.integer(change.event, Detail::total_allocated).value_or(level + change.bytes);
      if (device >= 0) change.reserved = trace.integer(change.event, Detail::total_reserved);
    }
  }
  return all;
}

std::map<std::pair<std::int64_t, std::int64_t>, std::vector<Depth>> queue_depths(const Scope& scope) {
  const Trace& trace = scope.trace;
  std::map<std::pair<std::int64_t, std::int64_t>, std::vector<Depth>> all;
  for (const Work& work : scope.work()) {
    if (work.launch == kNone<CallId>) continue;
    auto& of_stream = all[{trace.devices()[work.device].id, trace.stream(work.event)}];
    const Nanos launched = trace.interval(work.launch).start;
    of_stream.push_back({launched, 1});
    of_stream.push_back({std::max(launched, trace.events().start[work.event]), -1});
  }
  for (auto& [place, curve] : all) {
    sort_runs(curve.begin(), curve.end(), [](const Depth& a, const Depth& b) { return a.time < b.time; });
    for (std::size_t at = 1; at < curve.size(); ++at) curve[at].level += curve[at - 1].level;
  }
  return all;
}

}  // namespace opscope
