#include "formats/parts/wire.h"

#include <cstring>

#include "model/args.h"
#include "model/error.h"

namespace opscope {
namespace {

/// Visits every field, so that writing and reading cannot disagree.
template <class Wire, class Fields>
void pass_origin(Wire& wire, Fields& origin) {
  wire(origin.name, origin.rank, origin.world_size, origin.time.start, origin.time.end, origin.events,
       origin.fault, origin.is_other_kind);
  wire.list(origin.notes, [&](auto& note) { wire(note.code, note.count, note.message); });
}

template <class Wire, class Name, class Columns, class Shown>
void pass_heading(Wire& wire, Name& name, Columns& columns, Shown& display) {
  wire(name, display.title, display.layout, display.row_limit, display.if_empty);
  wire.list(columns, [&](auto& spec) { wire(spec.key, spec.unit, spec.heading, spec.merge); });
}

class WireWriter {
 public:
  void operator()(const auto&... values) { (put(values), ...); }
  void list(const auto& items, const auto& pass) {
    put(items.size());
    for (const auto& item : items) pass(item);
  }
  Bytes out;

 private:
  template <class Number>
    requires std::is_scalar_v<Number>
  void put(Number value) {
    append_integers(out, {static_cast<std::int64_t>(value)});
  }
  void put(const std::optional<std::int64_t>& value) { put(value.value_or(Cells::kNull)); }
  void put(std::string_view text) {
    put(text.size());
    out.append(text);
  }
};

class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  void operator()(auto&... values) { (get(values), ...); }
  void list(auto& items, const auto& pass) {
    items.resize(size());
    for (auto& item : items) pass(item);
  }
  /// Whatever is counted takes a byte or more.
  std::size_t size() {
    const auto count = index_of(take_integer(rest_));
    if (count > rest_.size()) throw Error("a worker's result is cut short");
    return count;
  }

 private:
  template <class Number>
    requires std::is_scalar_v<Number>
  void get(Number& value) {
    value = static_cast<Number>(take_integer(rest_));
  }
  void get(std::optional<std::int64_t>& value) {
    value = take_integer(rest_);
    if (value == Cells::kNull) value.reset();
  }
  void get(std::string& text) {
    const std::size_t length = size();
    text = rest_.substr(0, length);
    rest_.remove_prefix(length);
  }

  std::string_view rest_;
};

}  // namespace

std::string to_wire(const Part& part) {
  WireWriter wire;
  wire(std::string_view(OPSCOPE_VERSION), part.why_unselected);
  pass_origin(wire, part.origin);
  wire.list(part.tables, [&](const Table& table) {
    pass_heading(wire, table.name, table.columns, table.display);
    wire(table.texts().size());
    for (const TextId id : table.texts().ids()) wire(table.texts()[id]);
    for (const ColumnSpec& spec : table.columns)
      wire.list(table[spec.key].raw(), [&](auto cell) { wire(cell); });
  });
  return std::string(view(wire.out));
}

Part from_wire(std::string_view bytes) {
  WireReader wire(bytes);
  Part part;
  std::string text;
  wire(text);
  if (text != OPSCOPE_VERSION) throw Error("a worker has opscope {}, and this is {}", text, OPSCOPE_VERSION);
  wire(part.why_unselected);
  pass_origin(wire, part.origin);
  for (std::size_t tables = wire.size(); tables > 0; --tables) {
    std::vector<ColumnSpec> columns;
    Display display;
    pass_heading(wire, text, columns, display);
    Table& table = part.tables.emplace_back(text, columns, display);
    for (std::size_t texts = wire.size(); texts > 0; --texts) {
      wire(text);
      table.intern(text);
    }
    for (std::size_t column = 0; column < columns.size(); ++column) {
      table.raw(column).extend(wire.size());
      for (std::int64_t& cell : table.raw(column)) wire(cell);
    }
  }
  return part;
}

}  // namespace opscope
