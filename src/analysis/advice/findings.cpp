#include <tbb/concurrent_vector.h>
#include <tbb/parallel_for_each.h>
#include <tbb/parallel_invoke.h>

#include <array>
#include <mutex>

#include "analysis/advice/examination.h"

namespace opscope {

Table findings_of(const Scope& scope, std::optional<Graph>& graph) {
  constexpr std::array kSearches{suspect_dispatch, suspect_stalls, suspect_products, suspect_growth};
  const Trace& trace = scope.trace;
  std::optional<Examination> exam;
  tbb::concurrent_vector<Suspicion> suspicions;
  const auto search = [&] {
    // Under hardware counters, no time is real.
    if (trace.has(Kind::counter_range)) return;
    exam.emplace(scope);
    tbb::parallel_for_each(kSearches, [&](const auto suspect) {
      for (Suspicion& suspicion : suspect(*exam)) suspicions.push_back(std::move(suspicion));
    });
  };
  tbb::parallel_invoke(search, [&] { graph.emplace(trace); });

  Table table("findings", {{"finding"},
                           {"saving_ns", Unit::nanoseconds},
                           {"evidence"},
                           {"action"},
                           {"location"},
                           {"start_ns", Unit::nanoseconds}});
  std::mutex table_mutex;
  tbb::parallel_for_each(suspicions, [&](const Suspicion& suspicion) {
    const Nanos saving = graph->saving(suspicion.mended);
    if (!exam->is_worth(saving, suspicion.least_saving)) return;
    const std::string location = location_of(trace, suspicion.example);
    const std::scoped_lock lock(table_mutex);
    table.add(suspicion.finding, saving, suspicion.evidence, suspicion.action, location,
              suspicion.example == kNone<CallId>
                  ? std::nullopt
                  : std::optional(trace.interval(suspicion.example).start - trace.extent().start));
  });
  table.sort_by({"finding"});
  return table;
}

}  // namespace opscope
