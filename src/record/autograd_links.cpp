#include "record/autograd_links.h"

#include <string>

namespace opscope::record {

void AutogradLinks::forward(const Place& place) {
  constexpr std::size_t kFewest = 256;
  constexpr std::size_t kMost = 1U << 18;
  constexpr Place kEmpty{0, -1, 0, 0};
  std::vector<Place>& ring = forwards_[place.forward_thread];
  const auto slot = [](std::vector<Place>& in, const Place& of) -> Place& {
    return in[index_of(of.sequence) & (in.size() - 1)];
  };
  if (ring.empty()) ring.assign(kFewest, kEmpty);
  const std::int64_t unclaimed = slot(ring, place).sequence;
  if (unclaimed >= 0 && unclaimed != place.sequence && ring.size() < kMost) {
    std::vector<Place> larger(2 * ring.size(), kEmpty);
    for (const Place& kept : ring) {
      if (kept.sequence >= 0) slot(larger, kept) = kept;
    }
    ring = std::move(larger);
  }
  // Of the operators that saw one number, the last made the autograd node.
  slot(ring, place) = place;
}

void AutogradLinks::draw(std::string_view process, Events& events) {
  constexpr std::string_view kName = "fwdbwd";
  ArgWriter args;
  for (const Place& backward : backwards_) {
    const auto ring = forwards_.find(backward.forward_thread);
    if (ring == forwards_.end()) continue;
    Place& forward = ring->second[index_of(backward.sequence) & (ring->second.size() - 1)];
    if (forward.sequence != backward.sequence) continue;
    args.clear();
    args.integer("id", ++arrows_, true);
    events.add({'s', kName, kName}, {process, std::to_string(forward.thread)}, forward.time, kNoTime, args);
    args.json("bp", "\"e\"", true);
    events.add({'f', kName, kName}, {process, std::to_string(backward.thread)}, backward.time, kNoTime, args);
    forward.sequence = -1;
  }
  backwards_.clear();
}

}  // namespace opscope::record
