#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/column.h"
#include "model/ids.h"

namespace opscope {

enum class Kind : std::uint8_t {
  // Host calls, outermost first.
  annotation,
  op,
  api,
  // Device work.
  compute,
  comm,
  copy,
  fill,
  // On a device, but not work.
  device_annotation,
  sync_marker,
  counter_range,
  // The rest.
  python,
  memory,
  flow,
  counter,
  mark,
  metadata,
  unknown,
};

constexpr bool is_call(Kind kind) { return kind <= Kind::api; }
constexpr bool is_work(Kind kind) { return kind >= Kind::compute && kind <= Kind::fill; }
constexpr bool is_on_device(Kind kind) { return kind >= Kind::compute && kind <= Kind::counter_range; }

constexpr std::string_view kind_name(Kind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"annotation", "operator", "runtime", "compute", "comm", "copy", "fill", "device_annotation",
       "sync_marker", "counter_range", "python", "memory", "flow", "counter", "mark", "metadata", "unknown"});
  return kNames.at(index_of(kind));
}

/// What an event does, where its kind does not say enough.
enum class Role : std::uint8_t {
  none,
  // Annotations and operators.
  step,
  prefill,
  decode,
  mixed_batch,
  data_loader,
  optimizer,
  backward,
  compilation,
  first_compiled_region,
  recompiled_region,
  scalar_read,
  /// The last of the many operators in which an optimizer like Adam updates a tensor, where it is not fused.
  unfused_update,
  /// A call that hands a collective to a device.
  collective,
  /// A collective that runs on the host, from its start to its end.
  host_collective,
  // Runtime calls.
  device_sync,
  stream_sync,
  event_sync,
  allocation,
  /// It frees memory, and first waits for the device.
  release,
  kernel_launch,
  graph_launch,
  capture_begin,
  capture_end,
  // On a device.
  matrix_core,
  fp32_matmul,
  pageable_upload,
  pageable_download,
  stream_wait,
  /// A framework's own kernel, whose name does not say which collective it is.
  custom_all_reduce,
  // Python frames.
  module,
};

constexpr bool is_batch(Role role) { return role >= Role::prefill && role <= Role::mixed_batch; }

/// What an operator computes. Each value has its own count of FLOPs and bytes.
enum class Operation : std::uint8_t {
  unknown,
  matmul,
  convolution,
  convolution_backward,
  attention,
  attention_backward,
  norm,
  norm_backward,
  elementwise,
  reduction,
  copy,
  fill,
  /// It moves an amount of data that its shapes do not tell.
  gather,
};

/// An operation, and where an operator keeps its operands.
struct Signature {
  Operation operation = Operation::unknown;
  /// The position of the left matrix, the query or the input.
  std::uint8_t first = 0;
  /// For attention, the position of `is_causal`.
  std::uint8_t causal = 0;
};

/// A device's dense peak rates, in TFLOPS and GB/s. 0 is not known.
struct Peaks {
  double fp64 = 0;
  double fp32 = 0;
  /// For fp32 operands on matrix cores, which is TF32 on NVIDIA's.
  double fp32_on_matrix_cores = 0;
  double fp16 = 0;
  double fp8 = 0;
  double bandwidth = 0;
};

/// PyTorch's device types. `cuda` covers ROCm, as it does in PyTorch.
enum class DeviceType : std::uint8_t { unstated, cuda, xpu, mtia, hpu, other };

constexpr std::string_view device_type_name(DeviceType type) {
  constexpr std::array<std::string_view, 6> kNames{"", "CUDA", "XPU", "MTIA", "HPU", "PRIVATEUSE1"};
  return kNames.at(index_of(type));
}

struct DeviceModel {
  std::string name;
  Peaks peaks = {};
  DeviceType type = DeviceType::cuda;
};

/// What a label means, whichever vendor wrote it.
struct Meaning {
  Kind kind = Kind::unknown;
  Role role = Role::none;
  DeviceType device_type = DeviceType::unstated;
  Signature signature = {};
  /// 1 + an index into `Semantics::synonyms`, for an operator that each back end names in its own way.
  std::uint8_t synonym = 0;
};

/// The integer arguments that the model itself needs.
enum class Field : std::uint8_t {
  correlation,
  external_id,
  device,
  stream,
  detached,
  bytes,
  flops,
  /// Joins work that a graph replayed to the operator that stands for its capture.
  replayed_op,
  count,
};

/// The arguments that only some analyses need.
enum class Detail : std::uint8_t {
  // Operators.
  types,
  values,
  stack,
  autograd_sequence,
  finished,
  // Allocations.
  address,
  total_allocated,
  total_reserved,
  // Work and launches.
  copied_bytes,
  registers,
  shared_memory,
  occupancy,
  blocks_per_unit,
  captured_op,
  // Sync markers.
  waited_stream,
  waited_record,
  // Collectives.
  collective,
  elements_in,
  elements_out,
  element_type,
  group,
  group_size,
  group_ranks,
  collective_number,
  source_rank,
  target_rank,
  count,
};

/// Where the events of one argument set keep a field.
struct FieldPlace {
  enum class Where : std::uint8_t { absent, slot, constant };
  Where where = Where::absent;
  /// The position among the event's integers, or the value itself.
  std::int64_t value = 0;
};

/// What an argument set means.
struct ArgLayout {
  std::array<FieldPlace, index_of(Field::count)> fields;
  /// Where each detail's JSON starts in the set; or for an integer, `~` its position; or 0.
  std::array<std::int32_t, index_of(Detail::count)> details{};
  /// JSON: one list of sizes per input.
  std::string_view shapes;
  DeviceType device_type = DeviceType::unstated;

  bool has(Field field) const { return fields[index_of(field)].where != FieldPlace::Where::absent; }
  bool has(Detail detail) const { return details[index_of(detail)] != 0; }
};

/// A dialect's reading of one trace. Past this point nothing knows a vendor's spelling.
struct Semantics {
  Column<Meaning, LabelId> labels;
  Column<ArgLayout, ArgSetId> arg_sets;
  std::vector<std::string> synonyms;
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
  /// The Unix time from which events count.
  Nanos base_time = 0;
  std::map<std::int64_t, DeviceModel> device_models;
};

}  // namespace opscope
