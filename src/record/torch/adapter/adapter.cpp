// Passes PyTorch's RecordFunction callbacks and allocation reports to the core. PyTorch's C++ ABI changes
// between releases, so this file ships as source and is compiled against the user's torch on first use.

#include <ATen/record_function.h>
#include <c10/core/Allocator.h>
#include <c10/core/ScalarTypeToTypeMeta.h>
#include <torch/csrc/profiler/orchestration/observer.h>
#include <torch/csrc/profiler/util.h>

#include <array>
#include <bit>
#include <string>
#include <utility>

#include "record/torch/interface.h"

namespace {

namespace profiler = torch::profiler::impl;
using namespace opscope::record;

OpscopeCore core{};

// Each of these writes an input and returns its end. They keep their place in a register, where a member
// would be stored and loaded for every byte.

constexpr std::size_t kLongestVarint = 10;
/// PyTorch's own limit.
constexpr std::size_t kLongestList = 30;

char* put(char* at, std::int64_t value) {
  auto bits = static_cast<std::uint64_t>(value) << 1U ^ static_cast<std::uint64_t>(value >> 63);
  for (; bits >= 0x80; bits >>= 7U) *at++ = static_cast<char>(bits | 0x80U);
  *at = static_cast<char>(bits);
  return at + 1;
}

char* put_tag(char* at, OpscopeInputTag tag, std::size_t count = 0) {
  return put(at, tag | static_cast<std::int64_t>(count) << 4);
}

char* put_tensor(char* at, const char* limit, const at::Tensor& tensor) {
  const c10::TensorImpl* impl = tensor.unsafeGetTensorImpl();
  // Asking such tensors for plain sizes throws.
  if (!tensor.defined() || impl->is_nested() || impl->has_symbolic_sizes_strides())
    return put_tag(at, kOpscopeOther);
  // A subclass, or a wrapper around one, may run Python and so operators to give its sizes or layout. These
  // are what it was made with.
  const bool is_subclass = impl->is_python_dispatch() || impl->key_set().has(c10::DispatchKey::Functionalize);
  const c10::IntArrayRef sizes = is_subclass ? impl->sizes_default() : impl->sizes();
  if (2 * sizes.size() * kLongestVarint > static_cast<std::size_t>(limit - at))
    return put_tag(at, kOpscopeOther);
  const bool is_strided = !impl->key_set().has_any(c10::sparse_ks | c10::sparse_csr_ks | c10::mkldnn_ks);
  at = put_tag(at, is_strided ? kOpscopeTensor : kOpscopeUnstridedTensor, sizes.size());
  at = put(at, static_cast<int>(impl->dtype().toScalarType()));
  for (const std::int64_t size : sizes) at = put(at, size);
  if (!is_strided) return at;
  for (const std::int64_t stride : is_subclass ? impl->strides_default() : impl->strides())
    at = put(at, stride);
  return at;
}

[[gnu::noinline]] char* put_other(char* at, const char* limit, const c10::IValue& value);

/// Stops at `limit`, less than three varints past it. A tensor that does not fit has no shape.
[[gnu::flatten]] char* put_inputs(char* at, const char* limit, c10::ArrayRef<c10::IValue> inputs) {
  for (const c10::IValue& value : inputs) {
    if (at >= limit) break;
    if (value.isTensor()) {
      at = put_tensor(at, limit, value.toTensor());
    } else if (value.isInt()) {
      at = put(put_tag(at, kOpscopeInteger), value.toInt());
    } else {
      at = put_other(at, limit, value);
    }
  }
  return at;
}

[[gnu::noinline]] char* put_other(char* at, const char* limit, const c10::IValue& value) {
  if (value.isDouble())
    return put(put_tag(at, kOpscopeDouble), std::bit_cast<std::int64_t>(value.toDouble()));
  if (value.isBool()) return put(put_tag(at, kOpscopeBoolean), value.toBool() ? 1 : 0);
  if (value.isScalar()) return put_tag(at, kOpscopeScalar);
  if (!value.isList()) return put_tag(at, kOpscopeOther);
  const c10::ArrayRef<c10::IValue> items = value.toListRef();
  const bool has_tensors = value.isTensorList();
  if (!has_tensors && !items.empty() && !items[0].isScalar()) return put_tag(at, kOpscopeOther);
  const OpscopeInputTag tag = has_tensors ? kOpscopeTensorList : kOpscopeScalarList;
  return items.size() > kLongestList ? put_tag(at, tag)
                                     : put_inputs(put_tag(at, tag, items.size()), limit, items);
}

[[gnu::always_inline]] inline bool is_aten(const char* name) {
  // Quicker than a call to strncmp.
  return name[0] == 'a' && name[1] == 't' && name[2] == 'e' && name[3] == 'n' && name[4] == ':' &&
         name[5] == ':';
}

/// The dispatcher's schemas for PyTorch's own operators are never removed.
bool has_permanent_name(const at::RecordFunction& call) {
  return is_aten(call.name()) && call.operator_name().has_value();
}

void add_keyword_inputs(unsigned slot, const at::RecordFunction& call) {
  for (const auto& [key, value] : call.kwinputs()) {
    if (value.isString()) core.add_detail(slot, key.c_str(), value.toStringRef().c_str(), false);
    if (value.isInt()) core.add_detail(slot, key.c_str(), std::to_string(value.toInt()).c_str(), true);
    if (value.isDouble()) core.add_detail(slot, key.c_str(), std::to_string(value.toDouble()).c_str(), true);
    if (value.isBool()) core.add_detail(slot, key.c_str(), value.toBool() ? "true" : "false", true);
  }
}

void add_flops(unsigned slot, const at::RecordFunction& call) {
  const auto sizes = profiler::saveExtraArgs(call);
  const std::uint64_t flops = sizes.empty() ? 0 : profiler::computeFlops(call.name(), sizes);
  if (flops > 0) core.add_detail(slot, "Flops", std::to_string(flops).c_str(), true);
}

void add_collective(unsigned slot, const at::RecordFunction& call) {
  for (const auto& [key, json] : profiler::saveNcclMeta(call))
    core.add_detail(slot, key.c_str(), json.c_str(), true);
}

[[gnu::cold]] void add_failure(unsigned slot, const std::exception& error) {
  core.add_detail(slot, "Inputs not recorded", error.what(), false);
}

[[gnu::flatten]] void add_inputs(Appender& buffer, unsigned slot, const at::RecordFunction& call) try {
  constexpr std::size_t kMostBytes = 8192;
  buffer.append_written(RecordType::inputs, kMostBytes, [&](char* first) {
    return put_inputs(first, first + kMostBytes - 3 * kLongestVarint, call.inputs());
  });
} catch (const std::exception& error) {
  add_failure(slot, error);
}

[[gnu::noinline]] void add_details(unsigned slot, unsigned options, const at::RecordFunction& call) try {
  if (call.isNcclMeta()) add_collective(slot, call);
  if (options == 0) return;
  // Only calls that bypass the dispatcher, such as compiled kernels, have keyword inputs.
  if (!is_aten(call.name())) return add_keyword_inputs(slot, call);
  if ((options & kOpscopeFlops) != 0) add_flops(slot, call);
} catch (const std::exception& error) {
  add_failure(slot, error);
}

std::uint8_t flags_of(const at::RecordFunction& call) {
  if (call.scope() == at::RecordScope::BACKWARD_FUNCTION) return flag::kBackward;
  if (call.scope() != at::RecordScope::USER_SCOPE) return 0;
  // Only annotations can be asynchronous, and asking costs a call into libtorch.
  return flag::kAnnotation | (call.isAsync() ? flag::kDetached : 0);
}

// These are inlined into the callbacks: a call from one library to another costs as much as the rest.

[[gnu::always_inline]] inline void begin(unsigned slot, unsigned options, const at::RecordFunction& call) {
  Appender* buffer = core.switchboard->buffer_wanting(slot, wants::kCalls);
  if (buffer == nullptr) return;
  const char* name = call.name();
  if (options != 0) add_inputs(*buffer, slot, call);
  if (call.isNcclMeta() || (options & kOpscopeFlops) != 0 || (options != 0 && !is_aten(name))) [[unlikely]] {
    add_details(slot, options, call);
    // PyTorch's helpers may have run Python, during which anything can happen.
    buffer = core.switchboard->buffer_in(slot);
    if (buffer == nullptr) return;
  }
  const std::uint32_t id = buffer->name_id(name, [&call] { return has_permanent_name(call); });
  const std::uint8_t flags = flags_of(call);
  buffer->begin_call(flags, id, token_at(&call), call.seqNr(),
                     flags == flag::kBackward ? call.forwardThreadId() : call.threadId());
}

[[gnu::always_inline]] inline void end(unsigned slot, const at::RecordFunction& call) {
  if (Appender* buffer = core.switchboard->buffer_in(slot))
    buffer->end_call(flag::kMayCrossThreads, token_at(&call));
}

// A callback carries no data of its own, so each slot has its own functions.
std::array<unsigned, kSlots> input_options{};

template <unsigned kSlot>
struct Callbacks {
  static std::unique_ptr<at::ObserverContext> on_begin(const at::RecordFunction& call) {
    begin(kSlot, call.needsInputs() ? input_options[kSlot] : 0, call);
    return nullptr;
  }
  static void on_end(const at::RecordFunction& call, at::ObserverContext* /*unused*/) { end(kSlot, call); }
};

template <unsigned... kEach>
at::RecordFunctionCallback callback_of(unsigned slot, std::integer_sequence<unsigned, kEach...> /*slots*/) {
  return std::array{at::RecordFunctionCallback(Callbacks<kEach>::on_begin, Callbacks<kEach>::on_end)...}.at(
      slot);
}

/// The thread's own callbacks. One stays here when its session is stopped from another thread.
thread_local std::array<at::CallbackHandle, kSlots> own_callbacks{};

/// One stays here in a forked child.
std::array<at::CallbackHandle, kSlots> global_callbacks{};

void detach(std::uint64_t handle) {
  for (auto* callbacks : {&own_callbacks, &global_callbacks}) {
    for (at::CallbackHandle& kept : *callbacks) {
      if (kept == handle) kept = 0;
    }
  }
  at::removeCallback(handle);
}

std::uint64_t attach(unsigned slot, unsigned options) {
  if (own_callbacks.at(slot) != 0) detach(own_callbacks.at(slot));
  if (global_callbacks.at(slot) != 0) detach(global_callbacks.at(slot));
  input_options.at(slot) = options & (kOpscopeShapes | kOpscopeFlops);
  const auto callback = callback_of(slot, std::make_integer_sequence<unsigned, kSlots>())
                            .needsInputs(input_options.at(slot) != 0);
  if ((options & kOpscopeAllThreads) != 0) return global_callbacks.at(slot) = at::addGlobalCallback(callback);
  // Like PyTorch's profiler's, this follows the thread's work into autograd's threads and forked tasks.
  return own_callbacks.at(slot) = at::addThreadLocalCallback(callback);
}

void (*push_marker)(const char*) = nullptr;
void (*pop_marker)() = nullptr;

std::uint64_t attach_markers(void (*push)(const char*), void (*pop)()) {
  push_marker = push;
  pop_marker = pop;
  // Marker APIs keep a stack per thread, which an asynchronous range would upset.
  return at::addGlobalCallback(at::RecordFunctionCallback(
      [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
        if (!call.isAsync()) push_marker(call.name());
        return nullptr;
      },
      [](const at::RecordFunction& call, at::ObserverContext*) {
        if (!call.isAsync()) pop_marker();
      }));
}

/// A profiler state with no profiler behind it.
class State final : public profiler::ProfilerStateBase {
 public:
  State(profiler::ProfilerState kind, bool shapes)
      : ProfilerStateBase(profiler::ProfilerConfig(kind, shapes)) {}

