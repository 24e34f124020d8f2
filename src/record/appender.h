#pragma once

// The hot path. The torch adapter compiles it too, so it uses only the standard library.

#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <string_view>

#include "record/records.h"

namespace opscope::record {

/// A thread's own end of its buffer. Appending takes no lock and allocates nothing, but for a new chunk every
/// 64 KiB and the first use of a name.
class Appender {
 public:
  static constexpr std::uint32_t kNoName = ~std::uint32_t{0};

  Appender() = default;
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;
  virtual ~Appender() = default;

  template <class... Values>
  [[gnu::always_inline]] void append(RecordType type, std::uint8_t flags, std::uint32_t value,
                                     Values... values) {
    append_with({type, flags, sizeof...(values), value},
                [&]([[maybe_unused]] Word* at) { ((*at++ = static_cast<Word>(values)), ...); });
  }
  template <class Plain>
  void append_whole(RecordType type, std::uint8_t flags, std::uint32_t value, const Plain& whole) {
    static_assert(sizeof whole % sizeof(Word) == 0);
    append_with({type, flags, sizeof whole / sizeof(Word), value},
                [&](Word* at) { std::memcpy(at, &whole, sizeof whole); });
  }
  /// Returns whether there was room.
  bool append_text(RecordType type, std::string_view text) {
    return append_with(header_of_text(type, text.size()),
                       [&](Word* at) { text.copy(reinterpret_cast<char*>(at), text.size()); });
  }
  /// `write(first)` puts up to `most` bytes in place and returns their end. It must append nothing itself.
  template <class Write>
  [[gnu::always_inline]] void append_written(RecordType type, std::size_t most, const Write& write) {
    if (!has_room(header_of_text(type, most))) return;
    char* first = reinterpret_cast<char*>(at_ + 1);
    publish(header_of_text(type, static_cast<std::size_t>(write(first) - first)));
  }

  /// `sequence` is negative outside autograd.
  [[gnu::always_inline]] void begin_call(std::uint8_t flags, std::uint32_t name, Token token,
                                         std::int64_t sequence = -1, Word forward_thread = 0) {
    if (sequence < 0) return append(RecordType::begin, flags, name, ticks(), token);
    append(RecordType::begin, flags, name, ticks(), token | forward_thread << 32U, sequence);
  }
  [[gnu::always_inline]] void end_call(std::uint8_t flags, Token token) {
    append(RecordType::end, flags, token, ticks());
  }

  /// PyTorch reuses and frees the memory of names, so an address only hints at the text, unless
  /// `is_permanent()` says that it will hold this name for good.
  template <class IsPermanent>
  std::uint32_t name_id(const char* name, const IsPermanent& is_permanent) {
    Hint& hint = hints_[place_of(name)];
    if (hint.text == name) [[likely]]
      return hint.id;
    return check_hint(name, hint, is_permanent);
  }
  std::uint32_t name_id(const char* name) {
    return name_id(name, [] { return false; });
  }
  /// For a name that is slow to find: `key` stands for `name()` as long as `epoch`, never 0, is the same.
  template <class Name>
  std::uint32_t name_id_by_key(const void* key, std::uint32_t epoch, const Name& name) {
    KeyedName& known = keyed_names_[place_of(key)];
    if (known.key == key && known.epoch == epoch) [[likely]]
      return known.id;
    return learn_key(known, key, epoch, name);
  }

 protected:
  struct Hint {
    const char* text = nullptr;
    std::uint32_t id = 0;
  };

  /// Moves on to a chunk with room for this many words. If there is none, it counts a dropped record.
  virtual bool find_room(std::size_t words) = 0;
  /// Gives a name its id, and a copy of its text that stays. The id may be `kNoName`.
  virtual Hint look_up(const char* name) = 0;

  Chunk& writing() const { return *writing_; }
  void write_to(Chunk& chunk) {
    writing_ = &chunk;
    at_ = chunk.words.data();
    limit_ = at_ + Chunk::kWords;
  }
  void close_chunk() { limit_ = at_; }
  void forget_hints() {
    hints_.fill({});
    keyed_names_.fill({});
  }

 private:
  static constexpr int kHintBits = 9;
  static constexpr std::size_t kPrefetchBytes = 256;

  struct KeyedName {
    const void* key = nullptr;
    std::uint32_t epoch = 0;
    std::uint32_t id = 0;
  };

  static std::size_t place_of(const void* address) {
    return (std::bit_cast<std::uintptr_t>(address) >> 4) * 0x9e3779b97f4a7c15 >> (64 - kHintBits);
  }
  /// A text that is too long claims more words than any chunk has.
  static Header header_of_text(RecordType type, std::size_t size) {
    const std::size_t words = size < sizeof(Chunk) ? (size + sizeof(Word) - 1) / sizeof(Word) : Chunk::kWords;
    return {type, 0, static_cast<std::uint16_t>(words), static_cast<std::uint32_t>(size)};
  }

  [[gnu::always_inline]] bool has_room(const Header& header) {
    const std::size_t words = 1U + header.words;
    if (words <= static_cast<std::size_t>(limit_ - at_)) [[likely]]
      return true;
    return find_room(words);
  }
  /// The record's other words are in place.
  [[gnu::always_inline]] void publish(const Header& header) {
    Word* at = at_;
    Chunk& chunk = *writing_;
    *at = std::bit_cast<Word>(header);
    at_ = at += 1U + header.words;
    // The collector's core had these lines last. Without this, the program's next lock waits for them.
    __builtin_prefetch(std::bit_cast<const void*>(std::bit_cast<std::uintptr_t>(at) + kPrefetchBytes), 1);
    chunk.published.store(static_cast<std::size_t>(at - chunk.words.data()), std::memory_order_release);
  }
  template <class Fill>
  [[gnu::always_inline]] bool append_with(const Header& header, const Fill& fill) {
    if (!has_room(header)) return false;
    fill(at_ + 1);
    publish(header);
    return true;
  }

  template <class IsPermanent>
  [[gnu::noinline]] std::uint32_t check_hint(const char* name, Hint& hint, IsPermanent is_permanent) {
    if (hint.text != nullptr && std::strcmp(hint.text, name) == 0) return hint.id;
    hint = look_up(name);
    if (hint.id != kNoName && is_permanent()) hint.text = name;
    return hint.id;
  }

  template <class Name>
  [[gnu::noinline, gnu::cold]] std::uint32_t learn_key(KeyedName& known, const void* key, std::uint32_t epoch,
                                                       Name name) {
    const std::uint32_t id = name_id(name());
    if (id != kNoName) known = {key, epoch, id};
    return id;
  }

  Word* at_ = nullptr;
  Word* limit_ = nullptr;
  Chunk* writing_ = nullptr;
  std::array<Hint, std::size_t{1} << kHintBits> hints_{};
  std::array<KeyedName, std::size_t{1} << kHintBits> keyed_names_{};
};

}  // namespace opscope::record
