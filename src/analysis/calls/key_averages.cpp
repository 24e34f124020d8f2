#include "analysis/calls/key_averages.h"

#include <algorithm>
#include <set>

namespace opscope {
namespace {

/// PyTorch lists work, and annotations as the device saw them, as rows of their own.
Grouping<CallKey, CallTotals> device_rows(const Job& job, DeviceType type, bool each,
                                          StringPool<TextId>& texts) {
  const TextId blank = texts.intern("");
  Grouping<CallKey, CallTotals> rows;
  for (const Rank& rank : job.ranks) {
    const Trace& trace = *rank.trace;
    rows.begin_trace(trace.events());
    const auto add = [&](EventId id) {
      const auto key = [&] {
        return CallKey{texts.intern(trace.grouped_name(id)), trace.meaning(id).kind, blank, blank, blank,
                       each ? std::ssize(rows.groups) : -1};
      };
      CallTotals& totals = rows[each ? rows.find(key()) : rows.find(id, key)];
      ++totals.calls;
      totals.first_start = std::min(totals.first_start, trace.events().start[id]);
      totals.device.total = totals.device.self += trace.events().duration[id];
    };
    for (const Work& work : trace.work()) {
      if (trace.devices()[work.device].type == type) add(work.event);
    }
    if (!trace.has(Kind::device_annotation)) continue;
    for (const EventId id : trace.events().ids()) {
      if (trace.meaning(id).kind != Kind::device_annotation || !trace.is_timed(id)) continue;
      const auto device = std::ranges::find(trace.devices(), trace.device_id(id), &Device::id);
      if (device != trace.devices().end() && device->type == type) add(id);
    }
  }
  return rows;
}

}  // namespace

Table key_averages(const Job& job, CallGrouping how, std::size_t stack_frames) {
  std::set<DeviceType> types;
  for (const Rank& rank : job.ranks) {
    for (const Device& device : rank.trace->devices()) types.insert(device.type);
  }
  if (types.empty()) types.insert(DeviceType::unstated);
  const Nanos origin = job.ranks.front().trace->extent().start;

  Table table("key_averages",
              {{"name", Unit::text},
               {"shapes", Unit::text},
               {"stack", Unit::text},
               {"thread", Unit::text},
               {"call", Unit::id},
               {"parent", Unit::id},
               {"on_device", Unit::id},
               {"is_annotation", Unit::id},
               {"device_type", Unit::text},
               {"first_start_ns", Unit::nanoseconds},
               {"calls", Unit::count},
               {"cpu_total_ns", Unit::nanoseconds},
               {"self_cpu_ns", Unit::nanoseconds},
               {"device_total_ns", Unit::nanoseconds},
               {"self_device_ns", Unit::nanoseconds},
               {"cpu_bytes", Unit::count},
               {"self_cpu_bytes", Unit::count},
               {"device_bytes", Unit::count},
               {"self_device_bytes", Unit::count},
               {"flops", Unit::count}},
              {});
  how.with_memory_and_flops = true;
  for (const DeviceType type : types) {
    how.device_type = type;
    const TextId type_name = table.intern(device_type_name(type));
    const auto add = [&](const auto& groups) {
      for (const auto& [key, totals] : groups) {
        table.add(key.name, key.shapes, key.context, key.thread, key.call, key.parent, is_on_device(key.kind),
                  key.kind == Kind::annotation || key.kind == Kind::device_annotation, type_name,
                  totals.first_start - origin, totals.calls, totals.cpu.total, totals.cpu.self,
                  totals.device.total, totals.device.self, totals.cpu_bytes.total, totals.cpu_bytes.self,
                  totals.device_bytes.total, totals.device_bytes.self, totals.flops);
      }
    };
    CallTotaller calls(how, table.own_texts());
    for (const Rank& rank : job.ranks) {
      calls.add(Scope(*rank.trace),
                stack_frames > 0 ? std::optional(stacks_of(*rank.trace, stack_frames, false)) : std::nullopt);
    }
    add(calls.groups());
    add(device_rows(job, type, how.each_call, table.own_texts()).groups);
  }
  return table;
}

}  // namespace opscope
