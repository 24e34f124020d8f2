#include "analysis/engine/analysis.h"
#include "model/interned_once.h"

namespace opscope {
namespace {

/// One row per launched work, by start.
Tables reduce_launches(const Scope& scope, const Options& /*options*/) {
  Table table("launches",
              {{"device", Unit::id, "Device"},
               {"stream", Unit::id, "Stream"},
               {"name", Unit::symbol, "Work"},
               {"api", Unit::text, "Call"},
               {"op", Unit::text, "Operator"},
               {"start_ns", Unit::nanoseconds},
               {"launch_ns", Unit::nanoseconds},
               {"delay_ns", Unit::nanoseconds, "Delay"},
               {"duration_ns", Unit::nanoseconds, "Duration"}},
              {.title = "Launches, by start", .if_empty = kNoLaunches});
  const Trace& trace = scope.trace;
  const Events& events = trace.events();
  InternedOnce<LabelId> names(table.own_texts(), events.dictionary.labels.size());
  const auto name_of = [&](EventId id) {
    return names(events.type_of(id).label, [&] { return trace.name(id); });
  };
  for (const Work& work : scope.work()) {
    if (work.launch == kNone<CallId>) continue;
    const EventId launch = trace.calls()[work.launch].event;
    const TextId op = work.owner == kNone<CallId> ? kNone<TextId> : name_of(trace.calls()[work.owner].event);
    table.add(trace.devices()[work.device].id, trace.stream(work.event), name_of(work.event), name_of(launch),
              op, events.start[work.event] - trace.extent().start, events.duration[launch],
              events.start[work.event] - events.start[launch], events.duration[work.event]);
  }
  return tables_of(std::move(table));
}

}  // namespace

extern const Analysis kLaunches{
    .name = "launches",
    .help = "Each piece of device work, with its launch call, operator and delay",
    .reduce = reduce_launches,
    .finish = [](const Parts& parts, const Options&) { return Report{tables_of(parts.listed("launches"))}; }};

}  // namespace opscope
