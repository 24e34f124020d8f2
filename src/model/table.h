#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/notes.h"
#include "model/string_pool.h"

namespace opscope {

/// A column's type, and how a person reads it.
enum class Unit : std::uint8_t {
  text,
  /// Text that may be a long C++ name, and is shortened for display.
  symbol,
  id,
  flag,
  count,
  nanoseconds,
  bytes,
  // The rest are doubles.
  /// A fraction of 1.
  share,
  real,
  flops,
  flop_rate,
  byte_rate,
};

constexpr bool is_text(Unit unit) { return unit == Unit::text || unit == Unit::symbol; }
constexpr bool is_real(Unit unit) { return unit >= Unit::share; }

/// What becomes of a column when rows with equal keys are made one.
enum class Merge : std::uint8_t { key, sum, min, max, median, first };

struct ColumnSpec {
  std::string key;
  Unit unit = Unit::text;
  /// Empty for a column that only programs get.
  std::string heading = {};
  Merge merge = unit <= Unit::flag ? Merge::key : Merge::sum;
};

/// How a table is laid out for a person.
struct Display {
  enum class Layout : std::uint8_t {
    grid,
    /// Each row is a whole, and its shown durations after the first are the parts.
    parts,
    /// Each row's shown cells are paragraphs.
    prose,
  };
  std::string title;
  Layout layout = Layout::grid;
  /// 0 leaves it to the reader.
  std::size_t row_limit = 0;
  /// What to say in place of no rows. With nothing to say, an empty table is not shown.
  std::string if_empty = {};
  /// The rows that a person sees, in order, where that is not all of them.
  std::vector<std::size_t> rows = {};
  bool hides_blank_columns = true;
};

/// One column of a table. It is valid while the table keeps its rows and stays where it is.
class Cells {
 public:
  static constexpr std::int64_t kNull = std::numeric_limits<std::int64_t>::min();

  Cells(std::span<const std::int64_t> cells, const StringPool<TextId>& texts, Unit unit)
      : cells_(cells), texts_(&texts), unit_(unit) {}

  /// Integers as they are, doubles by their bits, texts by their ids.
  std::span<const std::int64_t> raw() const { return cells_; }
  Unit unit() const { return unit_; }
  bool is_null(std::size_t row) const { return cells_[row] == kNull; }
  /// A null reads as 0, or as no text.
  std::int64_t operator[](std::size_t row) const { return is_null(row) ? 0 : cells_[row]; }
  std::optional<std::int64_t> optional(std::size_t row) const {
    return is_null(row) ? std::nullopt : std::optional(cells_[row]);
  }
  double real(std::size_t row) const {
    return is_real(unit_) ? std::bit_cast<double>((*this)[row]) : static_cast<double>((*this)[row]);
  }
  std::string_view text(std::size_t row) const {
    return is_null(row) ? "" : (*texts_)[static_cast<TextId>(cells_[row])];
  }
  std::int64_t sum() const;

 private:
  std::span<const std::int64_t> cells_;
  const StringPool<TextId>* texts_;
  Unit unit_;
};

/// An analysis's answer: typed columns of 64-bit cells.
class Table {
 public:
  Table(std::string table_name, std::vector<ColumnSpec> specs, Display how_shown = {})
      : name(std::move(table_name)),
        columns(std::move(specs)),
        display(std::move(how_shown)),
        cells_(columns.size()) {}

  /// Adds a row: one value per column.
  template <class... Values>
  void add(const Values&... values) {
    std::size_t column = 0;
    (cells_.at(column++).push_back(encode(values)), ...);
  }
  /// For a text that many rows share.
  TextId intern(std::string_view text) { return own_texts().intern(text); }
  /// For code that interns the table's texts before it adds their rows.
  StringPool<TextId>& own_texts() {
    if (texts_.use_count() > 1) [[unlikely]]
      copy_texts();
    return *texts_;
  }

