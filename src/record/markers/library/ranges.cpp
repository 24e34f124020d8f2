#include "record/markers/library/ranges.h"

#include <pthread.h>

#include <atomic>
#include <bit>
#include <mutex>
#include <string>
#include <unordered_map>

#include "record/markers/library/interface.h"

namespace opscope::markers {
namespace {

std::atomic<const OpscopeMarkerSink*> sink{nullptr};
thread_local constinit int depth = 0;

/// With the top bit, these tokens never meet an operator's.
std::uint32_t token_of(const void* owner, std::uint64_t id = 0) {
  return static_cast<std::uint32_t>(std::bit_cast<std::uintptr_t>(owner) ^ id * 0x9e3779b97f4a7c15) |
         1U << 31U;
}

const char* or_unnamed(const char* name) { return name == nullptr ? "(unnamed)" : name; }

}  // namespace

int push(const void* stack, const char* name) {
  if (const OpscopeMarkerSink* to = sink) to->begin(or_unnamed(name), token_of(stack), false);
  return depth++;
}

int pop(const void* stack) {
  if (const OpscopeMarkerSink* to = sink) to->end(token_of(stack), false);
  return depth > 0 ? --depth : -1;
}

void start(const void* api, std::uint64_t id, const char* name) {
  if (const OpscopeMarkerSink* to = sink) to->begin(or_unnamed(name), token_of(api, id + 1), true);
}

void stop(const void* api, std::uint64_t id) {
  if (const OpscopeMarkerSink* to = sink) to->end(token_of(api, id + 1), true);
}

void mark(const char* name) {
  if (const OpscopeMarkerSink* to = sink) to->mark(or_unnamed(name));
}

Named& named(std::string_view text) {
  static std::mutex mutex;
  // Never destroyed: a program may make ranges while it exits.
  static auto* const texts = [] {
    ::pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
    return new std::unordered_map<std::string, Named>;
  }();
  const std::scoped_lock lock(mutex);
  const auto [entry, added] = texts->try_emplace(std::string(text));
  if (added) entry->second.domain.name = entry->second.string.text = entry->first.c_str();
  return entry->second;
}

}  // namespace opscope::markers

extern "C" [[gnu::visibility("default")]] const OpscopeMarkers* opscope_connect_markers(
    const OpscopeMarkerSink* to) {
  using namespace opscope::markers;
  static constexpr OpscopeMarkers kMarkers{take_roctx, nvtx_push, nvtx_pop};
  sink = to;
  return &kMarkers;
}
