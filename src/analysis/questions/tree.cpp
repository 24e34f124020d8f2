#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "analysis/engine/analysis.h"
#include "model/interned_once.h"
#include "model/short_name.h"
#include "model/stack_tree.h"

namespace opscope {
namespace {

Tables reduce_tree(const Scope& scope, const Options& /*options*/) {
  const Trace& trace = scope.trace;
  Column<bool, EventId> counts;
  for (const EventId id : trace.events().ids()) counts.push_back(scope.has(id));
  for (const CallId id : trace.calls().ids()) counts[trace.calls()[id].event] = scope.has(id);

  // A stack is known across ranks by a hash of its names.
  constexpr std::uint64_t kMixer = 0x9e3779b97f4a7c15;
  Table table("tree", {{"path", Unit::id},
                       {"parent_path", Unit::id},
                       {"name", Unit::symbol},
                       {"kind", Unit::text, "", Merge::first},
                       {"calls", Unit::count},
                       {"self_cpu_ns", Unit::nanoseconds},
                       {"self_device_ns", Unit::nanoseconds}});
  const StackTree tree(trace, scope.work(), [&](EventId id) { return counts[id]; }, table.own_texts(), true);
  InternedOnce<Kind> kinds(table.own_texts(), index_of(Kind::unknown) + 1);
  Column<std::uint64_t> paths(1, 0);
  for (const StackTree::Node& node : tree.nodes().subspan(1)) {
    const std::uint64_t parent = paths[node.parent];
    const std::uint64_t path =
        (std::rotl(parent, 23) * kMixer + std::hash<std::string_view>()(table.texts()[node.name])) | 1;
    paths.push_back(path);
    table.add(path, parent, node.name, kinds(node.kind, [&] { return kind_name(node.kind); }), node.calls,
              node.self_cpu, node.self_device);
  }
  return tables_of(std::move(table));
}

constexpr double kShownShare = 0.02;

/// A stack, with all that begin with it.
struct Branch {
  std::size_t parent = 0;
  std::int64_t calls = 0;
  Nanos cpu = 0;
  Nanos device = 0;
};

/// One for each row, and last the root.
Column<Branch> branches_of(const Table& stacks) {
  const Cells path = stacks["path"], parent_path = stacks["parent_path"], calls = stacks["calls"],
              cpu = stacks["self_cpu_ns"], device = stacks["self_device_ns"];
  absl::flat_hash_map<std::int64_t, std::size_t> row_of_parent;
  for (const std::size_t row : stacks.rows()) row_of_parent.try_emplace(parent_path[row], stacks.size());
  for (const std::size_t row : stacks.rows()) {
    if (const auto found = row_of_parent.find(path[row]); found != row_of_parent.end())
      found->second = std::min(found->second, row);
  }
  Column<Branch> branches(stacks.size() + 1, {});
  for (std::size_t row = stacks.size(); row-- > 0;) {
    Branch& branch = branches[row];
    Branch& parent = branches[branch.parent = row_of_parent.at(parent_path[row])];
    parent.calls += branch.calls += calls[row];
    parent.cpu += branch.cpu += cpu[row];
    parent.device += branch.device += device[row];
  }
  return branches;
}

/// A stack in the order of the answer.
struct TreeLine {
  std::size_t row;
  /// Its parent's line.
  std::optional<std::size_t> parent;
  std::size_t depth;
};

/// Depth first, over the stacks that were called. `order` has the lightest first.
std::vector<TreeLine> tree_lines(const Column<Branch>& branches, const std::vector<std::size_t>& order) {
  // Each stack's children stand together, from its start to the next stack's.
  std::vector<std::size_t> starts(branches.size() + 2);
  for (const std::size_t row : IdRange<std::size_t>(order.size()))
    starts[branches[row].parent + 2] += branches[row].calls > 0 ? 1 : 0;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::size_t> children(starts.back());
  for (const std::size_t row : order) {
    if (branches[row].calls > 0) children[starts[branches[row].parent + 1]++] = row;
  }

  std::vector<TreeLine> lines;
  lines.reserve(children.size());
  std::vector<TreeLine> due;
  const auto open = [&](std::size_t row, std::optional<std::size_t> line, std::size_t depth) {
    for (std::size_t at = starts[row]; at < starts[row + 1]; ++at) due.push_back({children[at], line, depth});
  };
  for (open(order.size(), std::nullopt, 0); !due.empty();) {
    const TreeLine& line = lines.emplace_back(due.back());
    due.pop_back();
    open(line.row, lines.size() - 1, line.depth + 1);
  }
  return lines;
}

/// Adds each line's indented `label`, and returns the lines that a person sees.
std::vector<std::size_t> label_lines(Table& stacks, const std::vector<TreeLine>& lines) {
  constexpr std::size_t kDeepestIndent = 24;
  constexpr std::size_t kNameWidth = 60;
  const Cells name = stacks["name"], kind = stacks["kind"], weight = stacks["weight"],
              share = stacks["share"];
  std::vector<std::size_t> shown;
  Column<std::size_t> indents_inside;
  stacks.derive({"label"}, [&](std::size_t at) {
    // A person is spared the frames that only pass their time on to one other.
    const bool only_passes_on = at + 1 < lines.size() && lines[at + 1].parent == at &&
                                kind.text(at) == kind_name(Kind::python) &&
                                share_of(weight[at + 1], weight[at]) > 1 - kShownShare;
    if (share.real(at) >= kShownShare && !only_passes_on) shown.push_back(at);
    const std::size_t indent = lines[at].parent ? indents_inside[*lines[at].parent] : 0;
    indents_inside.push_back(std::min(indent + (only_passes_on ? 0 : 1), kDeepestIndent));
    if (indent == 0 && name.text(at).size() <= kNameWidth) return static_cast<TextId>(name[at]);
    return stacks.intern(std::string(indent, ' ') + short_name(name.text(at), kNameWidth));
  });
  return shown;
}

Report finish_tree(const Parts& parts, const Options& options) {
  Table stacks = parts.total("tree");
  const Column<Branch> branches = branches_of(stacks);
  const Branch& root = branches[stacks.size()];
  const bool by_device = options.text("weight", root.device > 0 ? "device" : "cpu") == "device";
  const auto weight = [&](const Branch& branch) { return by_device ? branch.device : branch.cpu; };
  stacks.drop({"path", "parent_path"});
  stacks.derive({"cpu_total_ns", Unit::nanoseconds}, [&](std::size_t row) { return branches[row].cpu; });
  stacks.derive({"device_total_ns", Unit::nanoseconds},
                [&](std::size_t row) { return branches[row].device; });
  stacks.derive({"weight", Unit::nanoseconds}, [&](std::size_t row) { return weight(branches[row]); });
  stacks.derive({"share", Unit::share},
                [&](std::size_t row) { return share_of(weight(branches[row]), weight(root)); });

  const std::vector<TreeLine> lines =
      tree_lines(branches, stacks.order_by({"weight", "cpu_total_ns", "name"}));
  std::vector<std::size_t> rows(lines.size());
  std::ranges::transform(lines, rows.begin(), &TreeLine::row);
  stacks.keep(rows);
  stacks.derive({"id", Unit::id}, [](std::size_t at) { return at; });
  stacks.derive({"parent", Unit::id}, [&](std::size_t at) { return lines[at].parent; });
  stacks.derive({"depth", Unit::id}, [&](std::size_t at) { return lines[at].depth; });

  Table table(
      "tree",
      {{"id", Unit::id, "", Merge::first},
       {"parent", Unit::id, "", Merge::first},
       {"depth", Unit::id},
       {"name", Unit::symbol},
       {"kind"},
       {"label", Unit::text, "Call"},
       {"calls", Unit::count, "Calls"},
       {"cpu_total_ns", Unit::nanoseconds, "CPU total"},
       {"self_cpu_ns", Unit::nanoseconds, by_device ? "" : "Self CPU"},
       {"device_total_ns", Unit::nanoseconds, by_device ? "Device total" : ""},
       {"self_device_ns", Unit::nanoseconds},
       {"share", Unit::share, "Share"}},
      {.title = "Call tree: the branches with 2% or more", .row_limit = 60, .if_empty = kNoOperators});
  table.display.rows = label_lines(stacks, lines);
  table.append(stacks);
  return {tables_of(std::move(table))};
}

constexpr std::array kTreeOptions{
    Option{"weight", "cpu|device", "What orders the branches; device time if there is any"}};

}  // namespace

extern const Analysis kTree{.name = "tree",
                            .help = "The call tree, from Python frames down to kernels",
                            .options = kTreeOptions,
                            .reduce = reduce_tree,
                            .finish = finish_tree};

}  // namespace opscope
