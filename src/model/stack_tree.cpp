#include "model/stack_tree.h"

#include "model/interned_once.h"
#include "model/nesting.h"

namespace opscope {

namespace {

std::string_view without_instance(const Trace& trace, EventId event) {
  const std::string_view name = trace.grouped_name(event);
  if (trace.meaning(event).kind != Kind::python) return name;
  return name.substr(0, trace.meaning(event).role == Role::module ? name.rfind('_') : name.rfind(" at 0x"));
}

}  // namespace

StackTree::StackTree(const Trace& trace, std::span<const Work> work,
                     const std::function<bool(EventId)>& counts, StringPool<TextId>& names, bool by_class)
    : nodes_(1, Node{}) {
  const Events& events = trace.events();
  InternedOnce<LabelId> name_of(names, events.dictionary.labels.size());
  const auto place = [&](std::uint32_t parent, EventId event) {
    const TextId name = name_of(events.type_of(event).label, [&] {
      return by_class ? without_instance(trace, event) : trace.grouped_name(event);
    });
    return child(parent, name, trace.meaning(event).kind);
  };

  const Calls calls = nest_with_python(trace);
  Column<std::uint32_t, EventId> node_of(events.size(), kRoot);
  for (const Call& call : calls) {
    const bool is_top = call.parent == kNone<CallId>;
    const std::uint32_t parent = is_top ? kRoot : node_of[calls[call.parent].event];
    const std::uint32_t node = node_of[call.event] = call.folded ? parent : place(parent, call.event);
    if (!is_top && counts(calls[call.parent].event)) nodes_[parent].self_cpu -= events.duration[call.event];
    if (!counts(call.event)) continue;
    nodes_[node].calls += call.folded ? 0 : 1;
    nodes_[node].self_cpu += call.detached ? 0 : events.duration[call.event];
  }
  for (const Work& piece : work) {
    const std::uint32_t from = piece.origin() == kNone<CallId>
                                   ? child(kRoot, names.intern(kUnattributed), Kind::unknown)
                                   : node_of[trace.calls()[piece.origin()].event];
    Node& node = nodes_[place(from, piece.event)];
    ++node.calls;
    node.self_device += events.duration[piece.event];
  }
  // Children that overlap each other can add up to more than their parent.
  for (Node& node : nodes_) node.self_cpu = std::max<Nanos>(node.self_cpu, 0);
}

std::uint32_t StackTree::child(std::uint32_t parent, TextId name, Kind kind) {
  const std::uint32_t node = 1 + children_.find(absl::HashOf(parent, name), [&](std::uint32_t known) {
    return nodes_[known + 1].parent == parent && nodes_[known + 1].name == name;
  });
  if (node == nodes_.size()) nodes_.push_back({parent, name, kind});
  return node;
}

}  // namespace opscope
