#include "model/trace.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <set>

#include "model/nesting.h"
#include "model/sorting.h"
#include "model/units.h"

namespace opscope {
namespace {

/// The number at the end of a text, as in `stream 7` or `ProfilerStep#12`.
std::optional<std::int64_t> trailing_number(std::string_view text) {
  const std::size_t digits = text.find_last_not_of("0123456789") + 1;
  return parse_integer(text.starts_with('-') && digits == 1 ? text : text.substr(digits));
}

std::string unknown_categories(const Trace& trace) {
  constexpr std::size_t kListed = 4;
  std::set<std::string> categories;
  for (const LabelId id : trace.semantics().labels.ids()) {
    if (trace.semantics().labels[id].kind != Kind::unknown) continue;
    const Label label = trace.events().dictionary[id];
    categories.insert(label.category.empty() ? fmt::format("phase {}", label.phase)
                                             : std::string(label.category));
    if (categories.size() > kListed) categories.erase(std::prev(categories.end()));
  }
  return fmt::format("{}", fmt::join(categories, ", "));
}

}  // namespace

Trace::Trace(RawTrace raw, Semantics semantics) : raw_(std::move(raw)), semantics_(std::move(semantics)) {
  for (const EventType& type : events().dictionary.types())
    meanings_.push_back(semantics_.labels[type.label]);
  Census census = take_census();
  const auto sort_work = [&] {
    // The ties make the order independent of the file's.
    sort_runs(work_.begin(), work_.end(), [&](const Work& a, const Work& b) {
      const Nanos a_start = events().start[a.event];
      const Nanos b_start = events().start[b.event];
      if (a_start != b_start) return a_start < b_start;
      return std::tuple(field(a.event, Field::correlation), events().duration[a.event], name(a.event)) <
             std::tuple(field(b.event, Field::correlation), events().duration[b.event], name(b.event));
    });
  };
  tbb::parallel_invoke([&] { calls_ = nest(*this, std::move(census.calls)); }, sort_work);
  link_work();
  std::vector<Nanos> shifts;
  Notes overlaps;
  tbb::parallel_invoke([&] { shifts = check_clocks(census.device_marks); },
                       [&] {
                         overlaps = find_overlaps();
                         find_steps();
                         measure_extent();
                       });
  derived_notes_.insert(derived_notes_.end(), overlaps.begin(), overlaps.end());
  if (std::ranges::any_of(shifts, [](Nanos shift) { return shift != 0; })) {
    shift_clocks(census.device_marks, shifts);
    sort_work();
    measure_extent();
  }
}

Trace::Census Trace::take_census() {
  Census census;
  census.calls.reserve(events().size());
  work_.reserve(events().size() / 4);
  std::int64_t untimed_calls = 0;
  std::int64_t untimed_work = 0;
  std::int64_t unknown = 0;
  std::int64_t counter_ranges = 0;
  Nanos first_start = kEndOfTime;
  for (const EventId id : events().ids()) {
    const Kind kind = meaning(id).kind;
    if (kind > Kind::counter_range) {
      unknown += kind == Kind::unknown ? 1 : 0;
    } else if (!is_timed(id)) {
      (is_call(kind) ? untimed_calls : untimed_work) += 1;
    } else if (is_call(kind)) {
      census.calls.push_back(id);
      first_start = std::min(first_start, events().start[id]);
    } else if (is_work(kind)) {
      work_.push_back({.event = id, .kind = kind});
      if (events().start[id] != 0) first_start = std::min(first_start, events().start[id]);
    } else {
      census.device_marks.push_back(id);
      counter_ranges += kind == Kind::counter_range ? 1 : 0;
    }
  }

  // ROCm stamps work that it failed to time with 0. That is a real time only where the clock starts there.
  const bool starts_at_zero = first_start < kSecond || first_start == kEndOfTime;
  const auto unstamped = std::ranges::remove_if(work_, [&](const Work& work) {
    return events().start[work.event] == 0 && (!starts_at_zero || events().duration[work.event] == 0);
  });
  untimed_work += std::ssize(unstamped);
  work_.truncate(work_.size() - unstamped.size());

  const auto note = [&](const char* code, std::int64_t count, const char* noun, std::string_view rest) {
    if (count > 0) derived_notes_.push_back({code, count, fmt::format("{} {}", counted(count, noun), rest)});
  };
  note("untimed_work", untimed_work, "device event", "had no usable time, and cannot be counted.");
  note("untimed_calls", untimed_calls, "host event", "had no usable time, and cannot be counted.");
  note("counter_ranges", counter_ranges, "kernel",
       "ran under hardware counters. The counters are kept; the times are not real, so they are not work.");
  if (unknown > 0) {
    note("unknown_events", unknown, "event",
         fmt::format("of unknown kind ({}): kept for export, not analysed.", unknown_categories(*this)));
  }
  return census;
}

void Trace::measure_extent() {
  extent_ = {};
  for (const Call& call : calls_) {
    if (call.parent == kNone<CallId>) extent_.include(interval(call.event));
  }
  for (const Work& work : work_) extent_.include(interval(work.event));
}

Notes Trace::find_overlaps() const {
  absl::flat_hash_map<std::pair<std::uint16_t, std::int64_t>, Nanos> busy_until;
  std::int64_t overlaps = 0;
  for (const Work& work : work_) {
    Nanos& until = busy_until.try_emplace({work.device, stream(work.event)}, kNoTime).first->second;
    // Writers that round to microseconds make neighbours overlap by up to one.
    overlaps += events().start[work.event] + kMicrosecond < until ? 1 : 0;
    until = std::max(until, events().end(work.event));
  }
  if (overlaps == 0) return {};
  return {{"overlapping_work", overlaps,
           fmt::format("{} began before earlier work on the same stream had ended. The "
                       "breakdown counts the overlap once.",
                       counted(overlaps, "device event"))}};
}

Notes Trace::notes() const {
  Notes all = raw_.notes;
  all.insert(all.end(), derived_notes_.begin(), derived_notes_.end());
  return all;
}

std::int64_t Trace::device_id(EventId id) const {
  if (const auto stated = field(id, Field::device)) return *stated;
  return trailing_number(events().track(id).process).value_or(0);
}

std::int64_t Trace::stream(EventId id) const {
  if (const auto stated = field(id, Field::stream)) return *stated;
  return trailing_number(events().track(id).thread).value_or(0);
}

std::optional<Arg> Trace::find(EventId id, Detail detail) const {
  const std::int32_t place = layout(id).details[index_of(detail)];
  if (place == 0) return std::nullopt;
  if (place < 0) return Arg{.key = {}, .json = {}, .integer = integer_at(events().integers_of(id), ~place)};
  std::string_view json = events().dictionary.arg_sets[events().type_of(id).arg_set].substr(index_of(place));
  json = json.substr(0, json.find(arg_set::kValueEnd));
  if (json.starts_with('"')) json = json.substr(1, json.size() - 2);
  return json.empty() ? std::nullopt : std::optional(Arg{.key = {}, .json = json});
}

std::string_view Trace::text(EventId id, Detail detail) const {
  return find(id, detail).value_or(Arg{}).json;
}

std::optional<std::int64_t> Trace::integer(EventId id, Detail detail) const {
  const auto arg = find(id, detail);
  if (!arg) return std::nullopt;
  return arg->is_integer() ? arg->integer : parse_integer(arg->json.substr(0, arg->json.find('.')));
}

std::optional<double> Trace::number(EventId id, Detail detail) const {
  const auto arg = find(id, detail);
  if (!arg) return std::nullopt;
  return arg->is_integer() ? static_cast<double>(arg->integer) : parse_number(arg->json);
}

CallId Trace::call_around(EventId id) const {
  // Far beyond real nesting; it keeps the search short in a made-up file.
  constexpr int kLevelsSearched = 4096;
  const auto place = [&](EventId event) {
    return std::pair(events().type_of(event).track, events().start[event]);
  };
  const Call* after =
      std::ranges::upper_bound(calls_, place(id), {}, [&](const Call& call) { return place(call.event); });
  CallId at = after == calls_.begin() ? kNone<CallId> : static_cast<CallId>(after - calls_.begin() - 1);
  for (int level = 0; at != kNone<CallId> && level < kLevelsSearched; ++level) {
    const Call& call = calls_[at];
    if (place(call.event).first != place(id).first) break;
    if (!call.detached && events().end(call.event) >= events().start[id]) return at;
    at = call.detached ? static_cast<CallId>(index_of(at) - 1) : call.parent;
  }
  return kNone<CallId>;
}

void Trace::find_steps() {
  const bool has_steps = has(Role::step);
  if (!has_steps && !has(Role::prefill) && !has(Role::decode) && !has(Role::mixed_batch)) return;
  for (const Call& call : calls_) {
    if (call.kind != Kind::annotation) continue;
    const Role of_call = meaning(call.event).role;
    if (has_steps ? of_call == Role::step : is_batch(of_call))
      steps_.push_back({call.event, trailing_number(name(call.event)).value_or(0)});
  }
  std::ranges::stable_sort(steps_, {}, [&](const Step& step) {
    return std::pair(events().start[step.event], has_steps ? step.number : 0);
  });
  if (has_steps) return;
  Nanos reach = kNoTime;
  std::vector<Step> outermost_batches;
  for (const Step& batch : steps_) {
    if (events().start[batch.event] < reach) continue;
    reach = events().end(batch.event);
    outermost_batches.push_back({batch.event, std::ssize(outermost_batches)});
  }
  steps_ = std::move(outermost_batches);
}

const Step* Trace::step_at(Nanos time) const {
  const auto after = std::ranges::upper_bound(steps_, time, {},
                                              [&](const Step& step) { return events().start[step.event]; });
  return after == steps_.begin() || time >= events().end(std::prev(after)->event) ? nullptr
                                                                                  : &*std::prev(after);
}

}  // namespace opscope
