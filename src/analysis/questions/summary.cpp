#include <fmt/ranges.h>
#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <set>

#include "analysis/advice/advice.h"
#include "analysis/questions/kernels.h"
#include "analysis/questions/ops.h"
#include "analysis/registry.h"
#include "model/statistics.h"

namespace opscope {
namespace {

Tables reduce_summary(const Scope& scope, const Options& options) {
  const Trace& trace = scope.trace;
  Tables tables;
  Table run("run", {{"window_ns", Unit::nanoseconds, "", Merge::max},
                    {"recorded_ns", Unit::nanoseconds},
                    {"operators", Unit::count},
                    {"device_work", Unit::count},
                    {"runtime_calls", Unit::count}});
  std::optional<Table> operators;
  Tables findings;
  tbb::parallel_invoke(
      [&] { operators = operator_totals(scope, {}); },
      [&] {
        tables = find_analysis("breakdown").reduce(scope, options);
        tables.push_back(kernel_totals(scope, false));
        std::int64_t count = 0;
        for (const CallId id : trace.calls().ids())
          count += trace.calls()[id].kind == Kind::op && !trace.calls()[id].folded && scope.has(id) ? 1 : 0;
        run.add(scope.window().length(), scope.window().length(), count, scope.work().size(),
                trace.has(Kind::api));
      },
      // The last starts first, and this takes longest.
      [&] { findings = find_analysis("advice").reduce(scope, options); });
  Table steps("step_lengths", {{"duration_ns", Unit::nanoseconds}});
  for (const Step& step : scope.steps()) steps.add(trace.events().duration[step.event]);
  tables.push_back(std::move(*operators));
  std::ranges::move(findings, std::back_inserter(tables));
  tables.push_back(std::move(run));
  tables.push_back(std::move(steps));
  return tables;
}

/// What ran, in one row.
Table overview(const Parts& parts, const Table& breakdown) {
  const Table run = parts.total("run");
  const Table steps = parts.listed("step_lengths");
  std::set<std::string> device_names;
  for (const std::size_t row : breakdown.rows()) {
    const std::string_view name = breakdown["device_name"].text(row);
    device_names.insert(name.empty() ? fmt::format("device {}", breakdown["device"][row])
                                     : std::string(name));
  }
  std::set<std::int64_t> ranks;
  std::int64_t events = 0;
  for (const RankPart& part : parts) {
    ranks.insert(part.rank);
    events += part.origin().events;
  }
  Nanos duration = 0;
  for (const Parts& window : parts.by_window()) duration += window.total("run")["window_ns"][0];
  const auto lengths = steps["duration_ns"].raw();
  const auto median_step =
      lengths.empty() ? std::nullopt : std::optional(median(std::vector(lengths.begin(), lengths.end())));
  const auto steps_a_rank = static_cast<std::int64_t>((steps.size() + ranks.size() - 1) / ranks.size());

  const std::string hardware =
      device_names.empty() ? "CPU" : fmt::format("{}", fmt::join(device_names, ", "));
  std::vector<std::string> facts{fmt::format("{} on {}", format_duration(duration), hardware)};
  if (ranks.size() > 1) facts.push_back(counted(std::ssize(ranks), "rank"));
  if (median_step)
    facts.push_back(fmt::format("{} of {}", counted(steps_a_rank, "step"), format_duration(*median_step)));
  if (run["operators"][0] > 0) facts.push_back(counted(run["operators"][0], "operator"));
  if (run["device_work"][0] > 0) facts.push_back(counted(run["device_work"][0], "device event"));

  Table table("overview",
              {{"ranks", Unit::count},
               {"hardware", Unit::text},
               {"duration_ns", Unit::nanoseconds},
               {"steps", Unit::count},
               {"median_step_ns", Unit::nanoseconds},
               {"events", Unit::count},
               {"operators", Unit::count},
               {"device_work", Unit::count},
               {"description", Unit::text, "Run"}},
              {.title = "", .layout = Display::Layout::prose});
  table.add(ranks.size(), hardware, duration, steps_a_rank, median_step, events, run["operators"][0],
            run["device_work"][0], fmt::format("{}", fmt::join(facts, " · ")));
  return table;
}

/// The other analyses' tables, trimmed so that together they fill one screen.
Report finish_summary(const Parts& parts, const Options& options) {
  constexpr std::size_t kDevicesAsBars = 2;
  constexpr std::size_t kRows = 6;
  constexpr std::size_t kFindings = 2;
  const auto table_of = [&](std::string_view name) {
    return std::move(find_analysis(name).finish(parts, options).tables.front());
  };
  Table devices = table_of("breakdown"), operators = table_of("ops"), work = table_of("kernels"),
        advice = table_of("advice");

  const std::size_t findings = advice.size();
  add_verdict(advice, devices, work, operators, parts.total("run"));
  if (advice.size() > findings) advice.display.rows.push_back(findings);
  for (std::size_t row = 0; row < std::min(findings, kFindings); ++row) advice.display.rows.push_back(row);
  if (findings > kFindings)
    advice.display.title += fmt::format("; opscope advice has {} more", findings - kFindings);

  if (devices.size() <= kDevicesAsBars) devices.display.layout = Display::Layout::parts;
  devices.show_only({"rank", "window", "device", "span_ns", "compute_ns", "exposed_comm_ns",
                     "exposed_memory_ns", "idle_ns"});
  devices.display.row_limit = kRows;
  work.drop({"p50_ns", "p90_ns", "p99_ns", "registers", "shared_memory_bytes", "occupancy_percent",
             "blocks_per_sm"});
  work.columns[work.column("mean_ns")].heading = "Mean";
  work.display = {.title = "Kernels", .row_limit = kRows};
  operators.show_only(
      {"name", "calls", work.size() > 0 ? "" : "cpu_total_ns", "self_cpu_ns", "self_device_ns", "share"});
  operators.display.row_limit = work.size() > 0 ? kRows : 2 * kRows;
  // A list that says only that no operator owns anything would waste the screen.
  if (work.size() > 0 && operators.size() == 1 && operators["name"].text(0) == kUnattributed)
    operators.show_only({});

  Table run = overview(parts, devices);
  Report report{.tables = tables_of(std::move(run), std::move(devices), std::move(operators), std::move(work),
                                    std::move(advice)),
                .main_table = "ops"};
  for (Table& table : report.tables) table.display.if_empty.clear();
  return report;
}

}  // namespace

extern const Analysis kSummary{.name = "summary",
                               .help = "What ran, where the time went, and what to do next",
                               .reduce = reduce_summary,
                               .finish = finish_summary};

}  // namespace opscope
