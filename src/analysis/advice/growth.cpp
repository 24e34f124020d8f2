// Passes or steps that each take more than the last.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <array>
#include <map>
#include <numbers>

#include "analysis/advice/examination.h"
#include "analysis/calls/tensors.h"
#include "model/statistics.h"
#include "model/units.h"

namespace opscope {
namespace {

/// A matrix product's place in a run of ever longer inputs.
struct Growth {
  /// The part of its rows that the pass before did not have.
  double new_share = 1;
  double first_rows = 0;
  double last_rows = 0;
};

/// The products with weights of one shape.
struct InputLengths {
  /// Each number of rows once, in order of first appearance.
  std::vector<double> rows;
  absl::flat_hash_map<double, std::vector<TypeId>> types;
};

std::map<std::vector<double>, InputLengths> inputs_by_weights(const Trace& trace,
                                                              const std::vector<CallId>& products) {
  std::map<std::vector<double>, InputLengths> inputs;
  absl::flat_hash_set<TypeId> seen;
  for (const CallId call : products) {
    const EventId op = trace.calls()[call].event;
    if (!seen.insert(trace.events().type[op]).second) continue;
    const std::vector<Operand> operands = operands_of(trace, op);
    const std::size_t first = trace.meaning(op).signature.first;
    if (operands.size() < first + 2 || operands[first + 1].sizes.size() != 2) continue;
    InputLengths& lengths = inputs[operands[first + 1].sizes];
    const auto [known, added] = lengths.types.try_emplace(operands[first].size(-2));
    if (added) lengths.rows.push_back(known->first);
    known->second.push_back(trace.events().type[op]);
  }
  return inputs;
}

/// Batches of random or of sorted lengths do not grow by the same amount so many times in a row.
absl::flat_hash_map<TypeId, Growth> growing_types(const Trace& trace, const std::vector<CallId>& products) {
  constexpr std::size_t kFewestGrowths = 8;
  absl::flat_hash_map<TypeId, Growth> growing;
  for (const auto& [weights, lengths] : inputs_by_weights(trace, products)) {
    const std::vector<double>& rows = lengths.rows;
    for (std::size_t first = 0, last = 0; first + 1 < rows.size(); first = last) {
      const double added = rows[first + 1] - rows[first];
      for (last = first + 1; last + 1 < rows.size() && rows[last + 1] - rows[last] == added;) ++last;
      if (added <= 0 || last - first < kFewestGrowths) continue;
      for (std::size_t at = first + 1; at <= last; ++at) {
        for (const TypeId type : lengths.types.at(rows[at]))
          growing[type] = {added / rows[at], rows[first], rows[last]};
      }
    }
  }
  return growing;
}

std::optional<Suspicion> suspect_growing_inputs(const Examination& exam) {
  const Trace& trace = exam.trace;
  const auto type_of = [&trace](CallId call) { return trace.events().type[trace.calls()[call].event]; };
  std::vector<CallId> products;
  for (const CallId id : exam.modelled_operators.ids()) {
    if (exam.modelled(id) == id && exam.scope.has(id) &&
        trace.meaning(trace.calls()[id].event).signature.operation == Operation::matmul)
      products.push_back(id);
  }
  const auto growing = growing_types(trace, products);
  Suspects repeating;
  for (const CallId call : products) {
    if (growing.contains(type_of(call))) repeating.add(call, exam.length(call));
  }
  if (repeating.count == 0) return std::nullopt;

  const auto factor = [&exam, growing, type_of, inside = Inside(trace, repeating)](CallId call) {
    return inside(call) ? growing.at(type_of(exam.modelled(call))).new_share : 1;
  };
  Scenario cached{.work = [factor](const Work& work) { return factor(work.origin()); }};
  // A launch costs the host the same for any number of rows.
  if (trace.work().empty()) cached.host = [factor](const Stretch& stretch) { return factor(stretch.call); };
  const Growth& example = growing.at(type_of(repeating.example));
  return Suspicion{
      "growing_inputs", std::move(cached), repeating.example,
      fmt::format("Each pass gives the same weights a longer input, from {:.0f} to {:.0f} rows, in {}.",
                  example.first_rows, example.last_rows, counted(repeating.count, "matrix product")),
      "If this is generation, it computes every earlier token again. Keep their keys and values "
      "(use_cache=True), and pass only the new token."};
}

/// The median durations of the first and last quarters, if they rise through all four by more than the noise.
std::optional<std::pair<Nanos, Nanos>> steady_rise(const std::vector<Nanos>& durations) {
  constexpr std::ptrdiff_t kFewestSteps = 12;
  constexpr double kDeviations = 3.5;
  const std::ptrdiff_t count = std::ssize(durations);
  if (count < kFewestSteps) return std::nullopt;
  std::vector<Nanos> quarters;
  for (std::ptrdiff_t at = 0; at < 4; ++at)
    quarters.push_back(
        median(std::vector(durations.begin() + at * count / 4, durations.begin() + (at + 1) * count / 4)));
  const Nanos rise = quarters.back() - quarters.front();
  // One jump is a change of pace, not growth.
  if (std::ranges::adjacent_find(quarters, [&](Nanos a, Nanos b) { return b - a <= rise / 10; }) !=
      quarters.end())
    return std::nullopt;
  // A trend does not spread the differences between neighbours.
  std::vector<Nanos> differences;
  for (std::size_t at = 1; at < durations.size(); ++at)
    differences.push_back(durations[at] - durations[at - 1]);
  if (static_cast<double>(rise) <= kDeviations * robust_deviation(differences) / std::numbers::sqrt2)
    return std::nullopt;
  return std::pair(quarters.front(), quarters.back());
}

std::optional<Suspicion> suspect_slowing_steps(const Examination& exam) {
  const Trace& trace = exam.trace;
  // A server's batches follow its load.
  if (!trace.has(Role::step)) return std::nullopt;
  std::vector<Nanos> durations;
  for (const Step& step : exam.scope.steps()) durations.push_back(trace.events().duration[step.event]);
  const auto rise = steady_rise(durations);
  if (!rise) return std::nullopt;
  const auto factor = [&exam, early = rise->first](Nanos time) {
    const Step* step = exam.scope.window().contains(time) ? exam.trace.step_at(time) : nullptr;
    return step == nullptr ? 1 : std::min(share_of(early, exam.trace.events().duration[step->event]), 1.0);
  };
  const auto of_work = [&trace, factor](const Work& work) {
    return work.origin() == kNone<CallId> ? 1 : factor(trace.interval(work.origin()).start);
  };
  return Suspicion{
      "slowing_steps",
      {.host = [factor](const Stretch& stretch) { return factor(stretch.span.start); }, .work = of_work},
      kNone<CallId>,
      fmt::format("Steps keep getting slower: from {} in the first quarter to {} in the last.",
                  format_duration(rise->first), format_duration(rise->second)),
      "Look for what grows: generation without use_cache=True, or a list or tensor that each step "
      "adds to. Record with shapes, and compare opscope ops --step for an early step and a late one.",
      2 * kWorthwhile};
}

}  // namespace

Suspicions suspect_growth(const Examination& exam) {
  // The shapes say why, where they were recorded.
  std::optional<Suspicion> found = suspect_growing_inputs(exam);
  if (!found) found = suspect_slowing_steps(exam);
  return found ? Suspicions{std::move(*found)} : Suspicions();
}

}  // namespace opscope
