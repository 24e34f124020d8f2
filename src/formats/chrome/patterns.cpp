#include "formats/chrome/patterns.h"

#include <algorithm>

#include "formats/json/tokens.h"

namespace opscope::chrome {
namespace {

/// Takes the number that the text starts with, if the parser would make such a hole of it. An exponent is
/// left behind, where it fits no pattern.
bool fill_hole(Hole::Kind kind, std::string_view& text, Nanos& time, Bytes& integers) {
  std::string_view rest = text;
  if (kind == Hole::Kind::integer) {
    const auto integer = json::take_plain_integer(rest);
    if (!integer || rest.starts_with('.')) return false;
    append_integers(integers, {*integer});
  } else {
    const Nanos taken = json::take_microseconds(rest);
    if (taken == kNoTime) return false;
    time = taken;
  }
  text = rest;
  return true;
}

}  // namespace

EventPatterns::NodeId EventPatterns::child_of(const Node& node, char first_byte) const {
  NodeId id = node.child;
  while (id != kNone<NodeId> && nodes_[id].first_byte != first_byte) id = nodes_[id].sibling;
  return id;
}

EventPatterns::NodeId EventPatterns::add_node(std::string_view text) {
  const auto at = static_cast<std::uint32_t>(texts_.size());
  texts_.append(text);
  return nodes_.push_back({at, static_cast<std::uint32_t>(text.size()), text.front()});
}

void EventPatterns::split(NodeId id, std::uint32_t kept) {
  const Node whole = nodes_[id];
  Node rest = whole;
  rest.text_at += kept;
  rest.text_size -= kept;
  rest.first_byte = text_of(rest).front();
  rest.sibling = kNone<NodeId>;
  const NodeId child = nodes_.push_back(rest);
  nodes_[id] = {.text_at = whole.text_at,
                .text_size = kept,
                .first_byte = whole.first_byte,
                .child = child,
                .sibling = whole.sibling};
}

EventPatterns::NodeId EventPatterns::follow(NodeId id, std::string_view text) {
  while (true) {
    const auto shared =
        static_cast<std::uint32_t>(std::ranges::mismatch(text, text_of(nodes_[id])).in1 - text.begin());
    if (shared < nodes_[id].text_size) split(id, shared);
    text.remove_prefix(shared);
    if (text.empty()) return id;
    NodeId child = child_of(nodes_[id], text.front());
    if (child == kNone<NodeId>) {
      child = add_node(text);
      // What came first is likely to be the most common, and stays in front.
      NodeId* link = &nodes_[id].child;
      while (*link != kNone<NodeId>) link = &nodes_[*link].sibling;
      return *link = child;
    }
    id = child;
  }
}

void EventPatterns::learn(std::string_view event, std::span<const Hole> holes, TypeId type) {
  const auto text_before = [&](std::size_t hole) {
    return std::string_view(hole == 0 ? event.begin() : holes[hole - 1].token.end(),
                            hole == holes.size() ? event.end() : holes[hole].token.begin());
  };
  NodeId id = nodes_.empty() ? add_node(text_before(0)) : follow(NodeId{0}, text_before(0));
  for (std::size_t at = 0; at < holes.size(); ++at) {
    if (nodes_[id].after_hole == kNone<NodeId>) {
      const NodeId next = add_node(text_before(at + 1));
      nodes_[id].hole = holes[at].kind;
      nodes_[id].after_hole = next;
    }
    id = follow(nodes_[id].after_hole, text_before(at + 1));
  }
  nodes_[id].type = type;
}

[[gnu::flatten]] std::size_t EventPatterns::read(std::string_view text, Events& out) const {
  const std::size_t integers_before = out.integers.size();
  Nanos start = kNoTime;
  Nanos duration = kNoTime;
  std::string_view rest = text;
  for (NodeId id = nodes_.empty() ? kNone<NodeId> : NodeId{0}; id != kNone<NodeId>;) {
    const Node& node = nodes_[id];
    if (rest.size() <= node.text_size || !rest.starts_with(text_of(node))) break;
    rest.remove_prefix(node.text_size);
    if (node.type != kNone<TypeId>) {
      out.add(node.type, start, duration, {});
      return text.size() - rest.size();
    }
    const bool is_hole =
        node.after_hole != kNone<NodeId> &&
        fill_hole(node.hole, rest, node.hole == Hole::Kind::start ? start : duration, out.integers);
    id = is_hole ? node.after_hole : child_of(node, rest.front());
  }
  out.integers.truncate(integers_before);
  return 0;
}

}  // namespace opscope::chrome
