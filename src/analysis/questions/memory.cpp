#include <algorithm>
#include <array>
#include <map>

#include "analysis/calls/contexts.h"
#include "analysis/calls/grouping.h"
#include "analysis/curves/curve.h"
#include "analysis/curves/levels.h"
#include "analysis/engine/analysis.h"
#include "model/statistics.h"

namespace opscope {
namespace {

using Changes = std::vector<MemoryChange>;

class MemoryTables {
 public:
  MemoryTables(const Scope& scope, std::optional<Nanos> live_at)
      : scope_(scope), trace_(scope.trace), blame_(trace_), live_at_(live_at) {
    if (live_at) live_.display.title = "Live at " + format_duration(*live_at);
  }

  void add(std::int64_t device, const Changes& all) {
    Changes chosen = all;
    std::erase_if(chosen, [&](const MemoryChange& change) { return !scope_.has(change.event); });
    if (chosen.empty()) return;
    const MemoryChange peak = std::ranges::max(chosen, {}, &MemoryChange::level);
    const auto growth = add_steps(device, chosen);
    peaks_.add(device, peak.level, std::ranges::max(chosen, {}, &MemoryChange::reserved).reserved,
               since_start(peak.time), allocator(peak), chosen.back().level, growth);
    for_each_drawn<MemoryChange>(chosen, [&](const auto& point) {
      curve_.add(device, since_start(point.time), point.level, point.reserved);
    });
    add_operators(device, chosen);
    const auto end =
        live_at_ ? std::ranges::upper_bound(all, trace_.extent().start + *live_at_, {}, &MemoryChange::time)
                 : std::ranges::find(all, peak.event, &MemoryChange::event) + 1;
    add_live(device, {all.begin(), end});
  }

  Tables finish() && {
    live_.sort_by({"device", "-live_bytes", "name"});
    return tables_of(std::move(peaks_), std::move(live_), std::move(operators_), std::move(steps_),
                     std::move(curve_));
  }

 private:
  struct Amount {
    std::int64_t count = 0;
    std::int64_t allocated = 0;
    std::int64_t freed = 0;
  };

  Nanos since_start(Nanos time) const { return time - trace_.extent().start; }
  std::string_view allocator(const MemoryChange& change) const {
    return blame_.name(trace_.call_around(change.event));
  }

  /// Returns the usual growth from the end of one step to the end of the next.
  std::optional<std::int64_t> add_steps(std::int64_t device, const Changes& changes) {
    std::vector<std::int64_t> growths;
    std::optional<std::int64_t> level_before;
    for (const Step& step : trace_.steps()) {
      const Interval span = trace_.interval(step.event);
      const std::span<const MemoryChange> inside(
          std::ranges::lower_bound(changes, span.start, {}, &MemoryChange::time),
          std::ranges::lower_bound(changes, span.end, {}, &MemoryChange::time));
      if (inside.empty()) continue;
      const std::int64_t level = inside.back().level;
      const auto growth =
          level_before ? std::optional(growths.emplace_back(level - *level_before)) : std::nullopt;
      steps_.add(device, step.number, std::ranges::max(inside, {}, &MemoryChange::level).level, level,
                 growth);
      level_before = level;
    }
    return growths.empty() ? std::nullopt : std::optional(median(growths));
  }

  void add_operators(std::int64_t device, const Changes& changes) {
    Grouping<std::string_view, Amount> by_name;
    for (const MemoryChange& change : changes) {
      Amount& amount = by_name[by_name.find(allocator(change))];
      amount.count += change.bytes > 0 ? 1 : 0;
      (change.bytes > 0 ? amount.allocated : amount.freed) += std::abs(change.bytes);
    }
    for (const auto& [name, amount] : by_name.groups)
      operators_.add(device, name, amount.count, amount.allocated, amount.freed);
  }

