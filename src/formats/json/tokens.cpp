#include "formats/json/tokens.h"

#include <fmt/format.h>
#include <simdjson.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>

#include "model/units.h"

namespace opscope::json {
namespace {

struct Decimal {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  std::int64_t exponent = 0;
};

std::string_view take_digit_text(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

bool take(std::string_view& text, char byte) {
  const bool found = text.starts_with(byte);
  if (found) text.remove_prefix(1);
  return found;
}

std::optional<Decimal> parse_decimal(std::string_view text) {
  constexpr std::int64_t kHugeExponent = 1000;
  Decimal number;
  number.negative = take(text, '-');
  number.whole = take_digit_text(text);
  if (number.whole.empty() || (number.whole.size() > 1 && number.whole[0] == '0')) return std::nullopt;
  if (take(text, '.')) {
    number.fraction = take_digit_text(text);
    if (number.fraction.empty()) return std::nullopt;
  }
  if (take(text, 'e') || take(text, 'E')) {
    const bool negative = !take(text, '+') && take(text, '-');
    const std::string_view digits = take_digit_text(text);
    if (digits.empty()) return std::nullopt;
    number.exponent =
        std::min(parse_integer(digits).value_or(kHugeExponent), kHugeExponent) * (negative ? -1 : 1);
  }
  if (!text.empty()) return std::nullopt;
  return number;
}

/// The number times 10 to the `shift`, rounded to the nearest integer.
std::optional<std::int64_t> scaled(const Decimal& number, std::int64_t shift) {
  const auto digit = [&](std::int64_t at) {
    if (at < std::ssize(number.whole)) return number.whole[index_of(at)] - '0';
    at -= std::ssize(number.whole);
    return at < std::ssize(number.fraction) ? number.fraction[index_of(at)] - '0' : 0;
  };
  const std::int64_t kept = std::ssize(number.whole) + number.exponent + shift;
  std::int64_t value = 0;
  for (std::int64_t at = 0; at < kept; ++at) {
    if (value >= kEndOfTime / 10) return std::nullopt;
    value = value * 10 + digit(at);
  }
  if (kept >= 0 && digit(kept) >= 5) ++value;
  return number.negative ? -value : value;
}

std::optional<unsigned> code_unit(std::string_view text) {
  constexpr std::size_t kLength = 6;
  unsigned unit = 0;
  if (text.size() < kLength || !text.starts_with("\\u")) return std::nullopt;
  if (std::from_chars(text.data() + 2, text.data() + kLength, unit, 16).ptr != text.data() + kLength) {
    return std::nullopt;
  }
  return unit;
}

}  // namespace

std::optional<std::int64_t> loose_integer(std::string_view token) {
  token = unquoted(token);
  if (token.ends_with(".0")) token.remove_suffix(2);
  return parse_integer(token);
}

bool is_literal(std::string_view token) {
  // Most are plain integers, which are the quickest to tell.
  return plain_integer(token) || parse_decimal(token) || token == "true" || token == "false" ||
         token == "null";
}

Nanos parse_microseconds(std::string_view token) {
  std::string_view rest = token;
  if (const Nanos time = take_microseconds(rest); time != kNoTime && rest.empty()) return time;
  const auto number = parse_decimal(unquoted(token));
  return number ? scaled(*number, 3).value_or(kNoTime) : kNoTime;
}

void append_microseconds(std::string& out, Nanos time) {
  if (time < 0) out += '-';
  const std::uint64_t size = time < 0 ? -static_cast<std::uint64_t>(time) : static_cast<std::uint64_t>(time);
  const fmt::format_int whole(size / kMicrosecond);
  out.append(whole.data(), whole.size());
  if (size % kMicrosecond != 0) {
    out += '.';
    out.append(fmt::format_int(size % kMicrosecond + kMicrosecond).data() + 1, 3);
  }
}

std::size_t escape_length(std::string_view text) {
  if (text.size() < 2) return 0;
  if (std::string_view("\"\\/bfnrt").find(text[1]) != std::string_view::npos) return 2;
  const auto unit = code_unit(text);
  if (!unit) return 0;
  if ((*unit & 0xf800U) != 0xd800U) return 6;
  const bool is_pair =
      (*unit & 0xfc00U) == 0xd800U && (code_unit(text.substr(6)).value_or(0) & 0xfc00U) == 0xdc00U;
  return is_pair ? 12 : 0;
}

bool has_valid_escapes(std::string_view body) {
  for (std::size_t at = body.find('\\'); at != std::string_view::npos; at = body.find('\\', at)) {
    const std::size_t length = escape_length(body.substr(at));
    if (length == 0) return false;
    at += length;
  }
  return true;
}

TextRepairs append_escaped(std::string& out, std::string_view text) {
  TextRepairs repairs;
  while (true) {
    const auto* special = std::ranges::find_if(text, kIsSpecialInString);
    out.append(text.begin(), special);
    text = {special, text.end()};
    if (text.empty()) return repairs;
    utf8proc_int32_t code = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(special), std::ssize(text), &code);
    if (length < 0) {
      out += "\ufffd";
      repairs.invalid_utf8 = true;
    } else if (code < ' ') {
      out += fmt::format("\\u{:04x}", code);
      repairs.control_bytes = true;
    } else {
      if (length == 1) out += '\\';
      out.append(special, index_of(length));
    }
    text.remove_prefix(length < 0 ? 1 : index_of(length));
  }
}

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  append_escaped(out, text);
  out += '"';
}

std::string quoted(std::string_view text) {
  std::string out;
  append_quoted(out, text);
  return out;
}

std::string unescaped(std::string_view token) {
  if (token.find('\\') == std::string_view::npos) return std::string(unquoted(token));
  simdjson::dom::parser parser;
  std::string_view text;
  if (parser.parse(token.data(), token.size()).get(text) != simdjson::SUCCESS) text = unquoted(token);
  return std::string(text);
}

std::string valid_utf8(std::string_view text) {
  return simdjson::validate_utf8(text) ? std::string(text) : unescaped(json::quoted(text));
}

}  // namespace opscope::json
