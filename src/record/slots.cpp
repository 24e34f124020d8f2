#include "record/slots.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>

#include "model/error.h"

namespace opscope::record {
namespace {

/// Guards the holders and their lists of new buffers. A thread takes it once per session.
std::mutex registry;
std::array<Slot*, kSlots> holders{};
std::uint64_t sessions_begun = 0;
/// From the last session. Fresh pages would add a quarter to the next one's cost. It is never destroyed,
/// since a session may end after the program's statics have.
Chunks& spare_chunks() {
  static auto* const chunks = new Chunks;
  return *chunks;
}

/// Different for every session; 0 while a slot has none.
std::array<std::atomic<std::uint64_t>, kSlots> sessions;

struct Attachment {
  std::uint64_t session;
  ThreadBuffer* buffer;
};
thread_local constinit std::array<Attachment, kSlots> attachments{};
thread_local constinit bool thread_has_ended = false;

/// Keeps a thread's buffers alive while it may write to them, whatever their sessions do.
struct OwnBuffers {
  std::array<std::shared_ptr<ThreadBuffer>, kSlots> buffers;

  ~OwnBuffers() {
    thread_has_ended = true;
    attachments = {};
    for (Switchboard::FirstThread& first : switchboard.first_threads) {
      // A later thread may get this one's address.
      void* self = __builtin_thread_pointer();
      first.thread.compare_exchange_strong(self, nullptr);
    }
    for (const auto& buffer : buffers) {
      if (buffer) buffer->retire();
    }
  }
};

void silence(unsigned slot) {
  switchboard.wanted_bits &= ~wants::of_slot(slot);
  sessions.at(slot) = 0;
  switchboard.first_threads.at(slot).thread = nullptr;
  holders.at(slot) = nullptr;
}

void handle_forks() {
  ::pthread_atfork([] { registry.lock(); }, [] { registry.unlock(); },
                   [] {
                     for (unsigned slot = 0; slot < kSlots; ++slot) silence(slot);
                     registry.unlock();
                   });
}

}  // namespace

Appender* find_buffer(unsigned slot) noexcept try {
  const std::uint64_t session = sessions[slot].load(std::memory_order_relaxed);
  if (session == 0) return nullptr;
  if (attachments[slot].session == session) return attachments[slot].buffer;
  if (thread_has_ended) return nullptr;
  thread_local OwnBuffers own;
  const std::scoped_lock lock(registry);
  Slot* holder = holders.at(slot);
  if (holder == nullptr) return nullptr;
  auto buffer = std::make_shared<ThreadBuffer>(holder->pool_, ThreadIdentity::current());
  holder->new_buffers_.push_back(buffer);
  attachments.at(slot) = {sessions.at(slot), buffer.get()};
  if (Switchboard::FirstThread& first = switchboard.first_threads.at(slot); first.thread == nullptr) {
    first.buffer = buffer.get();
    first.thread = __builtin_thread_pointer();
  }
  return (own.buffers.at(slot) = std::move(buffer)).get();
} catch (const std::exception&) {
  return nullptr;
}

Slot::Slot(std::size_t most_buffered_bytes) {
  static std::once_flag once;
  std::call_once(once, handle_forks);
  const std::scoped_lock lock(registry);
  auto* free = std::ranges::find(holders, nullptr);
  if (free == holders.end()) throw Error("{} recordings are running already, the limit", kSlots);
  pool_ = std::make_shared<ChunkPool>(most_buffered_bytes, std::exchange(spare_chunks(), {}));
  *free = this;
  index_ = static_cast<unsigned>(free - holders.begin());
  sessions.at(index_) = ++sessions_begun;
}

void Slot::want(unsigned what) const {
  const std::scoped_lock lock(registry);
  const unsigned own = wants::of_slot(index_);
  if (holders.at(index_) == this) switchboard.wanted_bits = (switchboard.wanted_bits & ~own) | (what & own);
}

std::vector<std::shared_ptr<ThreadBuffer>> Slot::take_new_buffers() {
  const std::scoped_lock lock(registry);
  return std::exchange(new_buffers_, {});
}

void Slot::close() {
  const std::scoped_lock lock(registry);
  if (holders.at(index_) != this) return;
  silence(index_);
  spare_chunks() = pool_->take_unused();
  spare_chunks().resize(std::min(spare_chunks().size(), kChunksInReserve));
}

}  // namespace opscope::record
