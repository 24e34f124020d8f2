#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <optional>

namespace opscope {

/// Numbers distinct keys from 0, where the caller keeps the keys. A map would hold a second copy of each, and
/// hash it again whenever it grows.
class HashIndex {
 public:
  /// The number for which `is_key(number)` holds. A new key gets the next one.
  template <class IsKey>
  std::uint32_t find(std::size_t hash, const IsKey& is_key) {
    const Probe<IsKey> probe{static_cast<std::uint32_t>(hash), &is_key};
    const auto next = static_cast<std::uint32_t>(slots_.size());
    return slots_.lazy_emplace(probe, [&](const auto& construct) { construct(Slot{probe.hash, next}); })
        ->number;
  }

  /// The two halves of `find`, for a caller that can fail to keep a key.
  template <class IsKey>
  std::optional<std::uint32_t> known(std::size_t hash, const IsKey& is_key) const {
    const auto slot = slots_.find(Probe<IsKey>{static_cast<std::uint32_t>(hash), &is_key});
    return slot == slots_.end() ? std::nullopt : std::optional(slot->number);
  }
  void add(std::size_t hash, std::uint32_t number) {
    slots_.insert({static_cast<std::uint32_t>(hash), number});
  }

 private:
  struct Slot {
    std::uint32_t hash;
    std::uint32_t number;
  };
  template <class IsKey>
  struct Probe {
    std::uint32_t hash;
    const IsKey* is_key;
  };
  struct Hash {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    std::size_t operator()(const auto& hashed) const { return absl::HashOf(hashed.hash); }
  };
  struct Equal {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    bool operator()(const Slot& a, const Slot& b) const { return a.number == b.number; }
    template <class IsKey>
    bool operator()(const Slot& slot, const Probe<IsKey>& probe) const {
      return slot.hash == probe.hash && (*probe.is_key)(slot.number);
    }
  };

  absl::flat_hash_set<Slot, Hash, Equal> slots_;
};

}  // namespace opscope
