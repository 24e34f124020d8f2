#pragma once

// Every vendor's spelling, as data. In a pattern, `*` stands for any text.

#include <array>
#include <string_view>

#include "formats/dialect/vocabulary.h"
#include "model/semantics.h"

namespace opscope::dialect {

struct PhaseKind {
  std::string_view phases;
  Kind kind;
};

/// Complete events (`X`) get their kind from their category.
constexpr auto kPhases = std::to_array<PhaseKind>({
    {"M", Kind::metadata},
    {"stf", Kind::flow},
    {"C", Kind::counter},
    {"iI", Kind::mark},
});

struct Category {
  std::string_view name;
  Kind kind;
  DeviceType device_type = DeviceType::unstated;
};

constexpr auto kCategories = std::to_array<Category>({
    {vocabulary::kOperator, Kind::op},
    {vocabulary::kAnnotation, Kind::annotation},
    {vocabulary::kPython, Kind::python},
    {vocabulary::kKernel, Kind::compute},
    {vocabulary::kCopy, Kind::copy},
    {vocabulary::kFill, Kind::fill},
    {vocabulary::kDeviceAnnotation, Kind::device_annotation},
    {"overhead", Kind::api},
    {"Trace", Kind::mark},
    // NVIDIA and AMD.
    {vocabulary::kRuntime, Kind::api, DeviceType::cuda},
    {vocabulary::kDriver, Kind::api, DeviceType::cuda},
    {vocabulary::kSyncMarker, Kind::sync_marker},
    {"cuda_event", Kind::sync_marker},
    {"cuda_profiler_range", Kind::counter_range},
    // 2021.
    {"Operator", Kind::op},
    {"Runtime", Kind::api, DeviceType::cuda},
    {"Kernel", Kind::compute},
    {"Memcpy", Kind::copy},
    {"Memset", Kind::fill},
    // Intel.
    {vocabulary::kXpuRuntime, Kind::api, DeviceType::xpu},
    {"xpu_driver", Kind::api, DeviceType::xpu},
    // Meta.
    {"mtia_runtime", Kind::api, DeviceType::mtia},
    {"mtia_ccp_events", Kind::compute, DeviceType::mtia},
    // Back ends outside PyTorch's tree.
    {"privateuse1_runtime", Kind::api, DeviceType::other},
    {"privateuse1_driver", Kind::api, DeviceType::other},
});

/// Where the name says more than the category. The first row that fits wins.
struct NameRule {
  Kind of_kind;
  std::string_view pattern;
  Kind kind;
  Role role = Role::none;
  /// Limits the row to one vendor's categories.
  DeviceType only_for = DeviceType::unstated;
};

constexpr auto kNames = std::to_array<NameRule>({
    {Kind::annotation, "ProfilerStep#*", Kind::annotation, Role::step},
    {Kind::op, "ProfilerStep#*", Kind::annotation, Role::step},
    {Kind::mark, vocabulary::kMemory, Kind::memory},
    // PyTorch leaves these out of its own tables.
    {Kind::op, "profiler::_record_function_*", Kind::mark},
    {Kind::op, "aten::is_leaf", Kind::mark},
    {Kind::op, "aten::output_nr", Kind::mark},
    {Kind::op, "aten::_version", Kind::mark},

    {Kind::compute, "*nccl*", Kind::comm},
    {Kind::compute, "*rccl*", Kind::comm},
    {Kind::compute, "*msccl*", Kind::comm},
    {Kind::compute, "*oneccl*", Kind::comm},
    {Kind::compute, "*xccl*", Kind::comm},
    {Kind::compute, "*cross_device_reduce*", Kind::comm, Role::custom_all_reduce},
    {Kind::compute, "*allreduce*", Kind::comm},
    {Kind::compute, "*_shot_all_reduce*", Kind::comm},
    {Kind::compute, "*multimem_all_*", Kind::comm},
    // ROCm reports blit copies and fills as kernels.
    {Kind::compute, "MEMORY_COPY_*", Kind::copy},
    {Kind::compute, "__amd_rocclr_copyBuffer*", Kind::copy},
    {Kind::compute, "__amd_rocclr_fillBuffer*", Kind::fill},

    {Kind::compute, "dma_request", Kind::copy, Role::none, DeviceType::mtia},
    {Kind::compute, "event_record", Kind::sync_marker, Role::none, DeviceType::mtia},
    {Kind::compute, "event_wait", Kind::sync_marker, Role::none, DeviceType::mtia},
    {Kind::api, "synchronize", Kind::sync_marker, Role::none, DeviceType::mtia},
});

/// For events that no row above fits. The first row that fits wins.
struct RoleRule {
  Kind of_kind;
  Role role;
  /// With `|` between them.
  std::string_view patterns;
};

constexpr auto kRoles = std::to_array<RoleRule>({
    // Rules for annotations hold for operators too, which is what they were before 2022.
    {Kind::annotation, Role::data_loader, "enumerate(DataLoader)#*|enumerate(DataPipe)#*"},
    {Kind::annotation, Role::optimizer, "Optimizer.step#*|Optimizer.zero_grad#*"},
    {Kind::annotation, Role::host_collective, "gloo:*|mpi:*|oneccl_bindings_for_pytorch::cpu::*"},
    {Kind::annotation, Role::collective,
     "nccl:*|rccl:*|xccl:*|oneccl_bindings_for_pytorch::*|record_param_comms"},
    {Kind::annotation, Role::compilation,
     "dynamo|entire_frame_compile|_compile.*compile_inner (dynamo_timed)"},
    {Kind::annotation, Role::first_compiled_region, "Torch-Compiled Region: */0"},
    {Kind::annotation, Role::recompiled_region, "Torch-Compiled Region: *"},
    // vLLM's batches, and the names that people give their own.
    {Kind::annotation, Role::decode, "execute_*context_0(*|decode"},
    {Kind::annotation, Role::prefill, "execute_*_generation_0(*|prefill"},
    {Kind::annotation, Role::mixed_batch, "execute_*context_*_generation_*"},
    {Kind::op, Role::backward,
     "autograd::engine::evaluate_function: "
     "*|*Backward|*Backward0|*Backward1|torch::autograd::AccumulateGrad"},
    {Kind::op, Role::scalar_read, "aten::item|aten::_local_scalar_dense"},
    {Kind::op, Role::unfused_update, "aten::addcdiv_|aten::_foreach_addcdiv_"},
    {Kind::python, Role::module, "nn.Module: *"},

    {Kind::api, Role::device_sync, "cudaDeviceSynchronize|cuCtxSynchronize|hipDeviceSynchronize"},
    {Kind::api, Role::stream_sync,
     "cudaStreamSynchronize*|cuStreamSynchronize*|hipStreamSynchronize*|urQueueFinish|piQueueFinish|"
     "synchronizeStream"},
    {Kind::api, Role::event_sync,
     "cudaEventSynchronize|cuEventSynchronize|hipEventSynchronize|urEventWait|piEventsWait|"
     "zeEventHostSynchronize"},
    {Kind::api, Role::allocation,
     "cudaMalloc|cudaHostAlloc|cudaMallocHost|cuMemCreate|hipMalloc|hipHostMalloc|urUSMDeviceAlloc|"
     "urUSMHostAlloc"},
    {Kind::api, Role::release, "cudaFree|cudaFreeHost|hipFree|hipHostFree|urUSMFree"},
    {Kind::api, Role::graph_launch, "*GraphLaunch*"},
    {Kind::api, Role::kernel_launch, "*LaunchKernel*|*LaunchCooperativeKernel*|*EnqueueKernelLaunch"},
    {Kind::api, Role::capture_begin, "*StreamBeginCapture*"},
    {Kind::api, Role::capture_end, "*StreamEndCapture*"},
    {Kind::sync_marker, Role::stream_wait, "Stream Wait Event"},

    {Kind::copy, Role::pageable_upload, "*(Pageable -> *"},
    {Kind::copy, Role::pageable_download, "* -> Pageable)"},
    {Kind::compute, Role::fp32_matmul, "*_ffma*|*_sgemm_*|*_scudnn_*|*implicit_convolve_sgemm*"},
    // The shapes of NVIDIA's and AMD's matrix instructions, and the libraries that are built on them.
    {Kind::compute, Role::matrix_core,
     "*h884*|*s884*|*h1688*|*s1688*|*c1688*|*i8816*|*16816*|*hmma*|*wmma*|*gmma*|*tensorop*|*xmma_gemm*|"
     "*xmma*implicit_gemm*|nvjet_*|*flash_fwd_kernel*|*flash_bwd_dq_dk_dv*|fmha_cutlass*|Cijk_*_MI*|*xdlops*|"
     "*_xdl_*|igemm_*_gtcx*"},
});

/// Where two keys of one event give the same field, the earlier row wins.
struct ArgKey {
  std::string_view key;
  Field field;
  DeviceType device_type = DeviceType::unstated;
};

constexpr auto kArgKeys = std::to_array<ArgKey>({
    {vocabulary::kCorrelation, Field::correlation},
    {vocabulary::kExternalId, Field::external_id},
    {"external id", Field::external_id},
    {vocabulary::kDevice, Field::device},
    {vocabulary::kMemoryDevice, Field::device},
    {vocabulary::kStream, Field::stream},
    {vocabulary::kSyclQueue, Field::stream, DeviceType::xpu},
    {vocabulary::kDetached, Field::detached},
    {vocabulary::kMemoryBytes, Field::bytes},
    {vocabulary::kFlops, Field::flops},
    {vocabulary::kReplayedOp, Field::replayed_op},
});

struct DetailKey {
  Detail detail;
  std::string_view key;
};

constexpr auto kDetailKeys = std::to_array<DetailKey>({
    {Detail::types, vocabulary::kTypes},
    {Detail::values, vocabulary::kValues},
    {Detail::stack, "Call stack"},
    {Detail::autograd_sequence, vocabulary::kSequence},
    {Detail::finished, "finished"},
    {Detail::address, "Addr"},
    {Detail::total_allocated, vocabulary::kTotalAllocated},
    {Detail::total_reserved, vocabulary::kTotalReserved},
    {Detail::copied_bytes, vocabulary::kCopiedBytes},
    {Detail::copied_bytes, "size"},
    {Detail::registers, "registers per thread"},
    {Detail::shared_memory, "shared memory"},
    {Detail::occupancy, "est. achieved occupancy %"},
    {Detail::blocks_per_unit, "blocks per SM"},
    {Detail::captured_op, vocabulary::kCapturedOp},
    {Detail::waited_stream, vocabulary::kWaitedStream},
    {Detail::waited_record, vocabulary::kWaitedRecord},
    {Detail::collective, "Collective name"},
    {Detail::elements_in, "In msg nelems"},
    {Detail::elements_out, "Out msg nelems"},
    {Detail::element_type, "dtype"},
    {Detail::group, "Process Group Name"},
    {Detail::group_size, "Group size"},
    {Detail::group_ranks, "Process Group Ranks"},
    {Detail::collective_number, "Seq"},
    {Detail::source_rank, "Src Rank"},
    {Detail::target_rank, "Dst Rank"},
});

constexpr auto kShapeKeys = std::to_array<std::string_view>({vocabulary::kShapes, "Input dims"});

}  // namespace opscope::dialect
