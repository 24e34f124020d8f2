#include "analysis/engine/analysis.h"
#include "analysis/ranks/lateness.h"

namespace opscope {
namespace {

Tables reduce_stragglers(const Scope& scope, const Options& /*options*/) {
  if (scope.is_alone) return lateness_tables(scope, nullptr);
  const Graph graph(scope.trace);
  return lateness_tables(scope, &graph);
}

Report finish_stragglers(const Parts& parts, const Options& /*options*/) {
  const std::vector<Matching> windows = match_windows(parts);
  Lateness lateness(windows);
  Notes notes;
  Table clocks = clocks_table(windows, notes);
  clocks.show_only({});
  if (parts.front().rank == parts.back().rank) {
    notes.push_back(
        lacking("This is one rank. To compare ranks, give the folder of all; opscope record writes a file "
                "for each."));
  } else if (std::ranges::all_of(windows,
                                 [](const Matching& window) { return window.collectives.empty(); })) {
    notes.push_back(lacking(kNoCollectives));
  }
  return {tables_of(std::move(lateness.stragglers), std::move(lateness.causes), hang_table(windows),
                    std::move(lateness.steps), std::move(clocks)),
          std::move(notes)};
}

}  // namespace

extern const Analysis kStragglers{
    .name = "stragglers",
    .help = "Which rank made the others wait, in which steps, and why; and where a job hangs",
    .example = "run/",
    .reduce = reduce_stragglers,
    .finish = finish_stragglers};

}  // namespace opscope
