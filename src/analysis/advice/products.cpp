// Matrix products that cannot use the matrix cores well.

#include <fmt/format.h>

#include <cmath>

#include "analysis/advice/examination.h"
#include "analysis/calls/cost.h"

namespace opscope {
namespace {

enum class ProductFault : std::uint8_t { unknown, none, fp32, off_grid };

ProductFault fault_of_operator(const Trace& trace, EventId op) {
  const Signature& signature = trace.meaning(op).signature;
  if (!multiplies_matrices(signature.operation)) return ProductFault::none;
  const std::vector<Operand> operands = operands_of(trace, op);
  if (operands.size() < signature.first + 2U) return ProductFault::none;
  const Operand& right = operands[signature.first + 1U];
  if (right.type.precision == Precision::fp32) return ProductFault::fp32;
  const bool is_off = std::fmod(right.size(-1), 8) != 0 || std::fmod(right.size(-2), 8) != 0;
  return signature.operation == Operation::matmul && right.type.precision == Precision::fp16 && is_off
             ? ProductFault::off_grid
             : ProductFault::none;
}

/// For each piece of `trace.work()`.
std::vector<ProductFault> faults_of_work(const Examination& exam) {
  const Trace& trace = exam.trace;
  Column<ProductFault, TypeId> of_type(trace.events().dictionary.types().size(), ProductFault::unknown);
  const auto fault_of = [&](const Work& work) {
    if (work.kind != Kind::compute || !exam.scope.has(work)) return ProductFault::none;
    if (trace.meaning(work.event).role == Role::fp32_matmul) return ProductFault::fp32;
    if (exam.modelled(work.owner) == kNone<CallId>) return ProductFault::none;
    const EventId op = trace.calls()[exam.modelled(work.owner)].event;
    ProductFault& fault = of_type[trace.events().type[op]];
    return fault = fault == ProductFault::unknown ? fault_of_operator(trace, op) : fault;
  };
  std::vector<ProductFault> faults(trace.work().size());
  std::ranges::transform(trace.work(), faults.begin(), fault_of);
  return faults;
}

}  // namespace

Suspicions suspect_products(const Examination& exam) {
  const Trace& trace = exam.trace;
  const std::vector<ProductFault> faults = faults_of_work(exam);
  Suspects in_fp32;
  Suspects off_grid;
  for (const std::size_t at : trace.work().ids()) {
    if (faults[at] == ProductFault::none) continue;
    const Work& work = trace.work()[at];
    (faults[at] == ProductFault::fp32 ? in_fp32 : off_grid)
        .add(work.owner, trace.events().duration[work.event]);
  }
  const auto halved = [&](ProductFault fault) -> Scenario {
    return {.work = [&trace, faults, fault](const Work& work) {
      return faults[index_of(&work - trace.work().begin())] == fault ? 0.5 : 1;
    }};
  };
  Suspicions found;
  if (exam.is_worth(in_fp32.time / 2)) {
    found.push_back(
        {"fp32_matmuls", halved(ProductFault::fp32), in_fp32.example,
         fmt::format("Matrix products and convolutions run in fp32: {}.", in_fp32.amount("kernel")),
         "Use torch.autocast with bfloat16 or float16, so that they run on the matrix cores at their "
         "full rate."});
  }
  if (exam.is_worth(off_grid.time / 2)) {
    const std::string_view shapes = trace.layout(trace.calls()[exam.modelled(off_grid.example)].event).shapes;
    found.push_back(
        {"unaligned_shapes", halved(ProductFault::off_grid), off_grid.example,
         fmt::format("Matrices are off the matrix cores' grid: {}, the longest for the shapes {}.",
                     off_grid.amount("kernel"), shortened(shapes)),
         "Pad the vocabulary, hidden and head sizes to multiples of 8, or better of 64."});
  }
  return found;
}

}  // namespace opscope
