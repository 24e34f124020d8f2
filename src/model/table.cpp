#include "model/table.h"

#include <tbb/parallel_sort.h>

#include <algorithm>
#include <numeric>

#include "model/error.h"
#include "model/units.h"

namespace opscope {
namespace {

struct SortKey {
  Cells cells;
  bool falls;
};

/// Each value is copied beside its row, so that comparing does not reach all over the table.
template <class ValueOf>
void sort_by_value(std::span<std::size_t> rows, bool falls, const ValueOf& value_of) {
  std::vector<std::pair<decltype(value_of(0)), std::size_t>> values;
  values.reserve(rows.size());
  for (const std::size_t row : rows) values.emplace_back(value_of(row), row);
  tbb::parallel_sort(values, [falls](const auto& a, const auto& b) {
    const auto order = a.first <=> b.first;
    return std::is_eq(order) ? a.second < b.second : std::is_lt(order) != falls;
  });
  std::ranges::transform(values, rows.begin(), [](const auto& value) { return value.second; });
}

/// By the first key, and each run of ties by the rest.
void sort_rows(std::span<std::size_t> rows, std::span<const SortKey> keys) {
  if (rows.size() < 2 || keys.empty()) return;
  const Cells cells = keys.front().cells;
  const bool falls = keys.front().falls;
  const auto end_of_ties = [&](auto first) {
    return std::find_if(first, rows.end(),
                        [&](std::size_t row) { return cells.raw()[row] != cells.raw()[*first]; });
  };
  if (end_of_ties(rows.begin()) == rows.end()) return sort_rows(rows, keys.subspan(1));
  if (is_text(cells.unit())) {
    sort_by_value(rows, falls, [&](std::size_t row) { return cells.text(row); });
  } else if (is_real(cells.unit())) {
    sort_by_value(rows, falls, [&](std::size_t row) { return cells.real(row); });
  } else {
    sort_by_value(rows, falls, [&](std::size_t row) { return cells.raw()[row]; });
  }
  for (auto first = rows.begin(); first != rows.end();) {
    const auto end = end_of_ties(first);
    sort_rows({std::exchange(first, end), end}, keys.subspan(1));
  }
}

}  // namespace

std::int64_t Cells::sum() const {
  std::int64_t total = 0;
  for (std::size_t row = 0; row < cells_.size(); ++row) total += (*this)[row];
  return total;
}

bool Table::has(std::string_view key) const { return std::ranges::count(columns, key, &ColumnSpec::key) > 0; }

bool Table::has_headings() const {
  return !std::ranges::all_of(columns, &std::string::empty, &ColumnSpec::heading);
}

std::size_t Table::column(std::string_view key) const {
  const auto found = std::ranges::find(columns, key, &ColumnSpec::key);
  if (found == columns.end()) throw Error("table {} has no column {}", name, key);
  return index_of(found - columns.begin());
}

void Table::insert(ColumnSpec spec, Column<std::int64_t> cells, std::string_view before) {
  const auto at = static_cast<std::ptrdiff_t>(before.empty() ? columns.size() : column(before));
  columns.insert(columns.begin() + at, std::move(spec));
  cells_.insert(cells_.begin() + at, std::move(cells));
}

void Table::derive_share(std::string_view of) {
  const Cells parts = (*this)[of];
  const std::int64_t whole = parts.sum();
  derive({"share", Unit::share, "Share"}, [&](std::size_t row) { return share_of(parts[row], whole); });
}

void Table::drop(std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    const auto at = static_cast<std::ptrdiff_t>(column(key));
    columns.erase(columns.begin() + at);
    cells_.erase(cells_.begin() + at);
  }
}

void Table::copy_texts() {
  const auto shared = std::exchange(texts_, std::make_shared<StringPool<TextId>>());
  for (const TextId id : shared->ids()) texts_->intern((*shared)[id]);
}

void Table::append(const Table& other) {
  if (texts_->size() == 0) texts_ = other.texts_;
  Column<std::int64_t> ids;
  if (texts_ != other.texts_) {
    for (const TextId id : other.texts().ids()) ids.push_back(encode(other.texts()[id]));
  }
  for (std::size_t at = 0; at < columns.size(); ++at) {
    const std::size_t before = cells_[at].size();
    cells_[at].append(other[columns[at].key].raw());
    if (!is_text(columns[at].unit) || ids.empty()) continue;
    for (std::int64_t& cell : std::span(cells_[at]).subspan(before)) {
      if (cell != Cells::kNull) cell = ids[index_of(cell)];
    }
  }
}

Table Table::extract(std::span<const std::size_t> taken) const {
  Table part(name, columns, display);
  part.display.rows.clear();
  for (std::size_t at = 0; at < columns.size(); ++at) {
    const Cells cells = (*this)[at];
    for (const std::size_t row : taken)
      part.cells_[at].push_back(is_text(cells.unit()) && !cells.is_null(row) ? part.encode(cells.text(row))
                                                                             : cells.raw()[row]);
  }
  return part;
}

void Table::keep(std::span<const std::size_t> kept) {
  for (Column<std::int64_t>& cells : cells_) {
    Column<std::int64_t> left;
    std::ranges::transform(kept, left.extend(kept.size()), [&](std::size_t row) { return cells[row]; });
    cells = std::move(left);
  }
  display.rows.clear();
}

std::vector<std::size_t> Table::order_by(std::initializer_list<std::string_view> keys) const {
  std::vector<SortKey> sort_keys;
  for (const std::string_view key : keys)
    sort_keys.push_back({(*this)[key.substr(key.starts_with('-') ? 1 : 0)], key.starts_with('-')});
  std::vector<std::size_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  sort_rows(order, sort_keys);
  return order;
}

void Table::show_only(std::initializer_list<std::string_view> keys) {
  for (ColumnSpec& spec : columns) {
    if (std::ranges::find(keys, spec.key) == keys.end()) spec.heading.clear();
  }
}

}  // namespace opscope
