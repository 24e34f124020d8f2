#include <algorithm>

#include "analysis/curves/curve.h"
#include "analysis/curves/levels.h"
#include "analysis/engine/analysis.h"

namespace opscope {
namespace {

Tables reduce_queue(const Scope& scope, const Options& /*options*/) {
  const Trace& trace = scope.trace;
  Table streams("queue",
                {{"device", Unit::id, "Device"},
                 {"stream", Unit::id, "Stream"},
                 {"launches", Unit::count, "Launches"},
                 {"mean_depth", Unit::real, "Mean depth"},
                 {"max_depth", Unit::count, "Deepest"},
                 {"max_at_ns", Unit::nanoseconds, "At"},
                 {"empty_share", Unit::share, "Empty"}},
                {.title = "Work that was launched and had not started", .if_empty = kNoLaunches});
  Table curves(
      "queue_depth",
      {{"device", Unit::id}, {"stream", Unit::id}, {"time_ns", Unit::nanoseconds}, {"depth", Unit::count}});
  for (const auto& [place, curve] : queue_depths(scope)) {
    double area = 0;
    Nanos empty = 0;
    for (std::size_t at = 1; at < curve.size(); ++at) {
      const Nanos lasted = curve[at].time - curve[at - 1].time;
      area += static_cast<double>(curve[at - 1].level) * static_cast<double>(lasted);
      empty += curve[at - 1].level == 0 ? lasted : 0;
    }
    const std::int64_t device = place.first;
    const std::int64_t stream = place.second;
    const Nanos span = curve.back().time - curve.front().time;
    const Depth deepest = std::ranges::max(curve, {}, &Depth::level);
    streams.add(device, stream, curve.size() / 2, area / static_cast<double>(span), deepest.level,
                deepest.time - trace.extent().start, share_of(empty, span));
    for_each_drawn<Depth>(curve, [&](const Depth& point) {
      curves.add(device, stream, point.time - trace.extent().start, point.level);
    });
  }
  return tables_of(std::move(streams), std::move(curves));
}

}  // namespace

extern const Analysis kQueue{.name = "queue",
                             .help = "How far the host ran ahead: each stream's queue depth over time",
                             .has_named_rows = false,
                             .reduce = reduce_queue,
                             .finish = [](const Parts& parts, const Options&) {
                               return Report{tables_of(parts.listed("queue"), parts.listed("queue_depth"))};
                             }};

}  // namespace opscope
