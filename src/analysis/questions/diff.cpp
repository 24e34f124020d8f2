#include <algorithm>
#include <array>
#include <map>

#include "analysis/questions/kernels.h"
#include "analysis/questions/ops.h"
#include "model/row_groups.h"

namespace opscope {
namespace {

Tables reduce_diff(const Scope& scope, const Options& options) {
  const Trace& trace = scope.trace;
  Table run("run",
            {{"steps", Unit::count}, {"steps_ns", Unit::nanoseconds}, {"window_ns", Unit::nanoseconds}});
  const std::vector<Step> steps = scope.steps();
  Nanos in_steps = 0;
  for (const Step& step : steps) in_steps += scope.window().length_within(trace.interval(step.event));
  run.add(steps.size(), in_steps, scope.window().length());
  Table synonyms("synonyms", {{"name"}, {"common"}});
  for (const LabelId id : trace.semantics().labels.ids()) {
    if (const std::size_t synonym = trace.semantics().labels[id].synonym; synonym > 0)
      synonyms.add(trace.events().dictionary[id].name, trace.semantics().synonyms[synonym - 1]);
  }
  return tables_of(operator_totals(scope, options.text(kOpsBy.name)), kernel_totals(scope, false),
                   std::move(run), std::move(synonyms));
}

/// One of the two runs, and how many times its figures are to be divided.
struct Run {
  const Parts* parts;
  std::int64_t divisor;
};

using CommonNames = std::map<std::string, std::string, std::less<>>;

/// A row for each key of either run, the largest change first.
Table compared(const std::array<Run, 2>& runs, std::string_view source, std::string_view measure, Table both,
               const CommonNames& renamed = {}) {
  for (const Run& run : runs) {
    Table side = run.parts->total(source);
    const Cells time = side[measure], calls = side["calls"];
    for (const Run& column : runs) {
      const std::string prefix = &column == runs.data() ? "base" : "new";
      side.derive({prefix + "_calls", Unit::real}, [&](std::size_t row) {
        return &column == &run ? calls.real(row) / static_cast<double>(run.divisor) : 0.0;
      });
      side.derive({prefix + "_ns", Unit::nanoseconds},
                  [&](std::size_t row) { return &column == &run ? time[row] / run.divisor : 0; });
    }
    both.append(side);
  }
  for (const auto& [name, common] : renamed) {
    const TextId to = both.intern(common);
    std::ranges::replace(both.raw(both.column("name")), Table::encode(index_of(both.intern(name))),
                         Table::encode(index_of(to)));
  }
  merge_rows(both);
  both.keep_if([base = both["base_ns"], now = both["new_ns"]](std::size_t row) {
    return base[row] != 0 || now[row] != 0;
  });
  const Cells base = both["base_ns"], now = both["new_ns"];
  both.derive({"delta_ns", Unit::nanoseconds, "Change"},
              [&](std::size_t row) { return now[row] - base[row]; });
  both.derive({"ratio", Unit::real, "New / base"},
              [&](std::size_t row) { return now.real(row) / base.real(row); });
  both.derive({"size", Unit::nanoseconds}, [&](std::size_t row) { return std::abs(now[row] - base[row]); });
  both.sort_by({"-size", "-new_ns", "name"});
  both.drop({"size"});
  return both;
}

/// For rows with the keys of another table.
Table comparison_like(const Table& table, std::string name, std::string title) {
  std::vector<ColumnSpec> columns;
  for (const std::string_view key : {"name", "shapes", "stack"}) {
    if (table.has(key)) columns.push_back(table.columns[table.column(key)]);
  }
  columns.insert(columns.end(), {{"base_calls", Unit::real},
                                 {"new_calls", Unit::real},
                                 {"base_ns", Unit::nanoseconds, "Base"},
                                 {"new_ns", Unit::nanoseconds, "New"}});
  return {std::move(name), std::move(columns), {.title = std::move(title), .row_limit = 12}};
}

/// Where each run has a name of its own for one operator, they meet under the common one.
CommonNames common_names(const Parts& base, const Parts& now) {
  std::array<CommonNames, 2> used;
  for (const Parts* run : {&base, &now}) {
    const Table table = run->total("synonyms");
    for (const std::size_t row : table.rows())
      used.at(run == &now ? 1 : 0).emplace(table["name"].text(row), table["common"].text(row));
  }
  CommonNames renamed;
  for (const auto& [name, common] : used[0]) {
    for (const auto& [other, its_common] : used[1]) {
      if (common == its_common && !used[1].contains(name) && !used[0].contains(other))
        renamed.insert({{name, common}, {other, common}});
    }
  }
  return renamed;
}

Report compare_runs(const Parts& base, const Parts& now, const Options& options) {
  const Table base_run = base.total("run"), new_run = now.total("run");
  const bool per_step = base_run["steps"][0] > 0 && new_run["steps"][0] > 0;
  const std::array runs{Run{&base, per_step ? base_run["steps"][0] : std::ssize(base)},
                        Run{&now, per_step ? new_run["steps"][0] : std::ssize(now)}};
  const bool has_devices = base.total("kernels").size() > 0 && now.total("kernels").size() > 0;
  const std::string_view per = per_step ? ", per step" : "";

  Table ops =
      compared(runs, "ops", has_devices ? "self_device_ns" : "self_cpu_ns",
               comparison_like(base.front()["ops"], "ops",
                               fmt::format("Operators' self {} time{}", has_devices ? "device" : "CPU", per)),
               common_names(base, now));
  ops.display.if_empty = kNoOperators;
  Table kernels =
      compared(runs, "kernels", "total_ns",
               comparison_like(base.front()["kernels"], "kernels", fmt::format("Kernels{}", per)));
  kernels.display.row_limit = 6;

  Table totals("totals", {{"what", Unit::text, "In all"},
                          {"base_ns", Unit::nanoseconds, "Base"},
                          {"new_ns", Unit::nanoseconds, "New"},
                          {"delta_ns", Unit::nanoseconds, "Change"},
                          {"ratio", Unit::real, "New / base"}});
  const auto add_total = [&](std::string_view what, Nanos of_base, Nanos of_new) {
    totals.add(what, of_base, of_new, of_new - of_base,
               static_cast<double>(of_new) / static_cast<double>(of_base));
  };
  const std::string_view elapsed = per_step ? "steps_ns" : "window_ns";
  add_total(per_step ? "step" : "run", base_run[elapsed][0] / runs[0].divisor,
            new_run[elapsed][0] / runs[1].divisor);
  if (has_devices) add_total("device work", kernels["base_ns"].sum(), kernels["new_ns"].sum());
  Notes notes = notes_on_grouping(ops, options.text(kOpsBy.name));
  if (!per_step && base_run["steps"][0] + new_run["steps"][0] > 0)
    notes.push_back(lacking("Only one of the runs has steps, so these are totals and not per step."));
  return {tables_of(std::move(ops), std::move(kernels), std::move(totals)), std::move(notes)};
}

constexpr std::array kDiffOptions{kOpsBy};

}  // namespace

extern const Analysis kDiff{.name = "diff",
                            .help = "What changed between two runs, per step, on any two vendors",
                            .example = "before.json.gz after.json.gz --by shape",
                            .options = kDiffOptions,
                            .reduce = reduce_diff,
                            .compare = compare_runs};

}  // namespace opscope
