#pragma once

#include <memory>
#include <vector>

#include "record/switchboard.h"
#include "record/thread_buffer.h"

namespace opscope::record {

/// Makes the calling thread's buffer, the first time.
Appender* find_buffer(unsigned slot) noexcept;

inline constinit Switchboard switchboard{{}, {}, find_buffer};

/// A session's hold on a slot. A forked child starts with all slots free and silent.
class Slot {
 public:
  explicit Slot(std::size_t most_buffered_bytes);
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  ~Slot() { close(); }

  unsigned index() const { return index_; }
  ChunkPool& pool() const { return *pool_; }
  void want(unsigned what) const;
  /// The buffers of the threads that have begun to record since the last call.
  std::vector<std::shared_ptr<ThreadBuffer>> take_new_buffers();
  /// Ends recording and frees the slot. Buffers can still be taken and read.
  void close();

 private:
  friend Appender* find_buffer(unsigned slot) noexcept;

  unsigned index_ = 0;
  std::shared_ptr<ChunkPool> pool_;
  std::vector<std::shared_ptr<ThreadBuffer>> new_buffers_;
};

}  // namespace opscope::record