  bool memoryProfilingEnabled() const override { return core.switchboard->wanted(wants::kMemory) != 0; }
  profiler::ActiveProfilerType profilerType() override { return profiler::ActiveProfilerType::NONE; }
  [[gnu::flatten]] void reportMemoryUsage(void* address, std::int64_t bytes, std::size_t allocated,
                                          std::size_t reserved, c10::Device device) override {
    core.switchboard->for_each_buffer(wants::kMemory, [&](Appender& buffer) {
      buffer.append(RecordType::memory, static_cast<std::uint8_t>(device.type()),
                    static_cast<std::uint32_t>(device.index()), ticks(),
                    std::bit_cast<std::uintptr_t>(address), bytes, allocated, reserved);
    });
  }
  void reportOutOfMemory(std::int64_t /*bytes*/, std::size_t /*allocated*/, std::size_t /*reserved*/,
                         c10::Device /*device*/) override {}
};

template <class Base = profiler::ProfilerStateBase>
Base* global_state() {
  // PyTorch 2.14 renamed it.
  if constexpr (requires { Base::getGlobal(); }) {
    return Base::getGlobal().get();
  } else {
    return Base::get(true);
  }
}

void hold_state(bool shapes, bool memory) {
  // The process-wide state serves every thread, and costs allocations nothing.
  if (global_state() == nullptr) {
    profiler::ProfilerStateBase::push(
        std::make_shared<State>(profiler::ProfilerState::KINETO_ONDEMAND, shapes));
  }
  if (memory) {
    c10::ThreadLocalDebugInfo::_push(c10::DebugInfoKind::PROFILER_STATE,
                                     std::make_shared<State>(profiler::ProfilerState::Disabled, shapes));
  }
}

void release_state() {
  if (dynamic_cast<State*>(global_state()) != nullptr) profiler::ProfilerStateBase::pop(true);
  if (dynamic_cast<State*>(c10::ThreadLocalDebugInfo::get(c10::DebugInfoKind::PROFILER_STATE)) != nullptr) {
    c10::ThreadLocalDebugInfo::_pop(c10::DebugInfoKind::PROFILER_STATE);
  }
}

const char* dtype_name(int dtype) {
  thread_local std::string name;
  name = c10::scalarTypeToTypeMeta(static_cast<c10::ScalarType>(dtype)).name();
  return name.c_str();
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const OpscopeAdapter* opscope_connect(OpscopeCore to) {
  static constexpr OpscopeAdapter kAdapter{attach,     attach_markers, detach,
                                           hold_state, release_state,  dtype_name};
  core = to;
  return &kAdapter;
}
