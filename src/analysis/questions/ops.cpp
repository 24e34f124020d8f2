#include "analysis/questions/ops.h"

#include <algorithm>
#include <array>

#include "analysis/calls/call_totals.h"
#include "model/interned_once.h"
#include "model/replace.h"

namespace opscope {
namespace {

std::optional<Contexts> contexts_for(const Trace& trace, std::string_view by) {
  constexpr std::size_t kFrames = 5;
  if (by == "stack") return stacks_of(trace, kFrames, true);
  if (by == "module") return modules_of(trace);
  if (by == "annotation") return annotations_of(trace);
  if (by == "category") return categories_of(trace);
  if (by == "phase") return phases_of(trace);
  return std::nullopt;
}

/// By self device time where there are devices, else by self CPU time.
Report finish_ops(const Parts& parts, const Options& options) {
  Table table = parts.total("ops");
  const bool has_devices = table["self_device_ns"].sum() > 0;
  table.sort_by({"-self_device_ns", "-self_cpu_ns", "name", "kind"});
  table.derive_share(has_devices ? "self_device_ns" : "self_cpu_ns");
  table.display.title = has_devices ? "Operators, by self device time" : "Operators, by self CPU time";
  const bool is_wide = table.has("shapes") || table.has("stack");
  table.show_only({"name", "shapes", "stack", "calls", is_wide ? "" : "cpu_total_ns", "self_cpu_ns",
                   has_devices && !is_wide ? "device_total_ns" : "", has_devices ? "self_device_ns" : "",
                   "share"});
  Notes notes = notes_on_grouping(table, options.text(kOpsBy.name));
  return {tables_of(std::move(table)), std::move(notes)};
}

}  // namespace

Table operator_totals(const Scope& scope, std::string_view by) {
  const bool without_names = !by.empty() && by != "name" && by != "shape" && by != "stack";
  std::string heading(without_names ? by : "operator");
  heading[0] = static_cast<char>(std::toupper(heading[0]));
  Table table("ops",
              {{"name", Unit::text, heading},
               {"kind"},
               {"shapes", Unit::text, "Shapes"},
               {"stack", Unit::text, "Stack, from the inside"},
               {"calls", Unit::count, "Calls"},
               {"cpu_total_ns", Unit::nanoseconds, "CPU total"},
               {"self_cpu_ns", Unit::nanoseconds, "Self CPU"},
               {"device_total_ns", Unit::nanoseconds, "Device total"},
               {"self_device_ns", Unit::nanoseconds, "Self device"}},
              {.title = "", .if_empty = kNoOperators});
  CallTotaller totaller({.by_shapes = by == "shape", .without_names = without_names}, table.own_texts());
  totaller.add(scope, contexts_for(scope.trace, by));
  InternedOnce<Kind> kinds(table.own_texts(), index_of(Kind::api));
  InternedOnce<TextId> stacks(table.own_texts(), table.texts().size());
  for (const auto& group : totaller.groups()) {
    const CallKey& key = group.key;
    const CallTotals& totals = group.totals;
    if (key.kind == Kind::api || (totals.calls == 0 && totals.device.total == 0)) continue;
    table.add(key.name, kinds(key.kind, [&] { return without_names ? by : kind_name(key.kind); }), key.shapes,
              stacks(key.context, [&] { return replaced(table.texts()[key.context], {{"\n", " < "}}); }),
              totals.calls, totals.cpu.total, totals.cpu.self, totals.device.total, totals.device.self);
  }
  std::int64_t unowned = 0;
  Nanos time = 0;
  for (const Work& work : scope.work()) {
    if (work.owner != kNone<CallId>) continue;
    ++unowned;
    time += scope.trace.events().duration[work.event];
  }
  if (unowned > 0) table.add(kUnattributed, "unattributed", "", "", unowned, 0, 0, time, time);
  if (by != "shape") table.drop({"shapes"});
  if (by != "stack") table.drop({"stack"});
  return table;
}

Notes notes_on_grouping(const Table& totals, std::string_view by) {
  const auto has_none = [&](std::string_view key, std::string_view blank) {
    const Cells cells = totals[key];
    for (const std::size_t row : totals.rows()) {
      if (cells.text(row) != blank && cells.text(row) != kUnattributed) return false;
    }
    return totals.size() > 0;
  };
  if (by == "shape" && has_none("shapes", "")) return {lacking(kNoShapes)};
  if ((by == "stack" && has_none("stack", "")) || (by == "module" && has_none("name", kNoModule)))
    return {lacking(
        fmt::format("No {}s in this trace. To see some, record with with_stack=True, or --stacks.", by))};
  return {};
}

constexpr std::array kOpsOptions{kOpsBy};

extern const Analysis kOps{
    .name = "ops",
    .help = "Operators and annotations with their CPU and device time, by name, shape, module and more",
    .example = "trace.json.gz --by module",
    .options = kOpsOptions,
    .reduce =
        [](const Scope& scope, const Options& options) {
          return tables_of(operator_totals(scope, options.text(kOpsBy.name)));
        },
    .finish = finish_ops};

}  // namespace opscope
