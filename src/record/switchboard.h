#pragma once

// How a source finds the calling thread's buffers. The torch adapter compiles this too.

#include <array>
#include <atomic>
#include <bit>

#include "record/appender.h"

namespace opscope::record {

/// Each running session has a slot.
constexpr unsigned kSlots = 8;

/// What a session takes from the sources: a byte each, in which every slot has a bit.
namespace wants {
constexpr unsigned kCalls = 0xff;
constexpr unsigned kMemory = kCalls << 8U;
constexpr unsigned kPythonFrames = kCalls << 16U;
constexpr unsigned kModules = kCalls << 24U;

constexpr unsigned of_slot(unsigned slot) { return 0x01010101U << slot; }
}  // namespace wants

struct Switchboard {
  /// The first thread of a session, which is nearly always its busiest. In a library, finding a thread-local
  /// variable takes a call into the loader.
  struct FirstThread {
    /// Only the thread itself sets this, and after `buffer`.
    std::atomic<void*> thread;
    std::atomic<Appender*> buffer;
  };

  /// A paused session wants nothing, but its calls that have begun may still end.
  std::atomic<unsigned> wanted_bits;
  std::array<FirstThread, kSlots> first_threads;
  Appender* (*find_buffer)(unsigned slot);

  unsigned wanted(unsigned what) const { return wanted_bits.load(std::memory_order_relaxed) & what; }

  /// The calling thread's buffer, if the slot has a session.
  Appender* buffer_in(unsigned slot) const {
    Appender* buffer = first_threads[slot].buffer.load(std::memory_order_acquire);
    if (first_threads[slot].thread.load(std::memory_order_relaxed) == __builtin_thread_pointer()) [[likely]]
      return buffer;
    return find_buffer(slot);
  }

  Appender* buffer_wanting(unsigned slot, unsigned what) const {
    return wanted(what & wants::of_slot(slot)) != 0 ? buffer_in(slot) : nullptr;
  }

  template <class Write>
  [[gnu::always_inline]] void for_each_buffer(unsigned what, const Write& write) const {
    unsigned left = wanted(what);
    // There is nearly always one session, and a slot that is known at once saves waiting for three loads.
    if ((left & wants::of_slot(0)) != 0) [[likely]] {
      if (Appender* buffer = buffer_in(0)) write(*buffer);
      left &= ~wants::of_slot(0);
    }
    while (left != 0) {
      const unsigned slot = static_cast<unsigned>(std::countr_zero(left)) % kSlots;
      left &= ~wants::of_slot(slot);
      if (Appender* buffer = buffer_in(slot)) write(*buffer);
    }
  }
};

}  // namespace opscope::record
