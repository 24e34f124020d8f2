#pragma once

#include <cstdint>
#include <vector>

#include "model/events.h"
#include "model/hash_index.h"

namespace opscope {

/// Totals by key, over any number of traces. A key is worked out once per event type, not once per event.
template <class Key, class Totals>
class Grouping {
 public:
  struct Group {
    Key key;
    Totals totals;
  };

  Grouping() = default;
  explicit Grouping(const Events& events) { begin_trace(events); }

  /// Call this before the events of each trace.
  void begin_trace(const Events& events) {
    events_ = &events;
    group_of_type_ = {events.dictionary.types().size(), kUnknown};
  }

  /// The index of the event's group. `key_of` may depend only on the event's type.
  template <class KeyOf>
  std::uint32_t find(EventId id, const KeyOf& key_of) {
    std::uint32_t& group = group_of_type_[events_->type[id]];
    if (group == kUnknown) [[unlikely]] {
      group = find(key_of());
    }
    return group;
  }

  std::uint32_t find(const Key& key) {
    const std::uint32_t group =
        index_.find(absl::Hash<Key>()(key), [&](std::uint32_t known) { return groups[known].key == key; });
    if (group == groups.size()) groups.push_back({key, {}});
    return group;
  }

  Totals& operator[](std::uint32_t group) { return groups[group].totals; }

  std::vector<Group> groups;

 private:
  static constexpr std::uint32_t kUnknown = ~std::uint32_t{0};

  const Events* events_ = nullptr;
  Column<std::uint32_t, TypeId> group_of_type_;
  HashIndex index_;
};

}  // namespace opscope
