// How the host hands its operators over: whether it waits for each, and whether each is worth its overhead.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/advice/examination.h"
#include "model/units.h"

namespace opscope {
namespace {

/// Where operators wait for the device.
struct DeviceWaits {
  explicit DeviceWaits(const Examination& exam) {
    const Trace& trace = exam.trace;
    const Blame& blame = exam.blame;
    std::vector<CallId> waits;
    for (const CallId id : exam.calls_with_roles) {
      const Role role = trace.role(id);
      if (role >= Role::device_sync && role <= Role::event_sync && blame[id] != id &&
          trace.calls()[blame[id]].kind == Kind::op)
        waits.push_back(id);
    }
    for (const Work& work : exam.scope.work()) {
      if (trace.meaning(work.event).role == Role::pageable_upload)
        uploads.add(work.launch, trace.events().duration[work.event]);
      // ROCm's blocking copy is one call, with no sync beside it.
      const bool is_blocking_copy = work.kind == Kind::copy && work.launch != kNone<CallId> &&
                                    blame[work.origin()] != work.launch &&
                                    trace.events().end(work.event) <= trace.interval(work.launch).end;
      if (is_blocking_copy) waits.push_back(work.launch);
    }
    // A blocking upload is a copy and a sync, which go together.
    std::vector<CallId> uploaders;
    for (const CallId call : uploads.calls) uploaders.push_back(blame[call]);
    std::ranges::sort(uploaders);
    for (const CallId call : waits) {
      operators.push_back(blame[call]);
      if (std::ranges::binary_search(uploaders, blame[call])) {
        uploads.calls.push_back(call);
      } else {
        syncs.add(call, exam.length(call));
      }
    }
    std::ranges::sort(operators);
  }

  Suspects uploads;
  Suspects syncs;
  /// Those that are blamed for either, in order.
  std::vector<CallId> operators;
};

void suspect_syncs(const Examination& exam, const Suspects& syncs, Suspicions& found) {
  if (!exam.is_worth(syncs.time)) return;
  found.push_back(
      {"syncs", exam.without(syncs), syncs.example,
       fmt::format("Operators wait for the device, which then waits for the host: {}, the longest in {}.",
                   syncs.amount("sync"), shortened(exam.blame.name(syncs.example))),
       "Keep values on the device. Call .item(), .cpu() and print once every many steps, and avoid "
       "boolean masks and nonzero()."});
}

void suspect_uploads(const Examination& exam, const Suspects& uploads, Suspicions& found) {
  Nanos blocked = uploads.time;
  for (const CallId call : uploads.calls) blocked += exam.length(call);
  if (!exam.is_worth(blocked)) return;
  Scenario pinned = exam.without(uploads);
  pinned.work = [&exam](const Work& work) {
    return exam.scope.has(work) && exam.trace.meaning(work.event).role == Role::pageable_upload ? 0.5 : 1;
  };
  found.push_back(
      {"pageable_copies", std::move(pinned), uploads.example,
       fmt::format("Copies from pageable memory block the host: {} on the device.", uploads.amount("upload")),
       "Use pin_memory=True in the DataLoader, and .to(device, non_blocking=True)."});
}

/// Operators that cost the host more than their work is worth.
struct SmallOperators {
  static constexpr std::int64_t kMany = 100;