  std::size_t size() const { return cells_.front().size(); }
  IdRange<std::size_t> rows() const { return IdRange<std::size_t>(size()); }
  bool has(std::string_view key) const;
  /// A table with none is only for programs.
  bool has_headings() const;
  std::size_t column(std::string_view key) const;
  Cells operator[](std::size_t column) const { return {cells_[column], *texts_, columns[column].unit}; }
  Cells operator[](std::string_view key) const { return (*this)[column(key)]; }
  const StringPool<TextId>& texts() const { return *texts_; }
  /// For code that fills a table by columns, which must leave them equally long.
  Column<std::int64_t>& raw(std::size_t column) { return cells_[column]; }

  /// Adds a column of `value(row)`, before another or at the end.
  template <class Value>
  void derive(ColumnSpec spec, const Value& value, std::string_view before = {}) {
    Column<std::int64_t> derived;
    derived.reserve(size());
    for (const std::size_t row : rows()) derived.push_back(encode(value(row)));
    insert(std::move(spec), std::move(derived), before);
  }
  /// Adds a column with each row's part in the sum of another.
  void derive_share(std::string_view of);
  void drop(std::initializer_list<std::string_view> keys);
  /// Adds the rows of a table with the same columns.
  void append(const Table& other);
  /// A table of these rows, with only their texts.
  Table extract(std::span<const std::size_t> taken) const;
  /// Leaves these rows, in this order.
  void keep(std::span<const std::size_t> kept);
  template <class Keeps>
  void keep_if(const Keeps& keeps) {
    std::vector<std::size_t> kept;
    for (const std::size_t row : rows()) {
      if (keeps(row)) kept.push_back(row);
    }
    keep(kept);
  }
  /// The rows in order, with ties as they stand. A key that starts with `-` puts the largest first.
  std::vector<std::size_t> order_by(std::initializer_list<std::string_view> keys) const;
  void sort_by(std::initializer_list<std::string_view> keys) { keep(order_by(keys)); }
  /// Hides every other column from people.
  void show_only(std::initializer_list<std::string_view> keys);

  static std::int64_t encode(std::integral auto value) { return static_cast<std::int64_t>(value); }
  /// What is not finite is null, so a rate over no time needs no test. The bits of -0.0 are null's.
  static std::int64_t encode(double value) {
    return std::isfinite(value) ? std::bit_cast<std::int64_t>(value + 0.0) : Cells::kNull;
  }

  std::string name;
  std::vector<ColumnSpec> columns;
  Display display;

 private:
  static std::int64_t encode(TextId id) {
    return id == kNone<TextId> ? Cells::kNull : std::int64_t(index_of(id));
  }
  static std::int64_t encode(std::nullopt_t /*nothing*/) { return Cells::kNull; }
  std::int64_t encode(std::string_view text) { return encode(intern(text)); }
  template <class T>
  std::int64_t encode(const std::optional<T>& value) {
    return value ? encode(*value) : Cells::kNull;
  }
  void copy_texts();
  void insert(ColumnSpec spec, Column<std::int64_t> cells, std::string_view before);

  std::vector<Column<std::int64_t>> cells_;
  /// A copy shares them until it adds one.
  std::shared_ptr<StringPool<TextId>> texts_ = std::make_shared<StringPool<TextId>>();
};

using Tables = std::vector<Table>;

/// A list of things that cannot be copied.
template <class... More>
Tables tables_of(More&&... tables) {
  Tables all;
  (all.push_back(std::forward<More>(tables)), ...);
  return all;
}

/// The code of a note that repeats a table's `if_empty`.
constexpr std::string_view kNoRowsNote = "no_rows";

/// What an analysis gives to any door.
struct Report {
  Tables tables;
  Notes notes = {};
  /// The program's exit status.
  int status = 0;
  /// The first table stands for the report, and the rest support it. Where they are equals, this names one.
  std::string main_table = {};
};

}  // namespace opscope
