#pragma once

#include <span>

#include "model/table.h"

namespace opscope {

/// The rows that agree in every key column, in order of first appearance.
class RowGroups {
 public:
  explicit RowGroups(const Table& table);

  std::size_t size() const { return starts_.size() - 1; }
  IdRange<std::size_t> ids() const { return IdRange<std::size_t>(size()); }
  std::span<const std::size_t> operator[](std::size_t group) const {
    return {rows_.begin() + starts_[group], rows_.begin() + starts_[group + 1]};
  }

 private:
  Column<std::size_t> rows_;
  Column<std::size_t> starts_;
};

/// Makes one row of each group, by each column's rule. Nulls do not count.
void merge_rows(Table& table);

/// Makes three rows of each group: its minimum, median and maximum.
void spread_rows(Table& table);

}  // namespace opscope
