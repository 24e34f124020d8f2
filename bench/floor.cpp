// The least that any profiler does: it asks PyTorch and Python for their callbacks, and reads the clock in
// each. Nothing is stored.

#include <ATen/record_function.h>
#include <Python.h>
#include <c10/core/Allocator.h>
#include <c10/util/ApproximateClock.h>

#include <memory>

namespace {

volatile c10::approx_time_t last_time = 0;
at::CallbackHandle callback = 0;

void read_clock() { last_time = c10::getApproximateTime(); }

struct Allocations final : c10::MemoryReportingInfoBase {
  bool memoryProfilingEnabled() const override { return true; }
  void reportMemoryUsage(void* /*address*/, std::int64_t /*bytes*/, std::size_t /*allocated*/,
                         std::size_t /*reserved*/, c10::Device /*device*/) override {
    read_clock();
  }
};
std::unique_ptr<c10::DebugInfoGuard> allocations;

int on_python_event(PyObject* /*unused*/, PyFrameObject* /*frame*/, int /*event*/, PyObject* /*function*/) {
  read_clock();
  return 0;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void start(bool shapes, bool memory, bool stacks) {
  const at::RecordFunctionCallback clocks(
      [](const at::RecordFunction&) -> std::unique_ptr<at::ObserverContext> {
        read_clock();
        return nullptr;
      },
      [](const at::RecordFunction&, at::ObserverContext*) { read_clock(); });
  callback = at::addThreadLocalCallback(at::RecordFunctionCallback(clocks).needsInputs(shapes));
  if (memory) {
    allocations = std::make_unique<c10::DebugInfoGuard>(c10::DebugInfoKind::PROFILER_STATE,
                                                        std::make_shared<Allocations>());
  }
  if (stacks) PyEval_SetProfile(on_python_event, nullptr);
}

extern "C" [[gnu::visibility("default")]] void stop() {
  PyEval_SetProfile(nullptr, nullptr);
  allocations.reset();
  at::removeCallback(callback);
}
