#include "formats/stacks/writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>
#include <vector>

#include "formats/json/tokens.h"
#include "model/replace.h"
#include "model/stack_tree.h"
#include "model/text.h"

namespace opscope::stacks {
namespace {

StackTree tree_of(const Trace& trace, Weight weight, StringPool<TextId>& names) {
  return {trace, weight == Weight::device ? trace.work() : std::span<const Work>(),
          [](EventId) { return true; }, names};
}

/// Calls `visit(text, time)` for each stack that took time. The text joins its frames' spellings, outermost
/// first. A stack mostly begins like the one before it, so only the rest is spelled again.
template <class Visit>
void for_each_stack(const StackTree& tree, Weight weight, const std::vector<std::string>& spellings,
                    char separator, const Visit& visit) {
  const auto nodes = tree.nodes();
  std::string text;
  // The nodes that are in the text, with where each ends. A child's number is above its parent's.
  std::vector<std::pair<std::uint32_t, std::size_t>> spelled{{StackTree::kRoot, 0}};
  std::vector<std::uint32_t> missing;
  for (std::uint32_t node = 1; node < nodes.size(); ++node) {
    const Nanos time = weight == Weight::cpu ? nodes[node].self_cpu : nodes[node].self_device;
    if (time <= 0) continue;
    for (std::uint32_t at = node; at != spelled.back().first;) {
      if (at > spelled.back().first) {
        missing.push_back(std::exchange(at, nodes[at].parent));
      } else {
        spelled.pop_back();
      }
    }
    text.resize(spelled.back().second);
    for (; !missing.empty(); missing.pop_back()) {
      if (spelled.size() > 1) text += separator;
      text += spellings[index_of(nodes[missing.back()].name)];
      spelled.emplace_back(missing.back(), text.size());
    }
    visit(text, time);
  }
}

}  // namespace

void write_folded(const Trace& trace, Weight weight, Output& output) {
  StringPool<TextId> names;
  const StackTree tree = tree_of(trace, weight, names);
  std::vector<std::string> spellings;
  for (const TextId id : names.ids()) spellings.push_back(replaced(printable(names[id]), {{";", ","}}));
  std::string out;
  for_each_stack(tree, weight, spellings, ';', [&](std::string_view stack, Nanos time) {
    out.append(stack).append(fmt::format(" {}\n", time));
    output.drain(out);
  });
  output.write(out);
}

void write_speedscope(const Trace& trace, Weight weight, Output& output) {
  StringPool<TextId> names;
  const StackTree tree = tree_of(trace, weight, names);
  std::string out = R"({"$schema":"https://www.speedscope.app/file-format-schema.json",)"
                    R"("exporter":"opscope@)" OPSCOPE_VERSION R"(","shared":{"frames":[)";
  std::vector<std::string> numbers;
  for (const TextId id : names.ids()) {
    out += fmt::format(R"({}{{"name":{}}})", id == TextId{0} ? "" : ",\n", json::quoted(names[id]));
    numbers.push_back(std::to_string(index_of(id)));
  }
  out +=
      fmt::format(R"(]}},"profiles":[{{"type":"sampled","name":"{} time","unit":"nanoseconds","samples":[)",
                  weight == Weight::cpu ? "CPU" : "Device");
  std::vector<Nanos> weights;
  Nanos total = 0;
  for_each_stack(tree, weight, numbers, ',', [&](std::string_view stack, Nanos time) {
    out.append(weights.empty() ? "[" : ",\n[").append(stack).push_back(']');
    total += weights.emplace_back(time);
    output.drain(out);
  });
  out += fmt::format(R"(],"weights":[{}],"startValue":0,"endValue":{}}}]}})", fmt::join(weights, ","), total);
  output.write(out + '\n');
}

}  // namespace opscope::stacks
