#include "analysis/questions/clocks.h"

#include "analysis/engine/question.h"
#include "analysis/ranks/matching.h"

namespace opscope {

extern const Analysis kClocks{
    .name = "clocks",
    .help = "Each rank's file, and how far its clock is off, from the collectives",
    .example = "run/",
    .reduce = [](const Scope& scope, const Options&) { return tables_of(collective_entries(scope)); },
    .finish =
        [](const Parts& parts, const Options&) {
          Report report;
          report.tables.push_back(clocks_table(match_windows(parts), report.notes));
          return report;
        }};

ClockOffsets clock_offsets(const Report& clocks) {
  const Table& table = clocks.tables.front();
  ClockOffsets offsets;
  for (const std::size_t row : table.rows()) offsets.try_emplace(table["rank"][row], table["offset_ns"][row]);
  return offsets;
}

ClockOffsets clock_offsets(const Job& job) {
  return job.ranks.size() < 2 ? ClockOffsets() : clock_offsets(Question(kClocks).answer(job));
}

}  // namespace opscope
