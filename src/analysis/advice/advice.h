#pragma once

#include <string>

#include "analysis/engine/scope.h"
#include "analysis/graph/graph.h"
#include "model/table.h"

namespace opscope {

/// A finding must save this much of the run.
constexpr double kWorthwhile = 0.05;
constexpr std::string_view kDataLoader = "data_loader";
constexpr std::string_view kExposedCommunication = "exposed_communication";

/// One rank's findings, each with what a replay without the fault would save. It builds the graph meanwhile.
Table findings_of(const Scope& scope, std::optional<Graph>& graph);

/// Adds a last row to the advice, which says what bounds the run. The other tables are those of their names.
void add_verdict(Table& advice, const Table& breakdown, const Table& kernels, const Table& ops,
                 const Table& run);

/// A name that fits in a sentence.
std::string shortened(std::string_view name);

}  // namespace opscope
