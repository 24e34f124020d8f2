#include <algorithm>
#include <array>
#include <map>

#include "analysis/engine/analysis.h"
#include "model/statistics.h"

namespace opscope {
namespace {

/// Each moment of a step goes to the first of these that was running.
enum Layer : std::uint8_t { kKernel, kComm, kCopy, kRuntime, kLoader, kCpu, kLayers };

/// For each step and layer, the time that this layer or one before it covers.
std::vector<std::array<Nanos, kLayers>> stack_layers(const Scope& scope) {
  const Trace& trace = scope.trace;
  std::array<std::vector<Interval>, kLayers> layers;
  // Untouched room costs nothing, and growing would touch fresh memory twice over.
  for (const Layer layer : {kRuntime, kCpu})
    layers.at(layer).reserve(trace.calls().size() + trace.work().size());
  for (const Work& work : trace.work()) {
    const Layer layer = work.kind == Kind::compute ? kKernel : work.kind == Kind::comm ? kComm : kCopy;
    if (scope.admits(work)) layers[layer].push_back(trace.interval(work.event));
  }
  for (const CallId id : trace.calls().ids()) {
    const Call& call = trace.calls()[id];
    if (!scope.is_named(call.event)) continue;
    const Role role = trace.role(id);
    const Interval span = trace.interval(id);
    if (role == Role::host_collective) {
      layers[kComm].push_back(span);
    } else if (role == Role::data_loader || call.kind != Kind::annotation) {
      auto& layer = layers[role == Role::data_loader ? kLoader : call.kind == Kind::api ? kRuntime : kCpu];
      if (layer.empty() || span.start < layer.back().start || span.end > layer.back().end)
        layer.push_back(span);
    }
  }
  std::vector<std::array<Nanos, kLayers>> covered(trace.steps().size());
  Union so_far;
  for (std::size_t layer = 0; layer < kLayers; ++layer) {
    if (!layers.at(layer).empty()) so_far.add(std::move(layers.at(layer)));
    for (std::size_t at = 0; at < covered.size(); ++at)
      covered[at].at(layer) = so_far.length_within(trace.interval(trace.steps()[at].event));
  }
  return covered;
}

std::vector<std::optional<std::string_view>> phases_of_steps(const Trace& trace) {
  std::vector<std::optional<std::string_view>> phases(trace.steps().size());
  for (const CallId id : trace.calls().ids()) {
    const Role role = trace.role(id);
    const Step* step = is_batch(role) ? trace.step_at(trace.interval(id).start) : nullptr;
    if (step == nullptr) continue;
    const std::string_view own = role == Role::prefill  ? "prefill"
                                 : role == Role::decode ? "decode"
                                                        : "mixed";
    auto& phase = phases[index_of(step - trace.steps().data())];
    phase = phase.value_or(own) == own ? own : "mixed";
  }
  return phases;
}

/// The durations that are usual for steps of one phase.
Interval usual_durations(const std::vector<Nanos>& durations) {
  constexpr double kDeviations = 3.5;
  if (durations.size() < 3) return {kNoTime, kEndOfTime};
  const Nanos middle = median(durations);
  const Nanos leeway = std::max<Nanos>(std::llround(kDeviations * robust_deviation(durations)), middle / 10);
  return {middle - leeway, middle + leeway + 1};
}

Tables reduce_steps(const Scope& scope, const Options& /*options*/) {
  const Trace& trace = scope.trace;
  const auto& steps = trace.steps();
  Table table("steps",
              {{"step", Unit::id, "Step"},
               {"phase", Unit::text, "Phase"},
               {"start_ns", Unit::nanoseconds},
               {"duration_ns", Unit::nanoseconds, "Duration"},
               {"kernel_ns", Unit::nanoseconds, "Kernels"},
               {"comm_ns", Unit::nanoseconds, "Comm"},
               {"copy_ns", Unit::nanoseconds, "Copies"},
               {"runtime_ns", Unit::nanoseconds, "Runtime"},
               {"data_loader_ns", Unit::nanoseconds, "Loader"},
               {"cpu_ns", Unit::nanoseconds, "CPU"},
               {"other_ns", Unit::nanoseconds, "Other"},
               {"launched", Unit::count},
               {"device_ns", Unit::nanoseconds, "Launched"},
               {"outlier", Unit::flag, "Outlier", Merge::max}},
              {.title = "Steps", .if_empty = kNoSteps});
  std::vector<std::pair<std::int64_t, Nanos>> launched(steps.size());
  for (const Work& work : trace.work()) {
    const bool counts = work.origin() != kNone<CallId> && scope.admits(work);
    const Step* step = counts ? trace.step_at(trace.interval(work.origin()).start) : nullptr;
    if (step == nullptr) continue;
    auto& [count, time] = launched[index_of(step - steps.data())];
    ++count;
    time += trace.events().duration[work.event];
  }
  const auto phases = phases_of_steps(trace);
  std::map<std::optional<std::string_view>, std::vector<Nanos>> durations;
  for (std::size_t at = 0; at < steps.size(); ++at)
    durations[phases[at]].push_back(trace.events().duration[steps[at].event]);
  std::map<std::optional<std::string_view>, Interval> usual;
  for (const auto& [phase, all] : durations) usual[phase] = usual_durations(all);

  if (steps.empty()) return tables_of(std::move(table));
  const auto covered = stack_layers(scope);
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const Interval step = trace.interval(steps[at].event);
    if (!scope.has(steps[at])) continue;
    const auto until = [&](int layer) { return covered[at].at(index_of(layer)); };
    const auto part = [&](Layer layer) { return until(layer) - until(layer - 1); };
    table.add(steps[at].number, phases[at], step.start - trace.extent().start, step.length(), until(kKernel),
              part(kComm), part(kCopy), part(kRuntime), part(kLoader), part(kCpu),
              step.length() - until(kCpu), launched[at].first, launched[at].second,
              !usual[phases[at]].contains(step.length()));
  }
  return tables_of(std::move(table));
}

Report finish_steps(const Parts& parts, const Options& /*options*/) {
  Table table = parts.listed("steps");
  for (ColumnSpec& spec : table.columns) {
    if (spec.unit >= Unit::flag && table[spec.key].sum() == 0) spec.heading.clear();
  }
  return {tables_of(std::move(table))};
}

}  // namespace

extern const Analysis kSteps{
    .name = "steps",
    .help = "Each step, split into kernels, communication, copies, runtime, data loading and CPU",
    .has_named_rows = false,
    .reduce = reduce_steps,
    .finish = finish_steps};

}  // namespace opscope