  void add_live(std::int64_t device, std::span<const MemoryChange> so_far) {
    absl::flat_hash_map<std::int64_t, const MemoryChange*> blocks;
    bool has_addresses = false;
    for (const MemoryChange& change : so_far) {
      const auto address = trace_.integer(change.event, Detail::address);
      has_addresses = has_addresses || address;
      if (address && change.bytes > 0) blocks[*address] = &change;
      if (address && change.bytes < 0) blocks.erase(*address);
    }
    Grouping<std::string_view, Amount> by_name;
    std::int64_t older = so_far.empty() ? 0 : so_far.back().level;
    for (const auto& [address, change] : blocks) {
      Amount& amount = by_name[by_name.find(allocator(*change))];
      ++amount.count;
      amount.allocated += change->bytes;
      older -= change->bytes;
    }
    for (const auto& [name, amount] : by_name.groups) live_.add(device, name, amount.count, amount.allocated);
    if (older > 0)
      live_.add(device, has_addresses ? "(from before the recording)" : "(the trace has no addresses)",
                std::nullopt, older);
  }

  const Scope& scope_;
  const Trace& trace_;
  Blame blame_;
  std::optional<Nanos> live_at_;
  Table peaks_{
      "memory",
      {{"device", Unit::id, "Device"},
       {"peak_allocated_bytes", Unit::bytes, "Peak"},
       {"peak_reserved_bytes", Unit::bytes, "Reserved"},
       {"peak_at_ns", Unit::nanoseconds, "At"},
       {"peak_op", Unit::text, "In", Merge::first},
       {"end_allocated_bytes", Unit::bytes, "At the end"},
       {"growth_per_step_bytes", Unit::bytes, "Growth a step"}},
      {.title = "Memory; device -1 is the host",
       .if_empty =
           "No allocations in this trace. To see some, record with profile_memory=True, or --memory."}};
  Table live_{"live",
              {{"device", Unit::id, "Device"},
               {"name", Unit::text, "Allocated by"},
               {"blocks", Unit::count, "Blocks"},
               {"live_bytes", Unit::bytes, "Live"}},
              {.title = "Live at the peak", .row_limit = 8}};
  Table operators_{"memory_ops",
                   {{"device", Unit::id, "Device"},
                    {"name", Unit::text, "Operator"},
                    {"allocations", Unit::count, "Allocations"},
                    {"allocated_bytes", Unit::bytes, "Allocated"},
                    {"freed_bytes", Unit::bytes, "Freed"}},
                   {.title = "By operator", .row_limit = 8}};
  Table steps_{"memory_steps",
               {{"device", Unit::id},
                {"step", Unit::id},
                {"peak_allocated_bytes", Unit::bytes},
                {"end_allocated_bytes", Unit::bytes},
                {"growth_bytes", Unit::bytes}}};
  Table curve_{"memory_curve",
               {{"device", Unit::id},
                {"time_ns", Unit::nanoseconds},
                {"allocated_bytes", Unit::bytes},
                {"reserved_bytes", Unit::bytes}}};
};

Tables reduce_memory(const Scope& scope, const Options& options) {
  MemoryTables tables(scope,
                      options.has("at") ? std::optional(parse_duration(options.text("at"))) : std::nullopt);
  for (const auto& [device, changes] : memory_changes(scope)) tables.add(device, changes);
  return std::move(tables).finish();
}

Report finish_memory(const Parts& parts, const Options& /*options*/) {
  Table live = parts.listed("live");
  live.sort_by({"-live_bytes"});
  Table operators = parts.total("memory_ops");
  operators.sort_by({"-allocated_bytes", "device", "name"});
  return {tables_of(parts.listed("memory"), std::move(live), std::move(operators),
                    parts.listed("memory_steps"), parts.listed("memory_curve"))};
}

constexpr std::array kMemoryOptions{Option{"at", "TIME", "List what was live at this time, not at the peak"}};

}  // namespace

extern const Analysis kMemory{
    .name = "memory",
    .help = "Memory over time: the peak, what was live at it, and growth from step to step",
    .options = kMemoryOptions,
    .reduce = reduce_memory,
    .finish = finish_memory};

}  // namespace opscope
