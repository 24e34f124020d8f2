#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "model/events.h"

namespace opscope::record {

/// Draws PyTorch's `fwdbwd` arrows, from each forward operator to its backward one.
class AutogradLinks {
 public:
  /// Where an operator began. Autograd numbers each thread's operators in sequence.
  struct Place {
    std::uint64_t forward_thread;
    std::int64_t sequence;
    std::int64_t thread;
    Nanos time;
  };

  void forward(const Place& place);
  void backward(const Place& place) { backwards_.push_back(place); }
  /// Call this once every thread's records up to now have been seen.
  void draw(std::string_view process, Events& events);

 private:
  /// Each thread's latest operators, by sequence number, in a ring whose size is a power of two. Those that
  /// no backward claims are overwritten.
  absl::flat_hash_map<std::uint64_t, std::vector<Place>> forwards_;
  std::vector<Place> backwards_;
  std::int64_t arrows_ = 0;
};

}  // namespace opscope::record
