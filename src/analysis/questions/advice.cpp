#include "analysis/advice/advice.h"

#include <algorithm>
#include <map>

#include "analysis/engine/analysis.h"
#include "analysis/ranks/lateness.h"

namespace opscope {
namespace {

Tables reduce_advice(const Scope& scope, const Options& /*options*/) {
  std::optional<Graph> graph;
  Table findings = findings_of(scope, graph);
  Tables tables = scope.is_alone ? Tables() : lateness_tables(scope, &*graph);
  tables.push_back(std::move(findings));
  tables.emplace_back("advised", std::vector<ColumnSpec>{{"window_ns", Unit::nanoseconds}})
      .add(scope.window().length());
  return tables;
}

/// A finding for the whole job.
struct Advice {
  std::string finding;
  std::optional<Nanos> saving;
  std::string evidence;
  std::string action;
  std::int64_t rank = 0;
  std::string location = {};
  std::optional<Nanos> start = {};
};

/// Each finding saves its mean over the ranks, and is told by the rank where it saves most.
std::vector<Advice> merged_findings(const Parts& parts, std::int64_t ranks) {
  Table all = parts.listed("findings");
  all.sort_by({"-saving_ns"});
  std::vector<Advice> merged;
  for (const std::size_t row : all.rows()) {
    const auto text = [&](std::string_view key) { return std::string(all[key].text(row)); };
    const auto known = std::ranges::find(merged, text("finding"), &Advice::finding);
    if (known != merged.end()) {
      *known->saving += all["saving_ns"][row];
      continue;
    }
    const std::int64_t rank = all["rank"][row];
    merged.push_back({text("finding"), all["saving_ns"][row],
                      text("evidence") + (ranks > 1 ? fmt::format(" That is on rank {}.", rank) : ""),
                      text("action"), rank, text("location"), all["start_ns"].optional(row)});
  }
  for (Advice& advice : merged) *advice.saving /= ranks;
  return merged;
}

void add_findings_across_ranks(const Parts& parts, std::vector<Advice>& all) {
  const std::vector<Matching> windows = match_windows(parts);
  const Table late = Lateness(windows).stragglers;
  for (const std::size_t row : late.rows()) {
    if (late["is_straggler"][row] == 0) continue;
    const Nanos waited = late["late_ns"][row];
    const std::int64_t rank = late["rank"][row];
    // The others were not communicating in that time, and savings are means over all ranks.
    const Nanos of_each = waited - waited / static_cast<Nanos>(late.size());
    for (Advice& advice : all) *advice.saving -= advice.finding == kExposedCommunication ? of_each : 0;
    const std::string_view kind = late["cause_kind"].text(row);
    all.push_back(
        {"straggler", waited,
         fmt::format("Rank {} is a straggler: the others waited {} for it. It spent {} more than the median "
                     "rank in {}.",
                     rank, format_duration(waited), format_duration(late["cause_ns"][row]),
                     kind == "data loader" ? "its data loader" : shortened(late["cause"].text(row))),
         kind == "data loader"
             ? "Look at that rank's share of the data, its storage and its loader's workers."
         : kind == "kernel" ? "Balance its inputs with the others', and check its device for throttling."
                            : "Look at what only that rank does, and at what else runs on its host.",
         rank});
  }
  if (const Table hang = hang_table(windows); hang.size() > 0) {
    all.push_back({"hang", std::nullopt, std::string(hang["message"].text(0)),
                   "Every rank of a group must make the same collectives in the same order.",
                   parts.front().rank});
  }
}

Report finish_advice(const Parts& parts, const Options& /*options*/) {
  std::map<std::int64_t, Nanos> recorded;
  for (const RankPart& part : parts) recorded[part.rank] += part["advised"]["window_ns"][0];
  const Nanos whole = parts.total("advised")["window_ns"][0] / std::ssize(recorded);
  std::vector<Advice> all = merged_findings(parts, std::ssize(recorded));
  if (recorded.size() > 1) add_findings_across_ranks(parts, all);
  std::erase_if(all, [&](const Advice& advice) {
    return advice.saving && share_of(*advice.saving, whole) < kWorthwhile;
  });
  std::ranges::stable_sort(all, std::greater(),
                           [](const Advice& advice) { return advice.saving.value_or(kEndOfTime); });

  Table table("advice",
              {{"finding"},
               {"saving_ns", Unit::nanoseconds},
               {"share", Unit::share},
               {"message", Unit::text, "Finding"},
               {"action", Unit::text, "What to do"},
               {"location"},
               {"rank", Unit::id},
               {"start_ns", Unit::nanoseconds}},
              {.title = "Advice",
               .layout = Display::Layout::prose,
               .if_empty = "Nothing was found that would save 5% of the run."});
  for (const Advice& advice : all) {
    const auto share = advice.saving ? std::optional(share_of(*advice.saving, whole)) : std::nullopt;
    const std::string gain = share ? fmt::format("Up to {} ({}) can be saved. ", format_share(*share),
                                                 format_duration(*advice.saving))
                                   : "";
    table.add(advice.finding, advice.saving, share,
              fmt::format("{}. {}{}", table.size() + 1, advice.evidence,
                          advice.location.empty() ? "" : " See " + advice.location + "."),
              gain + advice.action,
              advice.location.empty() ? std::nullopt : std::optional<std::string_view>(advice.location),
              advice.rank, advice.start);
  }
  return {tables_of(std::move(table))};
}

}  // namespace

extern const Analysis kAdvice{.name = "advice",
                              .help = "What to change, by the time that it would save",
                              .has_named_rows = false,
                              .reduce = reduce_advice,
                              .finish = finish_advice};

}  // namespace opscope