  SmallOperators(const Examination& exam, const std::vector<CallId>& waiting) {
    constexpr Nanos kSmallOnHost = 10 * kMicrosecond;
    const Trace& trace = exam.trace;
    const bool has_device = !trace.work().empty();
    // The time of the work that each blamed call launched, up to a second.
    Column<std::int32_t, CallId> launched(trace.calls().size(), 0);
    for (const Work& work : exam.scope.work()) {
      const CallId blamed = exam.blame[work.origin()];
      const Nanos duration = std::max<Nanos>(trace.events().duration[work.event], 1);
      if (blamed != kNone<CallId>)
        launched[blamed] = static_cast<std::int32_t>(std::min(launched[blamed] + duration, kSecond));
    }
    // A loop over a tensor begins with one long operator that makes a view of each row.
    Column<std::int32_t, CallId> parts(has_device ? 0 : trace.calls().size(), 0);
    for (const CallId id : parts.ids()) {
      if (const CallId parent = trace.calls()[id].parent; parent != kNone<CallId>) ++parts[parent];
    }
    for (std::int32_t& count : parts) count = count < kMany ? 1 : count / 2;

    for (const CallId id : trace.calls().ids()) {
      if (trace.calls()[id].kind != Kind::op || exam.blame[id] != id || !exam.scope.has(id)) continue;
      ++of_any_size;
      const Role role = trace.role(id);
      if (role == Role::compilation || role == Role::data_loader || std::ranges::binary_search(waiting, id))
        continue;
      // Host work that launches nothing is not made cheaper by fewer launches.
      const Nanos most = !has_device        ? kSmallOnHost * parts[id]
                         : launched[id] > 0 ? kSecond / 1000
                                            : 5 * kSmallOnHost;
      const Nanos length = exam.length(id);
      if (length >= most || (has_device && launched[id] >= length)) continue;
      all.add(id, length);
      launching += launched[id] > 0 ? 1 : 0;
      if (role == Role::scalar_read) reads.add(id, length);
    }
  }

  /// They cost a quarter, as does their part of the Python between operators.
  Scenario fused(const Trace& trace) const {
    constexpr Nanos kShortPause = 100 * kMicrosecond;
    constexpr double kWhenFused = 0.25;
    const double of_pauses = 1 - (1 - kWhenFused) * share_of(all.count, of_any_size);
    return {.host = [&trace, of_pauses, inside = Inside(trace, all)](const Stretch& stretch) {
      if (inside(stretch.call)) return kWhenFused;
      const bool is_python =
          stretch.call == kNone<CallId> || (trace.calls()[stretch.call].kind == Kind::annotation &&
                                            trace.role(stretch.call) != Role::data_loader);
      return is_python && stretch.span.length() < kShortPause ? of_pauses : 1;
    }};
  }

  Suspects all;
  Suspects reads;
  std::int64_t launching = 0;
  std::int64_t of_any_size = 0;
};

void suspect_small_operators(const Examination& exam, const SmallOperators& small, Suspicions& found) {
  const bool has_device = !exam.trace.work().empty();
  if ((has_device ? small.launching : small.all.count) < SmallOperators::kMany) return;
  Scenario fused = small.fused(exam.trace);
  if (has_device) {
    found.push_back(
        {"launch_bound", std::move(fused), small.all.example,
         fmt::format(
             "The host is launch-bound: {} took the host longer to launch than their kernels took to run.",
             counted(small.launching, "operator")),
         "Launch less: torch.compile, graphs (mode=\"reduce-overhead\"), fused=True in the optimizer, "
         "or a larger batch."});
  } else if (5 * small.reads.count >= small.all.count) {
    found.push_back({"syncs", std::move(fused), small.reads.example,
                     fmt::format("Python reads tensors one value at a time: .item() was called {} times.",
                                 format_count(small.reads.count)),
                     "Compute on whole tensors, and call .item() or .tolist() once at the end.",
                     5 * kWorthwhile});
  } else {
    found.push_back(
        {"small_operators", std::move(fused), small.all.example,
         fmt::format("Overhead dominates: {} took under 10 µs each.",
                     counted(small.all.count, "small operator")),
         "Work on whole tensors in place of Python loops, use a larger batch, or use torch.compile.",
         5 * kWorthwhile});
  }
}

}  // namespace

Suspicions suspect_dispatch(const Examination& exam) {
  const DeviceWaits waits(exam);
  Suspicions found;
  suspect_small_operators(exam, SmallOperators(exam, waits.operators), found);
  suspect_syncs(exam, waits.syncs, found);
  suspect_uploads(exam, waits.uploads, found);
  return found;
}

}  // namespace opscope
