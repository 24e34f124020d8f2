#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/engine/scope.h"

namespace opscope {

/// An allocation or a release.
struct MemoryChange {
  Nanos time;
  EventId event;
  std::int64_t bytes;
  /// Allocated, after it.
  std::int64_t level = 0;
  std::optional<std::int64_t> reserved = {};
};

/// In order of time, by device; the host is -1.
std::map<std::int64_t, std::vector<MemoryChange>> memory_changes(const Scope& scope);

struct Depth {
  Nanos time;
  std::int64_t level;
};

/// By device and stream. Work is in its stream's queue from the start of its launch to its own start.
std::map<std::pair<std::int64_t, std::int64_t>, std::vector<Depth>> queue_depths(const Scope& scope);

}  // namespace opscope
