#include "record/thread_buffer.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <new>

namespace opscope::record {
namespace {

/// A busy thread will fill all of it, and one call is cheaper than a fault for each page.
Chunk* map_chunk(bool is_busy) {
  void* pages = ::mmap(nullptr, sizeof(Chunk), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | (is_busy ? MAP_POPULATE : 0), -1, 0);
  return pages == MAP_FAILED ? nullptr : new (pages) Chunk;
}

}  // namespace

void UnmapChunk::operator()(Chunk* chunk) const { ::munmap(chunk, sizeof(Chunk)); }

bool ChunkPool::wait_until_filled(std::size_t chunks, std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  wakes_at_ = chunks;
  const bool has_come =
      filled_enough_.wait_for(lock, timeout, [&] { return is_woken_ || filled_ >= chunks; });
  is_woken_ = false;
  return has_come;
}

void ChunkPool::wait(std::chrono::milliseconds timeout) {
  // Few enough that the chunks in use stay in cache.
  constexpr std::size_t kWorthWaking = 2;
  // Waking the collector costs a thread microseconds, so while chunks fill quickly it keeps its own time.
  constexpr std::chrono::milliseconds kBusyTick{4};
  wait_until_filled(is_busy_ ? kNever : kWorthWaking, is_busy_ ? kBusyTick : timeout);
  const std::scoped_lock lock(mutex_);
  is_busy_ = std::exchange(filled_, 0) > 0;
}

void ChunkPool::wake() {
  const std::scoped_lock lock(mutex_);
  is_woken_ = true;
  filled_enough_.notify_one();
}

Chunk* ChunkPool::take(bool is_first) {
  const std::scoped_lock lock(mutex_);
  if (++filled_ == wakes_at_) filled_enough_.notify_one();
  if (lent_ >= most_chunks_ && !is_first) return nullptr;
  // Each thread always holds one, which must not count against the others.
  most_chunks_ += is_first ? 1 : 0;
  Chunk* chunk = nullptr;
  if (unused_.empty()) {
    chunk = map_chunk(!is_first);
    if (chunk == nullptr && is_first) throw std::bad_alloc();
  } else {
    chunk = unused_.back().release();
    unused_.pop_back();
  }
  lent_ += chunk != nullptr ? 1 : 0;
  return chunk;
}

void ChunkPool::give_back(Chunk* chunk) {
  chunk->published.store(0, std::memory_order_relaxed);
  chunk->next.store(nullptr, std::memory_order_relaxed);
  const std::scoped_lock lock(mutex_);
  unused_.emplace_back(chunk);
  --lent_;
}

Chunks ChunkPool::take_unused() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(unused_, {});
}

ThreadIdentity ThreadIdentity::current() {
  std::array<char, 16> name{};
  ::pthread_getname_np(::pthread_self(), name.data(), name.size());
  return {::gettid(), ::pthread_self(), name.data(), ticks()};
}

ThreadBuffer::ThreadBuffer(std::shared_ptr<ChunkPool> pool, ThreadIdentity thread)
    : reading_(pool->take(true)), pool_(std::move(pool)), thread_(std::move(thread)) {
  write_to(*reading_);
}

ThreadBuffer::~ThreadBuffer() {
  while (reading_ != nullptr) UnmapChunk()(std::exchange(reading_, reading_->next.load()));
}

bool ThreadBuffer::find_room(std::size_t words) {
  // A gap takes a word.
  const bool fits = words < Chunk::kWords;
  Chunk* fresh = fits ? pool_->take() : nullptr;
  if (fresh == nullptr) {
    dropped_.fetch_add(1, std::memory_order_relaxed);
    // Nothing more goes into this chunk, so that the gap is in one piece.
    if (fits) close_chunk();
    has_gap_ = has_gap_ || fits;
    return false;
  }
  writing().next.store(fresh, std::memory_order_release);
  write_to(*fresh);
  if (std::exchange(has_gap_, false)) append(RecordType::gap, 0, 0);
  return true;
}

Appender::Hint ThreadBuffer::look_up(const char* name) {
  constexpr std::size_t kLongestName = 60'000;
  constexpr std::size_t kMostBytes = 1U << 20;
  // With its NUL, so that a hint can be compared as a C string.
  std::string_view text(name, std::strlen(name) + 1);
  std::string cut;
  if (text.size() > kLongestName) text = cut.append(text, 0, kLongestName).append("...").append(1, '\0');

  TextId id = names_.find(text);
  if (id == kNone<TextId>) {
    // A program may make up a new name for every step, for days.
    if (names_.bytes() > kMostBytes) {
      if (!append_text(RecordType::forget_names, {})) return {nullptr, kNoName};
      names_ = {};
      forget_hints();
    }
    if (!append_text(RecordType::name, text.substr(0, text.size() - 1))) return {nullptr, kNoName};
    id = names_.intern(text);
  }
  return {names_[id].data(), static_cast<std::uint32_t>(id)};
}

}  // namespace opscope::record
