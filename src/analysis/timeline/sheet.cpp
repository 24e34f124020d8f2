#include "analysis/timeline/sheet.h"

#include <tbb/parallel_for_each.h>
#include <tbb/parallel_invoke.h>

#include <map>
#include <queue>

#include "analysis/curves/levels.h"
#include "model/sorting.h"

namespace opscope::timeline {
namespace {

constexpr std::int64_t kUnnumbered = std::numeric_limits<std::int64_t>::max();

struct Stack {
  std::vector<EventId> events;
  std::vector<Row> rows;
};

using Stacks = std::map<Place, Stack>;

Place place_on_device(const Trace& trace, EventId id, Content content) {
  return {.device = trace.device_id(id), .line = trace.stream(id), .content = content};
}

Stacks sort_events(const Trace& trace) {
  const Dictionary& dictionary = trace.events().dictionary;
  Column<std::int64_t, TrackId> numbers;
  for (const TrackId id : dictionary.tracks.ids())
    numbers.push_back(parse_integer(dictionary[id].thread).value_or(kUnnumbered));
  const auto place_on_host = [&](EventId id, Content content) {
    const TrackId track = trace.events().type_of(id).track;
    // The profiler's own marks each have a made-up thread. They share a band.
    const bool is_loose = content == Content::marks && numbers[track] == kUnnumbered;
    return Place{true, 0, numbers[track], is_loose ? std::nullopt : std::optional(std::int64_t(track)),
                 content};
  };
  Stacks stacks;
  // Neighbours mostly share a place, which saves the look-up.
  auto last = stacks.end();
  const auto add = [&](const Place& place, EventId id) {
    if (last == stacks.end() || last->first != place) last = stacks.try_emplace(place).first;
    last->second.events.push_back(id);
  };
  for (const Call& call : trace.calls())
    add(place_on_host(call.event, call.detached ? Content::detached_calls : Content::calls), call.event);
  for (const Work& work : trace.work()) add(place_on_device(trace, work.event, Content::work), work.event);
  for (const EventId id : trace.events().ids()) {
    const Kind kind = trace.meaning(id).kind;
    if (kind == Kind::mark || kind == Kind::unknown) {
      if (trace.events().start[id] != kNoTime) add(place_on_host(id, Content::marks), id);
    } else if (kind == Kind::python && trace.is_timed(id)) {
      add(place_on_host(id, Content::python), id);
    } else if (is_on_device(kind) && !is_work(kind) && trace.is_timed(id)) {
      const bool is_annotation = kind == Kind::device_annotation;
      add(place_on_device(trace, id, is_annotation ? Content::device_annotations : Content::device_marks),
          id);
    }
  }
  return stacks;
}

/// Each event takes the first lane that is free. For calls that nest, that is their depth.
void fill_lanes(const Sheet& sheet, Stack& stack) {
  sort_runs(stack.events.begin(), stack.events.end(), [&](EventId a, EventId b) {
    const Interval first = sheet.span(a), second = sheet.span(b);
    return first.start != second.start ? first.start < second.start : first.end > second.end;
  });
  using Taken = std::pair<Nanos, std::size_t>;
  std::priority_queue<Taken, std::vector<Taken>, std::greater<>> taken;
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> vacant;
  for (const EventId id : std::exchange(stack.events, {})) {
    const Interval span = sheet.span(id);
    for (; !taken.empty() && taken.top().first <= span.start; taken.pop()) vacant.push(taken.top().second);
    if (vacant.empty()) {
      vacant.push(stack.rows.size());
      stack.rows.emplace_back();
    }
    stack.rows[vacant.top()].lane.add(id, span);
    taken.emplace(span.end, vacant.top());
    vacant.pop();
  }
}

/// A counter event gives a curve for each of its numbers.
std::map<std::string, std::vector<std::pair<Nanos, double>>> own_counters(const Trace& trace) {
  std::map<std::string, std::vector<std::pair<Nanos, double>>> counters;
  for (const EventId id : trace.events().ids()) {
    if (trace.meaning(id).kind != Kind::counter || trace.events().start[id] == kNoTime) continue;
    trace.events().for_each_arg(id, [&](const Arg& arg) {
      const auto value = arg.is_integer() ? static_cast<double>(arg.integer) : parse_number(arg.json);
      if (value && !arg.outer)
        counters[fmt::format("{}: {}", trace.name(id), arg.key)].emplace_back(trace.events().start[id],
                                                                              *value);
    });
  }
  return counters;
}

Stacks curves_of(const Trace& trace) {
  Stacks stacks;
  const auto curve = [&](const Place& place) -> Curve& { return stacks[place].rows.emplace_back().curve; };
  const Scope whole(trace);
  for (const auto& [device, changes] : memory_changes(whole)) {
    Curve& memory = curve(
        {.is_host = device < 0, .device = std::max<std::int64_t>(device, 0), .content = Content::memory});
    for (const MemoryChange& change : changes) memory.add(change.time, static_cast<double>(change.level));
  }
  for (const auto& [stream, depths] : queue_depths(whole)) {
    Curve& queue = curve({.device = stream.first, .line = stream.second, .content = Content::queue});
    for (const Depth& depth : depths) queue.add(depth.time, static_cast<double>(depth.level));
  }
  for (auto& [name, points] : own_counters(trace)) {
    sort_runs(points.begin(), points.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    Curve& counter = curve({.is_host = true, .content = Content::counter, .name = name});
    for (const auto& [time, value] : points) counter.add(time, value);
  }
  return stacks;
}

}  // namespace

Sheet::Sheet(std::shared_ptr<const Trace> of_trace)
    : trace(std::move(of_trace)), extent(trace->extent()), row_of(trace->events().size(), kNoRow) {
  Stacks stacks;
  Stacks curves;
  tbb::parallel_invoke([&] { curves = curves_of(*trace); },
                       [&] {
                         stacks = sort_events(*trace);
                         tbb::parallel_for_each(stacks,
                                                [&](auto& entry) { fill_lanes(*this, entry.second); });
                       });
  stacks.merge(curves);
  for (auto& [place, stack] : stacks) {
    bands.push_back({place, rows.size(), stack.rows.size()});
    for (Row& row : stack.rows) {
      for (std::size_t at = 0; at < row.lane.size(); ++at) {
        row_of[row.lane.event(at)] = static_cast<std::uint32_t>(rows.size());
        if (trace->extent().empty()) extent.include(row.lane.span(at));
      }
      rows.push_back(std::move(row));
    }
  }
  if (extent.empty()) extent = {0, 0};
}

}  // namespace opscope::timeline
