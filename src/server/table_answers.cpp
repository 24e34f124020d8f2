#include "server/table_answers.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <numeric>

#include "formats/json/tokens.h"
#include "formats/tables/render.h"
#include "model/short_name.h"

namespace opscope::server {
namespace {

std::string_view unit_name(Unit unit) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"text", "symbol", "id", "flag", "count", "nanoseconds", "bytes",
                                       "share", "real", "flops", "flop_rate", "byte_rate"});
  static_assert(kNames.size() == index_of(Unit::byte_rate) + 1);
  return kNames.at(index_of(unit));
}

std::string layout_of(const Table& table) {
  const std::string columns = json_list(table.columns, [](const ColumnSpec& spec) {
    return fmt::format(R"({{"key":{},"unit":"{}","heading":{}}})", json::quoted(spec.key),
                       unit_name(spec.unit), json::quoted(spec.heading));
  });
  return fmt::format(R"({{"name":{},"title":{},"ifEmpty":{},"isProse":{},"total":{},"columns":{}}})",
                     json::quoted(table.name), json::quoted(table.display.title),
                     json::quoted(table.display.if_empty), table.display.layout == Display::Layout::prose,
                     table.size(), columns);
}

Table shortened(const Table& table, std::size_t most_rows) {
  std::vector<std::size_t> rows(table.size());
  std::iota(rows.begin(), rows.end(), 0);
  // A table with no headings is a curve or a map, which is drawn whole.
  if (table.size() <= most_rows || !table.has_headings()) return table.extract(rows);
  // In a tree, a parent is at least as heavy as its children, and comes first.
  if (table.has("parent") && table.has("share")) {
    const Cells share = table["share"];
    std::ranges::nth_element(rows, rows.begin() + std::ptrdiff_t(most_rows), {},
                             [&](std::size_t row) { return std::pair(-share.real(row), row); });
  }
  rows.resize(most_rows);
  std::ranges::sort(rows);
  return table.extract(rows);
}

void add_short_names(Table& table) {
  constexpr std::size_t kWidth = 90;
  for (const ColumnSpec& spec : std::vector(table.columns)) {
    if (spec.unit != Unit::symbol) continue;
    const Cells names = table[spec.key];
    table.derive({spec.key + "_short"}, [&](std::size_t row) { return short_name(names.text(row), kWidth); });
  }
}

}  // namespace

std::string report_for_page(const Report& report, std::size_t most_rows) {
  StringOutput output;
  output.write(fmt::format(R"({{"layouts":{},"answer":)", json_list(report.tables, layout_of)));
  Report sent{{}, report.notes};
  for (const Table& table : report.tables)
    add_short_names(sent.tables.emplace_back(shortened(table, most_rows)));
  write_json(sent, output);
  return output.text + '}';
}

std::string table_as_csv(Report report, std::string_view table) {
  std::erase_if(report.tables, [&](const Table& other) { return other.name != table; });
  if (report.tables.empty()) throw Error("there is no table {}", table);
  StringOutput output;
  write_csv(report, output);
  return std::move(output.text);
}

std::string registry_for_page() {
  const auto option = [](const Option& known) {
    return fmt::format(R"({{"name":{},"value":{},"help":{}}})", json::quoted(known.name),
                       json::quoted(known.value), json::quoted(known.help));
  };
  return json_list(analyses(), [&](const Analysis* analysis) {
    return fmt::format(R"({{"name":{},"help":{},"compares":{},"options":{}}})", json::quoted(analysis->name),
                       json::quoted(analysis->help), analysis->compare != nullptr,
                       json_list(analysis->options, option));
  });
}

std::string members_for_page(const Run& run) {
  return json_list(run.roster().members, [&](const Member& member) {
    return fmt::format(R"({{"rank":{},"window":{},"file":{}}})", member.rank, member.window,
                       json::quoted(std::filesystem::path(run.origin(member).name).filename().native()));
  });
}

}  // namespace opscope::server
