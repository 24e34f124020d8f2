// Parts of a step that the rest of the run waits for.

#include <fmt/format.h>

#include "analysis/advice/examination.h"

namespace opscope {
namespace {

void suspect_data_loader(const Examination& exam, Suspicions& found) {
  std::vector<CallId> loads;
  for (const CallId id : exam.calls_with_roles) {
    if (exam.trace.role(id) == Role::data_loader && exam.blame[id] == id) loads.push_back(id);
  }
  // The first batch also waits for the workers to start, which happens once an epoch.
  Suspects later;
  for (const CallId call : std::span(loads).subspan(loads.size() > 2 ? 1 : 0))
    later.add(call, exam.length(call));
  if (!exam.is_worth(later.time, 2 * kWorthwhile)) return;
  found.push_back({kDataLoader, exam.without(later), later.example,
                   fmt::format("The run waits for its data loader: {}.", later.amount("call")),
                   "Give the DataLoader more num_workers, with persistent_workers=True, or make each sample "
                   "cheaper to read and transform.",
                   2 * kWorthwhile});
}

void suspect_compilation(const Examination& exam, Suspicions& found) {
  const Trace& trace = exam.trace;
  Suspects first;
  Suspects again;
  CallId compiling = kNone<CallId>;
  for (const CallId id : exam.calls_with_roles) {
    const Role role = trace.role(id);
    // The region that runs next tells whether its code had been compiled before.
    const bool is_region = role == Role::first_compiled_region || role == Role::recompiled_region;
    if (!is_region && role != Role::compilation) continue;
    if (compiling != kNone<CallId>) {
      if (trace.interval(compiling).contains(trace.interval(id).start)) continue;
      (role == Role::recompiled_region ? again : first).add(compiling, exam.length(compiling));
    }
    compiling = is_region ? kNone<CallId> : id;
  }
  if (compiling != kNone<CallId>) first.add(compiling, exam.length(compiling));

  if (exam.is_worth(again.time)) {
    found.push_back(
        {"recompiles", exam.without(again), again.example,
         fmt::format("torch.compile recompiles: {}.", again.amount("compilation")),
         "TORCH_LOGS=recompiles says why. Pad to a few fixed shapes or pass dynamic=True, and keep "
         "changing Python values out of the function."});
  }
  if (exam.is_worth(first.time)) {
    found.push_back(
        {"warm_up", exam.without(first), first.example,
         fmt::format("The recording has torch.compile's first run in it: {}.", first.amount("compilation")),
         "That happens once. To see the steady state, record later steps: a schedule with wait or "
         "warmup, or --skip."});
  }
}

void suspect_optimizer(const Examination& exam, Suspicions& found) {
  constexpr double kWhenFused = 1.0 / 3;
  const Trace& trace = exam.trace;
  Suspects updates;
  CallId update = kNone<CallId>;
  for (const CallId id : exam.calls_with_roles) {
    if (trace.role(id) == Role::optimizer) update = id;
    if (trace.role(id) == Role::unfused_update && update != kNone<CallId> &&
        trace.interval(update).contains(trace.interval(id).start)) {
      updates.add(update, exam.length(update));
      update = kNone<CallId>;
    }
  }
  if (updates.count == 0) return;
  const Inside inside(trace, updates);
  found.push_back(
      {"unfused_optimizer",
       {.host = [inside](const Stretch& stretch) { return inside(stretch.call) ? kWhenFused : 1; },
        .work = [inside](const Work& work) { return inside(work.origin()) ? kWhenFused : 1; }},
       updates.example,
       fmt::format("The optimizer passes over each tensor many times: {}.", updates.amount("update")),
       "Make it with fused=True.",
       2 * kWorthwhile});
}

void suspect_allocator(const Examination& exam, Suspicions& found) {
  Suspects calls;
  for (const CallId id : exam.calls_with_roles) {
    const Role role = exam.trace.role(id);
    if (role == Role::allocation || role == Role::release) calls.add(id, exam.length(id));
  }
  if (!exam.is_worth(calls.time)) return;
  found.push_back({"allocator_stalls", exam.without(calls), calls.example,
                   fmt::format("The allocator goes to the driver for memory: {}.", calls.amount("call")),
                   "If this is not the first step, remove empty_cache(), keep shapes steady, or set "
                   "PYTORCH_ALLOC_CONF=expandable_segments:True."});
}

void suspect_communication(const Examination& exam, Suspicions& found) {
  Suspects collectives;
  for (const CallId id : exam.calls_with_roles) {
    if (exam.trace.role(id) == Role::host_collective) collectives.add(id, exam.length(id));
  }
  for (const Work& work : exam.scope.work()) {
    if (work.kind != Kind::comm) continue;
    const Nanos duration = exam.trace.events().duration[work.event];
    collectives.add(kNone<CallId>, duration);
    if (duration == collectives.longest) collectives.example = work.origin();
  }
  if (!exam.is_worth(collectives.time)) return;
  Scenario free{.work = [&exam](const Work& work) {
    return work.kind == Kind::comm && exam.scope.has(work) ? 0.0 : 1.0;
  }};
  if (!collectives.calls.empty()) {
    free.host = [&exam](const Stretch& stretch) {
      const CallId call = stretch.call;
      return call != kNone<CallId> && exam.trace.role(call) == Role::host_collective && exam.scope.has(call)
                 ? 0.0
                 : 1.0;
    };
  }
  found.push_back(
      {kExposedCommunication, std::move(free), collectives.example,
       fmt::format("The run waits for exposed communication: {}.", collectives.amount("collective")),
       "Overlap it with compute (async_op=True, DDP's buckets), send less (bf16 gradients, no_sync() "
       "while accumulating), or find a slow rank with opscope stragglers."});
}

}  // namespace

Suspicions suspect_stalls(const Examination& exam) {
  Suspicions found;
  for (const auto suspect : {suspect_data_loader, suspect_compilation, suspect_optimizer, suspect_allocator,
                             suspect_communication})
    suspect(exam, found);
  return found;
}

}  // namespace opscope
