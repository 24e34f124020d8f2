#pragma once

#include "analysis/ranks/matching.h"

namespace opscope {

/// One rank's collectives, its steps, and what it spent its own time on: all that `Lateness` needs. A rank
/// that is alone is held against no other, and needs no graph.
Tables lateness_tables(const Scope& scope, const Graph* graph);

/// Who made the others wait, in which steps, and what it was doing instead.
struct Lateness {
  explicit Lateness(const std::vector<Matching>& windows);

  /// The latest first.
  Table stragglers;
  Table steps;
  Table causes;
};

/// The first collective that some ranks are stuck in, and that others never entered.
Table hang_table(const std::vector<Matching>& windows);

}  // namespace opscope
