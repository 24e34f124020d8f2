#include "analysis/engine/scope.h"

#include <algorithm>

namespace opscope {

Scope::Scope(const Trace& whole, const Filter& filter, bool is_only_trace)
    : trace(whole),
      is_alone(is_only_trace),
      selection_(filter.selection),
      is_timeless_(filter.selection.is_everything() && !filter.annotation),
      is_whole_(is_timeless_ && !filter.device && !filter.name),
      device_(filter.device) {
  const Interval span = filter.selection.span_of_steps(trace).within(filter.selection.span_of_times(trace));
  if (!filter.annotation) window_.add({span.within(trace.extent())});
  if (is_whole_) return;
  if (device_ && *device_ >= 0 && std::ranges::count(trace.devices(), *device_, &Device::id) == 0)
    throw NothingSelected("no work ran on device {}", *device_);
  if (filter.name) named_ = filter.name->fits_labels(trace);
  choose_calls(filter, span);
  if (!is_timeless_ && window_.length() == 0) throw empty_window(trace);
  choose_work(filter);
  for (const CallId id : has_call_.ids()) has_call_[id] = has_call_[id] && is_named(trace.calls()[id].event);
}

bool Scope::has(const Step& step) const {
  // Rounded times make a step overlap its neighbours.
  return selection_.has_step(step.number) &&
         (has(step.event) || window_.length_within(trace.interval(step.event)) > 0);
}

std::vector<Step> Scope::steps() const {
  std::vector<Step> chosen = trace.steps();
  std::erase_if(chosen, [&](const Step& step) { return !has(step); });
  return chosen;
}

void Scope::choose_calls(const Filter& filter, const Interval& span) {
  for (const CallId id : trace.calls().ids()) has_call_.push_back(span.contains(trace.interval(id).start));
  if (!filter.annotation) return;
  const Column<bool, LabelId> fitting = filter.annotation->fits_labels(trace);
  const auto around = trace.outermost([&](CallId id) {
    const Call& call = trace.calls()[id];
    return call.kind == Kind::annotation && fitting[trace.events().type_of(call.event).label];
  });
  for (const CallId id : around.ids()) {
    const Interval range = trace.interval(id).within(span);
    if (around[id] == id && !range.empty()) annotations_.push_back(range);
  }
  if (annotations_.empty()) throw NothingSelected("no annotation has such a name; opscope ops lists them");
  window_.add(annotations_);
  // The backward pass runs on a thread of its own, while the annotation's thread waits for it.
  const auto backward = trace.outermost([&](CallId id) { return trace.role(id) == Role::backward; });
  for (const CallId id : around.ids()) {
    const bool is_inside =
        around[id] != kNone<CallId> || (backward[id] != kNone<CallId> && has(trace.calls()[id].event));
    has_call_[id] = has_call_[id] && is_inside;
  }
}

/// Steps and annotations have the work that they launched, wherever it ran. A time window has what began in
/// it.
void Scope::choose_work(const Filter& filter) {
  const bool goes_by_launch = filter.selection.first_step || filter.annotation;
  for (const Work& work : trace.work()) {
    const bool is_in_time = goes_by_launch && work.origin() != kNone<CallId>
                                ? has_call_[work.origin()]
                                : !filter.annotation && has(work.event);
    has_work_.push_back(is_in_time && admits(work));
    if (is_in_time && admits(work)) work_.push_back(work);
  }
}

}  // namespace opscope
