#include "formats/json/mender.h"

#include <algorithm>

#include "formats/json/tokens.h"
#include "model/error.h"
#include "model/limits.h"

namespace opscope::json {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

/// Half of a surrogate pair: JSON's grammar allows it, but it is no character.
bool is_lone_surrogate(std::string_view text) {
  return text.size() >= 6 && text[1] == 'u' && (text[2] == 'd' || text[2] == 'D') &&
         text.substr(3, 3).find_first_not_of("0123456789abcdefABCDEF") == kNowhere &&
         escape_length(text) == 0;
}

/// Whether a string's backslashes were written as escapes. One that cannot be shows that none is.
bool was_escaped(std::string_view body) {
  for (std::size_t at = body.find('\\'); at != kNowhere; at = body.find('\\', at + 2)) {
    const std::size_t length = escape_length(body.substr(at));
    if (length == 0 && !is_lone_surrogate(body.substr(at))) return false;
    if (length > 2) at += length - 2;
  }
  return true;
}

}  // namespace

std::string_view leading_key(std::string_view text) {
  constexpr std::size_t kLongestKey = 128;
  text.remove_prefix(skip_space(text, 0));
  if (!text.starts_with('"')) return {};
  const std::size_t close = text.substr(0, kLongestKey).find('"', 1);
  if (close == kNowhere || !text.substr(skip_space(text, close + 1)).starts_with(':')) return {};
  return text.substr(1, close - 1);
}

std::string mended(std::string_view text) {
  // The line break shows the mender where a number ends.
  const std::string line = std::string(trim_end(text)) + '\n';
  std::string out;
  Mender mender(line, out);
  return mender.value() == Scan::complete && mender.consumed() + 1 == line.size() ? out : json::quoted(text);
}

bool Mender::advance() {
  at_ = skip_space(text_, at_);
  return at_ < text_.size();
}

Scan Mender::key() {
  if (!advance()) return Scan::incomplete;
  if (text_[at_] != '"') return Scan::broken;
  if (const Scan scan = string(Place::key); scan != Scan::complete) return scan;
  if (!advance()) return Scan::incomplete;
  return text_[at_++] == ':' ? Scan::complete : Scan::broken;
}

Scan Mender::value(int depth, Place place) {
  if (!advance()) return Scan::incomplete;
  switch (text_[at_]) {
    case '{':
      return container(depth + 1, '}');
    case '[':
      return container(depth + 1, ']');
    case '"':
      return string(place);
    default:
      return word();
  }
}

Scan Mender::container(int depth, char closer) {
  if (depth > limits::kJsonDepth) throw Error("nests deeper than {} levels, the limit", limits::kJsonDepth);
  constexpr int kMembersOfAnEvent = 4;
  out_ += text_[at_++];
  for (int members = 0;; ++members) {
    int commas = 0;
    for (; advance() && text_[at_] == ','; ++at_) ++commas;
    if (at_ == text_.size()) return Scan::incomplete;
    const bool closes = text_[at_] == closer;
    const int expected_commas = members > 0 && !closes ? 1 : 0;
    if (commas < expected_commas) return Scan::broken;
    if (commas > expected_commas) found(Damage::commas);
    if (closes) {
      out_ += text_[at_++];
      return Scan::complete;
    }
    if (members > 0) out_ += ',';
    Place place = Place::element;
    if (closer == '}') {
      if (const Scan scan = key(); scan != Scan::complete) return scan;
      const bool is_name = depth == 1 && !sibling_keys_.empty() && out_.ends_with("\"name\"");
      place = is_name ? Place::name : Place::member;
      if (is_name) name_may_be_last_ = members >= kMembersOfAnEvent;
      out_ += ':';
    } else if (text_[at_] == '}') {
      return Scan::broken;
    }
    if (const Scan scan = value(depth, place); scan != Scan::complete) return scan;
  }
}

std::size_t Mender::strict_string_end(std::size_t open) const {
  for (std::size_t quote = text_.find('"', open + 1); quote != kNowhere; quote = text_.find('"', quote + 1)) {
    std::size_t backslashes = 0;
    while (text_[quote - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return quote;
  }
  return kNowhere;
}

bool Mender::can_end_string(std::size_t quote, Place place) const {
  const std::string_view next = text_.substr(skip_space(text_, quote + 1));
  if (next.empty()) return false;
  if (place == Place::key) return next[0] == ':';
  const std::string_view after = next.substr(skip_space(next, 1));
  const auto after_starts_with = [&](std::string_view bytes) {
    return !after.empty() && bytes.find(after[0]) != kNowhere;
  };
  if (next[0] == (place == Place::element ? ']' : '}')) {
    return (place != Place::name || name_may_be_last_) && (after.empty() || after_starts_with(",}]"));
  }
  if (next[0] != ',') return false;
  if (place == Place::element) return after_starts_with("\"[{-0123456789");
  const std::string_view key = leading_key(after);
  return place == Place::name ? key != "name" && std::ranges::count(sibling_keys_, key) > 0 : !key.empty();
}

Scan Mender::string(Place place) {
  // Nearly every string is plain, and is copied in one step.
  const auto* special = std::find_if(text_.begin() + at_ + 1, text_.end(), kIsSpecialInString);
  if (!bare_quotes_ && special != text_.end() && *special == '"') {
    out_.append(text_.begin() + at_, special + 1);
    at_ = index_of(special + 1 - text_.begin());
    return Scan::complete;
  }
  std::size_t close = strict_string_end(at_);
  if (bare_quotes_ && (close == kNowhere || !can_end_string(close, place))) {
    close = text_.find('"', at_ + 1);
    while (close != kNowhere && !can_end_string(close, place)) close = text_.find('"', close + 1);
  }
  if (close == kNowhere) return Scan::incomplete;
  append_string(text_.substr(at_ + 1, close - at_ - 1));
  at_ = close + 1;
  return Scan::complete;
}

void Mender::append_string(std::string_view body) {
  const auto append_literal = [&](std::string_view text) {
    const TextRepairs repairs = append_escaped(out_, text);
    if (repairs.control_bytes) found(Damage::control_bytes);
    if (repairs.invalid_utf8) found(Damage::invalid_utf8);
    if (bare_quotes_ && text.find('"') != kNowhere) found(Damage::quotes);
  };
  out_ += '"';
  if (was_escaped(body)) {
    for (std::size_t at = body.find('\\'); at != kNowhere; at = body.find('\\')) {
      append_literal(body.substr(0, at));
      const std::size_t length = escape_length(body.substr(at));
      out_ += length > 0 ? body.substr(at, length) : "\ufffd";
      if (length == 0) found(Damage::invalid_utf8);
      body.remove_prefix(at + (length > 0 ? length : 6));
    }
  } else {
    found(Damage::backslashes);
  }
  append_literal(body);
  out_ += '"';
}

Scan Mender::word() {
  const auto* end = std::find_if(text_.begin() + at_, text_.end(), [](char byte) {
    return byte == ',' || byte == '}' || byte == ']' || byte == '"' || byte == '{' || byte == '\n';
  });
  if (end == text_.end()) return Scan::incomplete;
  if (*end == '"' || *end == '{') return Scan::broken;
  const std::string_view token = trim_end({text_.begin() + at_, end});
  at_ += token.size();
  if (is_literal(token)) {
    out_ += token;
    return Scan::complete;
  }
  // inf, nan, a hex address or no value at all.
  found(Damage::bare_words);
  out_ += token.empty() ? "null" : json::quoted(token);
  return Scan::complete;
}

}  // namespace opscope::json
