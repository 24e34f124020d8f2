#pragma once

#include <functional>
#include <span>

#include "model/hash_index.h"
#include "model/trace.h"

namespace opscope {

/// Every distinct stack of Python frames, calls and device work, once.
class StackTree {
 public:
  static constexpr std::uint32_t kRoot = 0;

  /// A parent always comes before its children.
  struct Node {
    std::uint32_t parent = kRoot;
    TextId name{};
    Kind kind = Kind::unknown;
    std::int64_t calls = 0;
    Nanos self_cpu = 0;
    /// Only work has any.
    Nanos self_device = 0;
  };

  /// `counts` picks the host events whose calls and time are added up. `by_class` makes one frame of a
  /// module's instances, and of a method's objects. The nodes' names are put into `names`.
  StackTree(const Trace& trace, std::span<const Work> work, const std::function<bool(EventId)>& counts,
            StringPool<TextId>& names, bool by_class = false);

  std::span<const Node> nodes() const { return nodes_; }

 private:
  std::uint32_t child(std::uint32_t parent, TextId name, Kind kind);

  Column<Node> nodes_;
  /// Of the nodes after the root, by parent and name.
  HashIndex children_;
};

}  // namespace opscope
