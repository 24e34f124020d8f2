#pragma once

#include <array>

#include "analysis/engine/scope.h"
#include "analysis/graph/graph.h"
#include "model/table.h"

namespace opscope {

/// A kind of collective, and how it moves its data.
struct CollectiveType {
  std::string_view name;
  /// What its spellings have in them, in lower case and without underscores.
  std::string_view stem;
  /// No rank can leave before all have entered.
  bool synchronises;
  /// How many times each rank's part of the data crosses the slowest link. 0 if all of it crosses once.
  int passes;
};

/// The first that fits wins. The last stands for any other.
constexpr auto kCollectiveTypes = std::to_array<CollectiveType>({
    {"all_reduce", "allreduce", true, 2},
    {"all_gather", "allgather", true, 1},
    {"reduce_scatter", "reducescatter", true, 1},
    {"all_to_all", "alltoall", true, 1},
    {"barrier", "barrier", true, 0},
    {"broadcast", "broadcast", false, 0},
    {"reduce", "reduce", false, 0},
    {"gather", "gather", false, 1},
    {"scatter", "scatter", false, 1},
    {"send_recv", "sendrecv", false, 0},
    {"send", "send", false, 0},
    {"recv", "recv", false, 0},
    {"other", "", false, 0},
});

const CollectiveType& collective_type(std::string_view spelling);

constexpr bool is_point_to_point(const CollectiveType& type) {
  return type.name.starts_with("send") || type.name == "recv";
}

/// One rank's side of each collective, in the order of the calls, with times in Unix time by its own clock.
/// With a graph, `node` is where it starts there.
Table collective_entries(const Scope& scope, const Graph* graph = nullptr);
/// That table with no rows, where collectives matter only between ranks and there is one.
Table no_entries();

}  // namespace opscope
