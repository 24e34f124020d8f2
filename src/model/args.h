#pragma once

#include <protozero/varint.hpp>

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "model/column.h"

namespace opscope {

/// An event's arguments are stored in two parts. Its *set* is text: the keys, and every value that is not an
/// integer, as compact JSON. Sets repeat, so they are interned. The integers (ids, addresses, sizes) differ
/// from event to event, and are stored beside it as varints.
///
/// A set is a run of `[kOuter] key kKeyEnd [value] kValueEnd`. JSON text cannot hold these three bytes.
namespace arg_set {
constexpr char kOuter = '\x1d';
constexpr char kKeyEnd = '\x1f';
constexpr char kValueEnd = '\x1e';
}  // namespace arg_set

struct Arg {
  /// JSON-escaped, without quotes.
  std::string_view key;
  /// Compact JSON; empty for an integer.
  std::string_view json;
  std::int64_t integer = 0;
  /// A field of the event itself, such as a flow's `id`, rather than of its `args`.
  bool outer = false;

  bool is_integer() const { return json.empty(); }
};

inline void append_varint(Bytes& out, std::uint64_t value) {
  out.reserve(out.size() + protozero::max_varint_length);
  out.truncate(out.size() + static_cast<std::size_t>(protozero::add_varint_to_buffer(out.end(), value)));
}

/// Appends to an event's varints.
inline void append_integers(Bytes& out, std::initializer_list<std::int64_t> values) {
  for (const std::int64_t value : values) append_varint(out, protozero::encode_zigzag64(value));
}

/// Builds one event's arguments.
class ArgWriter {
 public:
  void clear() {
    set_.clear();
    integers_.clear();
  }

  /// Starts an argument. Append its value to the result, then call `end_json` or `end_integer`.
  Bytes& begin(std::string_view key, bool outer = false) {
    begin_key(outer).append(key);
    end_key();
    return set_;
  }
  Bytes& begin_key(bool outer) {
    if (outer) set_.push_back(arg_set::kOuter);
    return set_;
  }
  void end_key() { set_.push_back(arg_set::kKeyEnd); }
  void end_json() { set_.push_back(arg_set::kValueEnd); }
  void end_integer(std::int64_t value) {
    end_json();
    append_integers(integers_, {value});
  }

  ArgWriter& integer(std::string_view key, std::int64_t value, bool outer = false) {
    begin(key, outer);
    end_integer(value);
    return *this;
  }
  ArgWriter& json(std::string_view key, std::string_view value, bool outer = false) {
    begin(key, outer).append(value);
    end_json();
    return *this;
  }
  ArgWriter& add(const Arg& arg) {
    return arg.is_integer() ? integer(arg.key, arg.integer, arg.outer) : json(arg.key, arg.json, arg.outer);
  }

  std::string_view set() const { return view(set_); }
  std::string_view integers() const { return view(integers_); }

 private:
  Bytes set_;
  Bytes integers_;
};

/// Takes the next integer from an event's varints. Unlike protozero's decoder it is quick near the end of its
/// bytes, where these short runs always are, and gives 0 past it.
inline std::int64_t take_integer(std::string_view& integers) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; !integers.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(integers.front());
    integers.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << (shift % 64);
    if (byte < 0x80) break;
  }
  return protozero::decode_zigzag64(value);
}

inline std::int64_t integer_at(std::string_view integers, std::int64_t slot) {
  for (; slot > 0 && !integers.empty(); integers.remove_prefix(1)) {
    slot -= static_cast<unsigned char>(integers.front()) < 0x80 ? 1 : 0;
  }
  return take_integer(integers);
}

/// Calls `visit(const Arg&)` for each argument of a set, in order.
template <class Visit>
void for_each_arg(std::string_view set, std::string_view integers, Visit&& visit) {
  while (!set.empty()) {
    Arg arg;
    arg.outer = set.front() == arg_set::kOuter;
    if (arg.outer) set.remove_prefix(1);
    const std::size_t key_end = set.find(arg_set::kKeyEnd);
    const std::size_t value_end = set.find(arg_set::kValueEnd, key_end);
    if (value_end == std::string_view::npos) return;
    arg.key = set.substr(0, key_end);
    arg.json = set.substr(key_end + 1, value_end - key_end - 1);
    if (arg.is_integer()) arg.integer = take_integer(integers);
    visit(arg);
    set.remove_prefix(value_end + 1);
  }
}

}  // namespace opscope
