#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/strings/string_view.h>

#include <string_view>
#include <vector>

#include "model/column.h"
#include "model/hash_index.h"

namespace opscope {

/// Holds copies of strings at addresses that never change.
class StringArena {
 public:
  std::string_view copy(std::string_view text) {
    constexpr std::size_t kBlockBytes = 16384;
    if (blocks_.empty() || text.size() > room_) {
      room_ = std::max(text.size(), kBlockBytes);
      blocks_.emplace_back().reserve(room_);
    }
    room_ -= text.size();
    const char* at = blocks_.back().end();
    blocks_.back().append(text);
    return {at, text.size()};
  }

 private:
  std::vector<Bytes> blocks_;
  std::size_t room_ = 0;
};

/// Debian's Abseil has its own string_view, and hashes the standard one slowly.
struct TextHash {
  std::size_t operator()(std::string_view text) const {
    return absl::Hash<absl::string_view>()({text.data(), text.size()});
  }
};

/// Gives each distinct string one dense id.
template <class Id>
class StringPool {
 public:
  Id intern(std::string_view text) {
    const std::size_t hash = TextHash()(text);
    if (const Id known = find(text, hash); known != kNone<Id>) return known;
    const Id id = texts_.push_back(arena_.copy(text));
    bytes_ += text.size();
    index_.add(hash, static_cast<std::uint32_t>(id));
    return id;
  }

  /// `kNone` for a string that is not here.
  Id find(std::string_view text) const { return find(text, TextHash()(text)); }

  /// The bytes of all strings.
  std::size_t bytes() const { return bytes_; }
  std::string_view operator[](Id id) const { return texts_[id]; }
  std::size_t size() const { return texts_.size(); }
  IdRange<Id> ids() const { return texts_.ids(); }

 private:
  Id find(std::string_view text, std::size_t hash) const {
    const auto known =
        index_.known(hash, [&](std::uint32_t id) { return texts_[static_cast<Id>(id)] == text; });
    return known ? static_cast<Id>(*known) : kNone<Id>;
  }

  StringArena arena_;
  std::size_t bytes_ = 0;
  Column<std::string_view, Id> texts_;
  HashIndex index_;
};

}  // namespace opscope
