#include "analysis/calls/call_totals.h"

#include <algorithm>

#include "model/interned_once.h"

namespace opscope {

void CallTotaller::add(const Scope& scope, const std::optional<Contexts>& contexts) {
  const Trace& trace = scope.trace;
  find_groups(trace, contexts);
  add_cpu_time(scope);
  if (!trace.work().empty()) add_device_time(scope);
  if (how_.with_memory_and_flops && trace.has(Kind::memory)) add_memory(trace);
  calls_before_ += std::ssize(trace.calls());
  // Children that overlap each other can add up to more than their parent.
  for (auto& group : groups()) group.totals.cpu.self = std::max<Nanos>(group.totals.cpu.self, 0);
}

void CallTotaller::find_groups(const Trace& trace, const std::optional<Contexts>& contexts) {
  const Events& events = trace.events();
  const Dictionary& dictionary = events.dictionary;
  InternedOnce<LabelId> names(texts_, dictionary.labels.size());
  InternedOnce<ArgSetId> shapes(texts_, dictionary.arg_sets.size());
  InternedOnce<TrackId> threads(texts_, dictionary.tracks.size());
  InternedOnce<TextId> surroundings(texts_, contexts ? contexts->texts.size() : 0);
  const auto key_of = [&](CallId id, const Call& call) {
    const EventType& type = events.type_of(call.event);
    const TextId context =
        contexts ? surroundings(contexts->of_call[id], [&] { return (*contexts)[id]; }) : blank_;
    if (how_.without_names) return named(context, call.kind == Kind::api ? Kind::api : Kind::op);
    CallKey key = named(names(type.label, [&] { return trace.name(id); }), call.kind);
    key.context = context;
    if (how_.by_shapes) key.shapes = shapes(type.arg_set, [&] { return trace.layout(call.event).shapes; });
    if (how_.each_call) {
      key.thread = threads(type.track, [&] { return dictionary[type.track].thread; });
      key.call = calls_before_ + std::int64_t(index_of(id));
      if (call.parent != kNone<CallId>) key.parent = groups()[group_of_[call.parent]].key.call;
    }
    return key;
  };

  groups_.begin_trace(events);
  // Untouched room costs nothing, and growing would hold the groups twice.
  if (groups().empty()) groups().reserve(how_.each_call ? trace.calls().size() : dictionary.labels.size());
  group_of_.clear();
  group_of_.reserve(trace.calls().size());
  for (const CallId id : trace.calls().ids()) {
    const Call& call = trace.calls()[id];
    const auto key = [&] { return key_of(id, call); };
    group_of_.push_back(call.folded                  ? group_of_[call.parent]
                        : contexts || how_.each_call ? groups_.find(key())
                                                     : groups_.find(call.event, key));
  }
}

void CallTotaller::add_cpu_time(const Scope& scope) {
  const Trace& trace = scope.trace;
  const Events& events = trace.events();
  for (const CallId id : trace.calls().ids()) {
    const Call& call = trace.calls()[id];
    const Nanos duration = events.duration[call.event];
    if (call.parent != kNone<CallId> && scope.has(call.parent))
      groups_[group_of_[call.parent]].cpu.self -= duration;
    if (!scope.has(id)) continue;
    CallTotals& totals = groups_[group_of_[id]];
    if (counts_apart(call, id)) {
      ++totals.calls;
      totals.cpu.total += duration;
      totals.first_start = std::min(totals.first_start, events.start[call.event]);
      if (how_.with_memory_and_flops) totals.flops += trace.field(call.event, Field::flops).value_or(0);
    }
    if (!call.detached) totals.cpu.self += duration;
  }
}

void CallTotaller::roll_up(const Trace& trace, Column<std::int64_t, CallId>& direct,
                           WithChildren CallTotals::* quantity) {
  for (std::size_t at = direct.size(); at-- > 0;) {
    const auto id = static_cast<CallId>(at);
    if (direct[id] == 0) continue;
    const Call& call = trace.calls()[id];
    // As in PyTorch, a runtime call's row shows none of the work that it launched.
    if (counts_apart(call, id) && call.kind != Kind::api)
      (groups_[group_of_[id]].*quantity).total += direct[id];
    if (call.parent != kNone<CallId>) direct[call.parent] += direct[id];
  }
}

void CallTotaller::add_device_time(const Scope& scope) {
  const Trace& trace = scope.trace;
  Column<Nanos, CallId> launched(trace.calls().size(), 0);
  for (const Work& work : scope.work()) {
    if (how_.device_type != DeviceType::unstated && trace.devices()[work.device].type != how_.device_type)
      continue;
    const Nanos duration = trace.events().duration[work.event];
    if (work.owner != kNone<CallId>) groups_[group_of_[work.owner]].device.self += duration;
    if (work.origin() != kNone<CallId>) launched[work.origin()] += duration;
  }
  roll_up(trace, launched, &CallTotals::device);
}

void CallTotaller::add_memory(const Trace& trace) {
  Column<std::int64_t, CallId> on_cpu(trace.calls().size(), 0);
  Column<std::int64_t, CallId> on_device(trace.calls().size(), 0);
  for (const EventId id : trace.events().ids()) {
    if (trace.meaning(id).kind != Kind::memory) continue;
    const std::int64_t bytes = trace.field(id, Field::bytes).value_or(0);
    const bool is_cpu = trace.field(id, Field::device).value_or(-1) < 0;
    const auto quantity = is_cpu ? &CallTotals::cpu_bytes : &CallTotals::device_bytes;
    const CallId call = trace.call_around(id);
    if (call != kNone<CallId>) {
      (groups_[group_of_[call]].*quantity).self += bytes;
      (is_cpu ? on_cpu : on_device)[call] += bytes;
      continue;
    }
    CallKey key = named(texts_.intern(trace.name(id)), Kind::memory);
    if (how_.each_call) key.call = -2 - std::ssize(groups());
    CallTotals& outside = groups_[groups_.find(key)];
    ++outside.calls;
    outside.first_start = std::min(outside.first_start, trace.events().start[id]);
    (outside.*quantity).total = (outside.*quantity).self += bytes;
  }
  roll_up(trace, on_cpu, &CallTotals::cpu_bytes);
  roll_up(trace, on_device, &CallTotals::device_bytes);
}

}  // namespace opscope
