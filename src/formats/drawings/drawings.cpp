#include "formats/drawings/drawings.h"

#include <map>

#include "formats/dialect/vocabulary.h"

namespace opscope {
namespace {

void draw_annotations(const Trace& trace, Events& drawn) {
  if (trace.has(Kind::device_annotation)) return;
  const Column<CallId, CallId> annotations = trace.innermost(Kind::annotation);
  std::map<std::pair<EventId, TrackId>, Interval> spans;
  for (const Work& work : trace.work()) {
    if (work.origin() == kNone<CallId> || annotations[work.origin()] == kNone<CallId>) continue;
    const EventId annotation = trace.calls()[annotations[work.origin()]].event;
    spans[{annotation, trace.events().type_of(work.event).track}].include(trace.interval(work.event));
  }
  for (const auto& [place, span] : spans) {
    drawn.add({'X', vocabulary::kDeviceAnnotation, trace.name(place.first)},
              trace.events().dictionary[place.second], span.start, span.length(), {});
  }
}

void draw_arrows(const Trace& trace, Events& drawn) {
  const Events& events = trace.events();
  for (const LabelId label : events.dictionary.labels.ids()) {
    if (events.dictionary[label].category == vocabulary::kLaunchArrow) return;
  }
  std::map<std::pair<char, TrackId>, TypeId> types;
  const auto add = [&](char phase, EventId on, std::int64_t arrow) {
    const auto [type, is_new] = types.try_emplace({phase, events.type_of(on).track});
    if (is_new) {
      ArgWriter args;
      args.integer("id", 0, true);
      if (phase == 'f') args.json("bp", "\"e\"", true);
      type->second = drawn.dictionary.intern({phase, vocabulary::kLaunchArrow, vocabulary::kLaunchArrow},
                                             events.track(on), args.set());
    }
    append_integers(drawn.integers, {arrow});
    drawn.add(type->second, events.start[on], kNoTime, {});
  };
  // Not by correlation id, which two vendors may share and a graph's kernels do.
  std::int64_t arrows = 0;
  for (const Work& work : trace.work()) {
    if (work.launch == kNone<CallId>) continue;
    add('s', trace.calls()[work.launch].event, ++arrows);
    add('f', work.event, arrows);
  }
}

}  // namespace

Events missing_drawings(const Trace& trace) {
  Events drawn;
  if (trace.work().empty() || trace.raw().find_metadata(vocabulary::kRecorderVersion).empty()) return drawn;
  draw_annotations(trace, drawn);
  draw_arrows(trace, drawn);
  return drawn;
}

}  // namespace opscope
