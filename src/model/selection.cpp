#include "model/selection.h"

#include <algorithm>

#include "model/error.h"
#include "model/units.h"

namespace opscope {
namespace {

bool overlaps(const Trace& trace, EventId id, const Interval& window) {
  const Nanos start = trace.events().start[id];
  const Nanos length = trace.is_timed(id) ? trace.events().duration[id] : 0;
  return start < window.end && (start >= window.start || start + length > window.start);
}

}  // namespace

void Selection::set_steps(std::string_view text) {
  const auto range = parse_range(text);
  if (!range) throw Error("'{}' is not a step; write 7, or 7-9 for several", text);
  std::tie(first_step, last_step) = *range;
}

Interval Selection::span_of_steps(const Trace& trace) const {
  if (!first_step) return {kNoTime, kEndOfTime};
  const std::vector<Step>& steps = trace.steps();
  if (steps.empty()) throw NothingSelected("the trace has no steps");
  Interval span;
  for (const Step& step : steps) {
    if (has_step(step.number)) span.include(trace.interval(step.event));
  }
  if (span.empty()) {
    throw NothingSelected("the trace has no step {}; its steps run from {} to {}", *first_step,
                          steps.front().number, steps.back().number);
  }
  return span;
}

Interval Selection::span_of_times(const Trace& trace) const {
  return {from ? trace.extent().start + *from : kNoTime, to ? trace.extent().start + *to : kEndOfTime};
}

NothingSelected empty_window(const Trace& trace) {
  return NothingSelected("nothing ran in that window; the trace lasts {}",
                         format_duration(trace.extent().length()));
}

RawTrace cut(const Trace& trace, const Selection& selection) {
  const Events& events = trace.events();
  const Interval times = selection.span_of_times(trace);
  const Interval steps = selection.span_of_steps(trace);

  Column<bool, EventId> kept;
  for (const EventId id : events.ids()) {
    const bool is_timeless = trace.meaning(id).kind == Kind::metadata || events.start[id] == kNoTime;
    kept.push_back(is_timeless || (overlaps(trace, id, steps) && overlaps(trace, id, times)));
  }
  // The arrow that ends on a piece of work goes where the work goes.
  absl::flat_hash_map<std::pair<TrackId, Nanos>, bool> arrow_ends;
  const auto place = [&](EventId id) { return std::pair(events.type_of(id).track, events.start[id]); };
  for (const Work& work : trace.work()) {
    if (work.origin() == kNone<CallId>) continue;
    kept[work.event] =
        overlaps(trace, trace.calls()[work.origin()].event, steps) && overlaps(trace, work.event, times);
    arrow_ends[place(work.event)] = kept[work.event];
  }

  RawTrace part{{}, trace.raw().metadata, trace.raw().notes};
  EventCopier copier(events, part.events);
  bool has_content = selection.is_everything();
  for (const EventId id : events.ids()) {
    const Kind kind = trace.meaning(id).kind;
    const auto arrow = kind == Kind::flow ? arrow_ends.find(place(id)) : arrow_ends.end();
    if (!(arrow == arrow_ends.end() ? kept[id] : arrow->second)) continue;
    copier.copy(id);
    has_content = has_content || is_call(kind) || is_work(kind) || kind == Kind::python;
  }
  if (!has_content || times.end <= times.start) {
    throw empty_window(trace);
  }
  return part;
}

}  // namespace opscope
