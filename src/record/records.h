#pragma once

// What a thread appends to its buffer: a header word, then the words that it announces.

#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdint>

namespace opscope::record {

using Ticks = std::uint64_t;

/// The cheapest steady counter, the same that PyTorch's profiler reads.
inline Ticks ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  return static_cast<Ticks>(std::chrono::steady_clock::now().time_since_epoch().count());
#endif
}

using Word = std::uint64_t;
/// Pairs a call's end with its begin.
using Token = std::uint32_t;

/// For a call that has an address while it runs. The lowest bit is free, and the highest is the markers'.
inline Token token_at(const void* address) {
  return std::bit_cast<std::uintptr_t>(address) >> 2U & 0x7fff'ffffU;
}

enum class RecordType : std::uint8_t {
  /// ticks, `token | forward thread << 32`, and for an autograd operator its sequence number.
  begin,
  /// ticks. The header's value is the token.
  end,
  /// ticks.
  mark,
  /// Text, which gets the next name id. The header's value is its length.
  name,
  /// Name ids start again.
  forget_names,
  /// The next call's inputs, as `torch/interface.h` lays them out. The header's value is their length.
  inputs,
  /// Text for the next call: a key, NUL and JSON. The header's value is its length.
  detail,
  /// ticks, address, bytes, total allocated, total reserved. The flags are the device type, the value its
  /// index.
  memory,
  /// ticks. The optimizer has made a step.
  step_done,
  /// A `device::Record`. The flags are its tracer's index, the value its name.
  device,
  /// Records were dropped before this one.
  gap,
};

/// Of a call.
namespace flag {
constexpr std::uint8_t kAnnotation = 1;
constexpr std::uint8_t kPython = 2;
constexpr std::uint8_t kBackward = 4;
constexpr std::uint8_t kDetached = 8;
/// Of an end: its begin may be on another thread.
constexpr std::uint8_t kMayCrossThreads = 16;
}  // namespace flag

struct Header {
  RecordType type;
  std::uint8_t flags;
  std::uint16_t words;
  /// A name id, or a length.
  std::uint32_t value;
};
static_assert(sizeof(Header) == sizeof(Word));

struct Chunk {
  static constexpr std::size_t kWords = 8184;

  /// How many words the reader may read.
  std::atomic<std::size_t> published{0};
  /// Set once the writer has moved on.
  std::atomic<Chunk*> next{nullptr};
  alignas(64) std::array<Word, kWords> words;
};

}  // namespace opscope::record
