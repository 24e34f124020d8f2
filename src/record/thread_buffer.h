#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "model/limits.h"
#include "model/string_pool.h"
#include "record/appender.h"

namespace opscope::record {

/// Chunks are mapped, since blocks this large on the program's heap slow its own allocations.
struct UnmapChunk {
  void operator()(Chunk* chunk) const;
};
using Chunks = std::vector<std::unique_ptr<Chunk, UnmapChunk>>;

/// What a recording in memory may fill before it is decoded, and what is kept for the next one.
constexpr std::size_t kChunksInReserve = 16 * limits::kMebibyte / sizeof(Chunk);

/// Lends chunks to one session's threads. Chunks come back once read, so a run touches little fresh memory.
class ChunkPool {
 public:
  ChunkPool(std::size_t most_bytes, Chunks unused)
      : unused_(std::move(unused)), most_chunks_(most_bytes / sizeof(Chunk)) {}

  /// Null when the reader has fallen too far behind, unless it is a thread's first.
  Chunk* take(bool is_first = false);
  void give_back(Chunk* chunk);
  Chunks take_unused();

  /// For the collector: returns when there is work, on `wake`, or after the timeout. Waking more
  /// often would hold up a program that uses every core.
  void wait(std::chrono::milliseconds timeout);
  /// Returns false after the timeout, and true once this many chunks have been taken, or on `wake`.
  bool wait_until_filled(std::size_t chunks, std::chrono::milliseconds timeout);
  void wake();

 private:
  static constexpr std::size_t kNever = ~std::size_t{0};

  std::mutex mutex_;
  Chunks unused_;
  std::condition_variable filled_enough_;
  std::size_t filled_ = 0;
  std::size_t wakes_at_ = kNever;
  bool is_busy_ = false;
  bool is_woken_ = false;
  std::size_t lent_ = 0;
  std::size_t most_chunks_;
};

struct ThreadIdentity {
  std::int64_t id;
  /// Some vendors report the low half of this in place of the id.
  std::uint64_t pthread;
  std::string name;
  /// When it began to record.
  Ticks since = 0;

  static ThreadIdentity current();
};

/// Records on their way from one thread to the collector.
class ThreadBuffer final : public Appender {
 public:
  ThreadBuffer(std::shared_ptr<ChunkPool> pool, ThreadIdentity thread);
  ThreadBuffer(const ThreadBuffer&) = delete;
  ThreadBuffer& operator=(const ThreadBuffer&) = delete;
  ~ThreadBuffer() override;

  /// The thread has ended.
  void retire() { retired_.store(true, std::memory_order_release); }

  // The collector's side.

  /// Calls `read(words)` for what has been published since the last time. It stops after a few chunks, and
  /// returns false, so that one busy thread cannot hold the collector.
  template <class Read>
  bool drain(const Read& read) {
    constexpr int kMostChunks = 16;
    for (int chunks = 0; chunks < kMostChunks; ++chunks) {
      Chunk* next = reading_->next.load(std::memory_order_acquire);
      const std::size_t published = reading_->published.load(std::memory_order_acquire);
      if (published > read_to_)
        read(std::span<const Word>(reading_->words).subspan(read_to_, published - read_to_));
      read_to_ = published;
      if (next == nullptr) return true;
      pool_->give_back(std::exchange(reading_, next));
      read_to_ = 0;
    }
    return false;
  }
  bool is_retired() const { return retired_.load(std::memory_order_acquire); }
  std::int64_t take_dropped() { return dropped_.exchange(0, std::memory_order_relaxed); }
  const ThreadIdentity& thread() const { return thread_; }

 private:
  bool find_room(std::size_t words) override;
  Hint look_up(const char* name) override;

  bool has_gap_ = false;
  StringPool<TextId> names_;

  alignas(64) Chunk* reading_;
  std::size_t read_to_ = 0;
  std::atomic<bool> retired_{false};
  std::atomic<std::int64_t> dropped_{0};
  std::shared_ptr<ChunkPool> pool_;
  ThreadIdentity thread_;
};

}  // namespace opscope::record
