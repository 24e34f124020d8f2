#pragma once

#include <string_view>

/// PyTorch's words for events. Readers of other formats and the recorder use them too, so that one set of
/// dialect tables serves all, and any trace exports as PyTorch's JSON.
namespace opscope::vocabulary {

// Categories.
constexpr std::string_view kOperator = "cpu_op";
constexpr std::string_view kAnnotation = "user_annotation";
constexpr std::string_view kDeviceAnnotation = "gpu_user_annotation";
constexpr std::string_view kPython = "python_function";
constexpr std::string_view kInstant = "cpu_instant_event";
constexpr std::string_view kRuntime = "cuda_runtime";
constexpr std::string_view kDriver = "cuda_driver";
constexpr std::string_view kKernel = "kernel";
constexpr std::string_view kCopy = "gpu_memcpy";

// Names.
constexpr std::string_view kStepPrefix = "ProfilerStep#";
constexpr std::string_view kMemory = "[memory]";
constexpr std::string_view kProcessName = "process_name";
constexpr std::string_view kProcessLabels = "process_labels";
constexpr std::string_view kThreadName = "thread_name";

// Arguments.
constexpr std::string_view kCorrelation = "correlation";
constexpr std::string_view kExternalId = "External id";
constexpr std::string_view kDevice = "device";
constexpr std::string_view kStream = "stream";
constexpr std::string_view kShapes = "Input Dims";
constexpr std::string_view kTypes = "Input type";
constexpr std::string_view kSequence = "Sequence number";
constexpr std::string_view kValues = "Concrete Inputs";
constexpr std::string_view kLaunchedKernel = "kernel";
constexpr std::string_view kWaitedRecord = "wait_on_cuda_event_record_corr_id";
constexpr std::string_view kCapturedOp = "captured op";
constexpr std::string_view kCapturedCall = "captured call";
constexpr std::string_view kCapturedShapes = "captured dims";
constexpr std::string_view kCapturedTypes = "captured types";
constexpr std::string_view kReplayedOp = "replayed op";
constexpr std::string_view kDetached = "Detached";
constexpr std::string_view kFlops = "Flops";
constexpr std::string_view kMemoryBytes = "Bytes";
constexpr std::string_view kMemoryDevice = "Device Id";
constexpr std::string_view kTotalAllocated = "Total Allocated";
constexpr std::string_view kTotalReserved = "Total Reserved";

// Of device work.
constexpr std::string_view kXpuRuntime = "xpu_runtime";
constexpr std::string_view kFill = "gpu_memset";
constexpr std::string_view kSyncMarker = "cuda_sync";
constexpr std::string_view kLaunchArrow = "ac2g";
constexpr std::string_view kSyclQueue = "sycl queue";
constexpr std::string_view kCopiedBytes = "bytes";
constexpr std::string_view kWaitedStream = "wait_on_stream";

// Metadata.
constexpr std::string_view kRecorderVersion = "opscopeVersion";
constexpr std::string_view kBaseTime = "baseTimeNanoseconds";
constexpr std::string_view kDeviceProperties = "deviceProperties";
constexpr std::string_view kDistributedInfo = "distributedInfo";

}  // namespace opscope::vocabulary
