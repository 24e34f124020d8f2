#include "model/row_groups.h"

#include <array>

#include "model/hash_index.h"
#include "model/statistics.h"

namespace opscope {
namespace {

/// `values` is only room to work in.
template <class Number>
std::int64_t merged(std::span<const std::int64_t> cells, std::span<const std::size_t> rows, Merge rule,
                    std::vector<Number>& values) {
  values.clear();
  for (const std::size_t row : rows) {
    if (cells[row] != Cells::kNull) values.push_back(std::bit_cast<Number>(cells[row]));
  }
  if (values.empty()) return Cells::kNull;
  switch (rule) {
    case Merge::sum:
      return Table::encode(std::accumulate(values.begin(), values.end(), Number{0}));
    case Merge::min:
      return Table::encode(std::ranges::min(values));
    case Merge::max:
      return Table::encode(std::ranges::max(values));
    case Merge::median:
      return Table::encode(median(values));
    default:
      return Table::encode(values.front());
  }
}

/// Gives each group a row for each of `rules_of(column)`.
template <class RulesOf>
void rewrite_groups(Table& table, const RowGroups& groups, const RulesOf& rules_of) {
  std::vector<double> reals;
  std::vector<std::int64_t> integers;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const Cells all = table[column];
    Column<std::int64_t> cells;
    for (const std::size_t group : groups.ids()) {
      for (const Merge rule : rules_of(table.columns[column])) {
        cells.push_back(is_real(all.unit()) ? merged(all.raw(), groups[group], rule, reals)
                                            : merged(all.raw(), groups[group], rule, integers));
      }
    }
    table.raw(column) = std::move(cells);
  }
  table.display.rows.clear();
}

}  // namespace

RowGroups::RowGroups(const Table& table) {
  std::vector<std::span<const std::int64_t>> keys;
  for (const ColumnSpec& spec : table.columns) {
    if (spec.merge == Merge::key) keys.push_back(table[spec.key].raw());
  }
  HashIndex index;
  Column<std::size_t> first_rows;
  Column<std::uint32_t> group_of;
  for (const std::size_t row : table.rows()) {
    std::size_t hash = 0;
    for (const auto cells : keys) hash = absl::HashOf(hash, cells[row]);
    const std::uint32_t group = index.find(hash, [&](std::uint32_t known) {
      return std::ranges::all_of(keys,
                                 [&](const auto cells) { return cells[row] == cells[first_rows[known]]; });
    });
    if (group == first_rows.size()) first_rows.push_back(row);
    group_of.push_back(group);
  }

  // Each start begins as its group's end, and falls as the group is filled from behind.
  starts_ = {first_rows.size() + 1, 0};
  for (const std::uint32_t group : group_of) ++starts_[group];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.extend(table.size());
  for (std::size_t row = table.size(); row-- > 0;) rows_[--starts_[group_of[row]]] = row;
}

void merge_rows(Table& table) {
  const RowGroups groups(table);
  if (groups.size() < table.size())
    rewrite_groups(table, groups, [](const ColumnSpec& spec) { return std::array{spec.merge}; });
}

void spread_rows(Table& table) {
  constexpr auto kNames = std::to_array<std::string_view>({"min", "median", "max"});
  const RowGroups groups(table);
  const auto is_label = [](const ColumnSpec& spec) { return spec.unit <= Unit::flag; };
  rewrite_groups(table, groups, [&](const ColumnSpec& spec) {
    return is_label(spec) ? std::array{Merge::first, Merge::first, Merge::first}
                          : std::array{Merge::min, Merge::median, Merge::max};
  });
  const auto measure = std::ranges::find_if_not(table.columns, is_label);
  const std::string before = measure == table.columns.end() ? "" : measure->key;
  table.derive(
      {"statistic", Unit::text, "Of ranks"}, [&](std::size_t row) { return kNames.at(row % kNames.size()); },
      before);
  table.derive({"rows", Unit::count}, [&](std::size_t row) { return groups[row / kNames.size()].size(); });
}

}  // namespace opscope
