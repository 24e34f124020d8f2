#include <fmt/format.h>

#include <algorithm>

#include "analysis/advice/advice.h"
#include "model/short_name.h"
#include "model/text.h"
#include "model/units.h"

namespace opscope {
namespace {

/// A device that loses this much of its span to one cause is bound by it.
constexpr double kBinding = 0.25;

struct Verdict {
  std::string_view finding;
  double share;
  std::string evidence;
  std::string action;
};

/// The first row, and so the largest, of one of these kinds.
std::optional<std::size_t> first_of(const Table& table, std::initializer_list<std::string_view> kinds) {
  const Cells kind = table["kind"];
  for (const std::size_t row : table.rows()) {
    if (std::ranges::count(kinds, kind.text(row)) > 0) return row;
  }
  return std::nullopt;
}

std::string largest(const Table& table, std::initializer_list<std::string_view> kinds,
                    std::string_view time) {
  const auto row = first_of(table, kinds);
  if (!row) return "";
  return fmt::format("{} ({})", shortened(table["name"].text(*row)), format_duration(table[time][*row]));
}

Verdict device_verdict(const Table& breakdown, const Table& kernels, const Table& ops) {
  const Nanos span = breakdown["span_ns"].sum();
  const Nanos compute = breakdown["compute_ns"].sum();
  const Nanos comm = breakdown["exposed_comm_ns"].sum();
  const Nanos memory = breakdown["exposed_memory_ns"].sum();
  const Nanos idle = breakdown["idle_ns"].sum();
  const auto verdict = [&](std::string_view finding, Nanos time, std::string_view what, std::string action) {
    const double share = share_of(time, span);
    return Verdict{finding, share,
                   fmt::format("{} for {} of device time ({} of {}).", what, format_share(share),
                               format_duration(time), format_duration(span)),
                   std::move(action)};
  };

  if (memory > std::max({compute, comm, idle})) {
    return verdict(
        "copy-bound", memory, "only copies and fills run",
        fmt::format("The largest is {}. Keep tensors on the device, or copy from pinned memory with "
                    "non_blocking=True.",
                    largest(kernels, {"copy", "fill"}, "total_ns")));
  }
  if (comm > idle && share_of(comm, span) >= kBinding) {
    return verdict(
        "communication-bound", comm, "communication runs with no compute beside it",
        fmt::format("The largest is {}. Overlap it with compute, send less, or look for a slow rank.",
                    largest(kernels, {"comm"}, "total_ns")));
  }
  if (share_of(idle, span) >= kBinding) {
    const Nanos mean = kernels["total_ns"].sum() / std::max<std::int64_t>(kernels["calls"].sum(), 1);
    return verdict("host-bound", idle, "the device is idle",
                   fmt::format("Its work lasts {} on average. Feed it more per launch (larger batches, "
                               "torch.compile, graphs), and check for syncs and slow data loading.",
                               format_duration(mean)));
  }
  const auto top_op = first_of(ops, {"operator"});
  const bool by_op = top_op && ops["self_device_ns"][*top_op] >= kernels["total_ns"][0];
  return verdict("compute-bound", compute, "kernels compute",
                 fmt::format("Start with {}: lower precision, a fused kernel or less work there pays most.",
                             by_op ? largest(ops, {"operator"}, "self_device_ns")
                                   : largest(kernels, {"compute"}, "total_ns")));
}

/// With no device, time is either inside operators or in the Python between them.
Verdict cpu_verdict(const Table& advice, const Table& ops, Nanos recorded) {
  // A loader's transforms are operators too, but not the model's.
  for (const std::size_t row : advice.rows()) {
    if (advice["finding"].text(row) != kDataLoader) continue;
    if (const double share = advice["share"].real(row); share >= kBinding)
      return {"host-bound", share, fmt::format("loading data takes {} of its time.", format_share(share)),
              ""};
  }
  const Nanos all = std::max(ops["self_cpu_ns"].sum(), recorded);
  const Nanos unmarked = all - ops["self_cpu_ns"].sum();
  Nanos between = unmarked;
  const Cells kind = ops["kind"], self = ops["self_cpu_ns"];
  for (const std::size_t row : ops.rows())
    between += kind.text(row) == kind_name(Kind::annotation) ? self[row] : 0;
  const bool host_bound = between > all - between;
  const Nanos time = host_bound ? between : all - between;
  const std::string evidence =
      fmt::format("no device work was recorded, and {} of CPU time ({} of {}) is {} operators.",
                  format_share(share_of(time, all)), format_duration(time), format_duration(all),
                  host_bound ? "outside" : "inside");
  if (host_bound) {
    return {
        "host-bound", share_of(time, all), evidence,
        2 * unmarked > between
            ? "To see the Python code and the waits there, record with with_stack=True and run opscope tree."
            : fmt::format("Most is in {}: look at the Python code and the waits there.",
                          largest(ops, {"annotation"}, "self_cpu_ns"))};
  }
  return {"compute-bound", share_of(time, all), evidence,
          fmt::format("Start with {}: lower precision, torch.compile or an accelerator pays most there.",
                      largest(ops, {"operator"}, "self_cpu_ns"))};
}

}  // namespace

std::string shortened(std::string_view name) {
  constexpr std::size_t kWidth = 48;
  return fit(short_name(name, kWidth), kWidth);
}

void add_verdict(Table& advice, const Table& breakdown, const Table& kernels, const Table& ops,
                 const Table& run) {
  const bool has_devices = breakdown["span_ns"].sum() > 0;
  if (!has_devices && ops["self_cpu_ns"].sum() <= 0) return;
  const auto add = [&](std::string_view finding, std::optional<double> share, std::string_view message,
                       std::string_view action) {
    // Where there are findings, they say better what to do.
    advice.add(finding, std::nullopt, share, message,
               advice.size() == 0 ? std::optional(action) : std::nullopt, std::nullopt, std::nullopt,
               std::nullopt);
  };
  if (!has_devices && run["runtime_calls"][0] > 0) {
    return add("unknown", {},
               "The run called a device's runtime, but the trace has no timed device work, so it cannot show "
               "what bounds the run.",
               "Record again with the CUDA or XPU activity, and without hardware counters.");
  }
  const Verdict verdict =
      has_devices ? device_verdict(breakdown, kernels, ops) : cpu_verdict(advice, ops, run["recorded_ns"][0]);
  add(verdict.finding, verdict.share, fmt::format("The run is {}: {}", verdict.finding, verdict.evidence),
      verdict.action);
}

}  // namespace opscope
