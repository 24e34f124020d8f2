#include "record/device/tracer.h"

#include <pthread.h>

#include <chrono>
#include <cstdlib>

#include "model/error.h"
#include "record/quiet_thread.h"
#include "record/slots.h"

namespace opscope::record {
namespace {

std::atomic<bool> is_exiting{false};
std::atomic<int> calls_in_vendors{0};

/// Exit handlers run in reverse order, so this comes before those of the libraries loaded so far.
void leave_vendors_alone() {
  constexpr int kMostMilliseconds = 1000;
  is_exiting = true;
  for (int waited = 0; calls_in_vendors > 0 && waited < kMostMilliseconds; ++waited)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

template <class Call>
void Tracer::unless_exiting(const Call& call) {
  ++calls_in_vendors;
  const auto leave = [](std::atomic<int>* calls) { --*calls; };
  const std::unique_ptr<std::atomic<int>, decltype(leave)> leaving(&calls_in_vendors, leave);
  if (!is_exiting) call();
}

Tracer& Tracer::open(device::OpenSource open_source, const char* library) {
  static std::atomic<std::uint8_t> opened{0};
  std::unique_ptr<Tracer> tracer(new Tracer);
  try {
    tracer->source_ = open_source(tracer.get(), library);
  } catch (const std::runtime_error& error) {
    throw Error("{}", error.what());
  }
  tracer->index_ = opened++;
  // A child has none of the threads that were in a vendor's code.
  ::pthread_atfork(nullptr, nullptr, [] { calls_in_vendors = 0; });
  return *tracer.release();
}

void Tracer::join(unsigned slot, bool watches_graphs) {
  const std::scoped_lock lock(control_);
  const bool is_first = (listeners_ | graph_watchers_) == 0;
  (watches_graphs ? graph_watchers_ : listeners_) |= 1U << slot;
  if (!is_first) return;
  try {
    unless_exiting([this] { source_->start(); });
    poller_ = quiet_thread([this, round = round_] { poll(round); });
  } catch (const std::exception& error) {
    listeners_ = graph_watchers_ = 0;
    source_->stop();
    throw Error("{}", error.what());
  }
  // After the start, since that is when a vendor registers handlers of its own.
  if (round_ == 0) std::atexit(leave_vendors_alone);
}

void Tracer::leave(unsigned slot) {
  std::unique_lock lock(control_);
  const bool is_last = (listeners_ | graph_watchers_) == 1U << slot;
  flush_source(is_last);
  if (is_last) unless_exiting([this] { source_->stop(); });
  listeners_ &= ~(1U << slot);
  graph_watchers_ &= ~(1U << slot);
  if (!is_last) return;
  ++round_;
  std::thread poller = std::move(poller_);
  lock.unlock();
  stopped_.notify_all();
  poller.join();
}

void Tracer::flush() {
  const std::scoped_lock lock(control_);
  if (listeners_ != 0) flush_source(false);
}

void Tracer::flush_source(bool is_last) try {
  unless_exiting([&] { source_->flush(is_last); });
} catch (const std::exception& error) {
  add({.type = device::Type::fault}, error.what());
}

/// Vendors deliver only full buffers, and a journal or a flight recording must not wait for that. It has a
/// thread of its own, so that a device that hangs cannot hold up a dump.
void Tracer::poll(unsigned round) {
  constexpr std::chrono::milliseconds kPeriod{500};
  std::unique_lock lock(control_);
  while (!stopped_.wait_for(lock, kPeriod, [&] { return round_ != round; })) {
    if (listeners_ != 0) flush_source(false);
  }
}

std::uint64_t Tracer::now() {
  std::uint64_t time = 0;
  unless_exiting([&] { time = source_->now(); });
  return time;
}

void Tracer::add(const device::Record& record, const char* name) noexcept {
  const bool is_graph = record.type == device::Type::graph_node || record.type == device::Type::graph_copy;
  for (unsigned left = (is_graph ? graph_watchers_ : listeners_).load(std::memory_order_relaxed); left != 0;
       left &= left - 1) {
    Appender* buffer = switchboard.buffer_in(static_cast<unsigned>(std::countr_zero(left)));
    if (buffer == nullptr) continue;
    std::uint32_t id = Appender::kNoName;
    try {
      id = buffer->name_id(name);
    } catch (const std::bad_alloc&) {
      // The decoder counts a record without a name as dropped.
      id = Appender::kNoName;
    }
    buffer->append_whole(RecordType::device, index_, id, record);
  }
}

}  // namespace opscope::record
