#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "model/ids.h"

namespace opscope::json {

constexpr bool is_space(char byte) { return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t'; }
constexpr bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
/// It needs an escape, or is part of a longer character.
constexpr auto kIsSpecialInString = [](unsigned char byte) {
  return byte < ' ' || byte > '\x7f' || byte == '"' || byte == '\\';
};

constexpr std::size_t skip_space(std::string_view text, std::size_t at) {
  while (at < text.size() && is_space(text[at])) ++at;
  return at;
}

constexpr std::string_view trim_end(std::string_view text) {
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// A token without its quotes, if it has any.
constexpr std::string_view unquoted(std::string_view token) {
  return token.size() >= 2 && token.front() == '"' ? token.substr(1, token.size() - 2) : token;
}

/// Eight bytes at once, each less '0'. Timestamps have sixteen digits.
class EightDigits {
 public:
  explicit EightDigits(const char* text) {
    static_assert(std::endian::native == std::endian::little);
    std::memcpy(&word_, text, sizeof word_);
    word_ ^= '0' * kEachByte;
  }

  /// How many of the first bytes are digits.
  std::size_t count() const {
    return index_of(std::countr_zero((word_ | (word_ + 6 * kEachByte)) & 0xf0 * kEachByte) / 8);
  }
  /// The value of the first one to eight.
  std::int64_t value(std::size_t digits) const {
    std::uint64_t word = word_ << (64 - 8 * digits);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    return static_cast<std::int64_t>((word * 10'000 + (word >> 32)) & 0xffffffff);
  }

 private:
  static constexpr std::uint64_t kEachByte = 0x0101010101010101;

  std::uint64_t word_ = 0;
};

/// Takes the digits that a text starts with. The value of more than 18 wraps.
[[gnu::always_inline]] inline std::int64_t take_digits(std::string_view& text) {
  constexpr std::array<std::int64_t, 9> kPowers{1,       10,        100,        1'000,      10'000,
                                                100'000, 1'000'000, 10'000'000, 100'000'000};
  std::int64_t value = 0;
  while (text.size() >= 8) {
    const EightDigits eight(text.data());
    const std::size_t count = eight.count();
    if (count > 0) value = value * kPowers[count] + eight.value(count);
    text.remove_prefix(count);
    if (count < 8) return value;
  }
  for (; !text.empty() && is_digit(text.front()); text.remove_prefix(1))
    value = value * 10 + (text.front() - '0');
  return value;
}

/// Takes an integer that prints back as the same text. Anything may follow it but a digit.
[[gnu::always_inline]] inline std::optional<std::int64_t> take_plain_integer(std::string_view& text) {
  constexpr std::size_t kSafeDigits = 18;
  const bool negative = text.starts_with('-');
  const std::string_view digits = text.substr(negative ? 1 : 0);
  text = digits;
  const std::int64_t value = take_digits(text);
  const std::size_t count = digits.size() - text.size();
  if (count == 0 || count > kSafeDigits || (digits[0] == '0' && (negative || count > 1))) return std::nullopt;
  return negative ? -value : value;
}

[[gnu::always_inline]] inline std::optional<std::int64_t> plain_integer(std::string_view token) {
  const auto integer = take_plain_integer(token);
  return token.empty() ? integer : std::nullopt;
}

/// Takes decimal microseconds that have no sign, exponent or quotes, which is how they are nearly always
/// written. Returns `kNoTime` for others.
[[gnu::always_inline]] inline Nanos take_microseconds(std::string_view& text) {
  constexpr std::int64_t kLargest = kEndOfTime / kMicrosecond - 1;
  const std::int64_t whole = text.starts_with('-') ? -1 : take_plain_integer(text).value_or(-1);
  if (whole < 0 || whole >= kLargest) return kNoTime;
  if (!text.starts_with('.')) return whole * kMicrosecond;
  const std::string_view decimals = text = text.substr(1);
  const std::int64_t fraction = take_digits(text);
  const std::size_t count = decimals.size() - text.size();
  if (count == 0) return kNoTime;
  constexpr std::array<std::int64_t, 4> kNanosOfLast{0, 100, 10, 1};
  if (count < kNanosOfLast.size()) return whole * kMicrosecond + fraction * kNanosOfLast[count];
  std::string_view nanos = decimals.substr(0, 3);
  return whole * kMicrosecond + take_digits(nanos) + (decimals[3] >= '5' ? 1 : 0);
}

/// An integer however it is spelled: `7`, `"7"` or `7.0`.
std::optional<std::int64_t> loose_integer(std::string_view token);

/// A number, `true`, `false` or `null`.
bool is_literal(std::string_view token);

/// Reads decimal microseconds exactly; a double would lose the nanoseconds of an epoch timestamp.
/// Returns `kNoTime` for anything else.
Nanos parse_microseconds(std::string_view token);
void append_microseconds(std::string& out, Nanos time);

/// The length of the valid escape that `text` starts with, or 0. A surrogate pair is one escape.
std::size_t escape_length(std::string_view text);
bool has_valid_escapes(std::string_view body);

struct TextRepairs {
  bool control_bytes = false;
  bool invalid_utf8 = false;
};

/// Appends any bytes as the inside of a JSON string. Bytes that are not UTF-8 become U+FFFD.
TextRepairs append_escaped(std::string& out, std::string_view text);
void append_quoted(std::string& out, std::string_view text);
std::string quoted(std::string_view text);
/// The text of a valid JSON string token.
std::string unescaped(std::string_view token);
std::string valid_utf8(std::string_view text);

}  // namespace opscope::json
