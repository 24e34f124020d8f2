#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "model/events.h"

namespace opscope::chrome {

/// A number in an event's text that is not part of its type.
struct Hole {
  enum class Kind : std::uint8_t { integer, start, duration };

  Kind kind;
  std::string_view token;
};

/// The texts of events that have been parsed, with holes for their numbers. About 99 in 100 events of a long
/// trace fit an earlier one byte for byte, and comparing is several times quicker than parsing.
class EventPatterns {
 public:
  /// The holes are views into the text, in order.
  void learn(std::string_view event, std::span<const Hole> holes, TypeId type);
  /// If the text starts with an event that fits, adds it and returns its length. Otherwise returns 0.
  std::size_t read(std::string_view text, Events& out) const;
  std::size_t bytes() const { return texts_.size() + nodes_.size() * sizeof(Node); }

 private:
  enum class NodeId : std::uint32_t {};

  /// Of a radix tree. After its text comes the end of an event, a hole, or the text of a child.
  struct Node {
    std::uint32_t text_at;
    std::uint32_t text_size;
    char first_byte;
    Hole::Kind hole = {};
    NodeId after_hole = kNone<NodeId>;
    NodeId child = kNone<NodeId>;
    NodeId sibling = kNone<NodeId>;
    TypeId type = kNone<TypeId>;
  };

  std::string_view text_of(const Node& node) const { return {texts_.begin() + node.text_at, node.text_size}; }
  NodeId child_of(const Node& node, char first_byte) const;
  NodeId add_node(std::string_view text);
  void split(NodeId id, std::uint32_t kept);
  /// The node where a text ends that starts with this one's, made if need be.
  NodeId follow(NodeId id, std::string_view text);

  Column<Node, NodeId> nodes_;
  Bytes texts_;
};

}  // namespace opscope::chrome
