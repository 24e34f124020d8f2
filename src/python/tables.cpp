// Tables and reports.

#include "formats/tables/render.h"
#include "python/binding.h"

namespace opscope::python {
namespace {

using NoteTuples = std::vector<std::tuple<std::string, std::int64_t, std::string>>;

const char* python_type(Unit unit) {
  if (unit == Unit::flag) return "bool";
  return is_text(unit) ? "text" : is_real(unit) ? "float" : "int";
}

Unit unit_of(std::string_view key, std::string_view type) {
  if (type == "int")
    return key.ends_with("_ns") ? Unit::nanoseconds : key.ends_with("_bytes") ? Unit::bytes : Unit::id;
  return type == "bool" ? Unit::flag : type == "float" ? Unit::real : Unit::symbol;
}

/// For the result of a query.
Report report_of(const std::string& name,
                 const std::vector<std::tuple<std::string, std::string, nb::list>>& columns,
                 const NoteTuples& notes) {
  std::vector<ColumnSpec> specs;
  specs.reserve(columns.size());
  for (const auto& [key, type, values] : columns) specs.push_back({key, unit_of(key, type), key});
  Table table(name, specs,
              {.title = "", .if_empty = "The query gave no rows.", .hides_blank_columns = false});
  for (std::size_t at = 0; at < specs.size(); ++at) {
    for (const nb::handle value : std::get<nb::list>(columns[at])) {
      const Unit unit = specs[at].unit;
      table.raw(at).push_back(value.is_none() ? Cells::kNull
                              : is_text(unit)
                                  ? Table::encode(index_of(table.intern(nb::cast<std::string_view>(value))))
                              : is_real(unit)      ? Table::encode(nb::cast<double>(value))
                              : unit == Unit::flag ? Table::encode(nb::cast<bool>(value))
                                                   : nb::cast<std::int64_t>(value));
    }
  }
  Report report{tables_of(std::move(table))};
  for (const auto& [code, count, message] : notes) report.notes.push_back({code, count, message});
  return report;
}

void bind_table(nb::module_& module) {
  nb::class_<Table>(module, "Table")
      .def_ro("name", &Table::name)
      .def("__len__", &Table::size)
      .def("columns",
           [](const Table& table) {
             std::vector<std::pair<std::string, std::string>> columns;
             columns.reserve(table.columns.size());
             for (const ColumnSpec& spec : table.columns)
               columns.emplace_back(spec.key, python_type(spec.unit));
             return columns;
           })
      .def("cells",
           [](const Table& table, const std::string& key) {
             return nb::bytearray(table[key].raw().data(), table[key].raw().size_bytes());
           })
      // Their bytes, and where each starts, as Arrow holds them.
      .def("joined_texts",
           [](const Table& table) {
             std::string bytes;
             std::vector<std::int64_t> offsets{0};
             for (const TextId id : table.texts().ids())
               offsets.push_back(std::ssize(bytes += table.texts()[id]));
             return std::pair(nb::bytes(offsets.data(), std::span(offsets).size_bytes()),
                              nb::bytes(bytes.data(), bytes.size()));
           })
      .def("texts", [](const Table& table) {
        std::vector<std::string_view> texts;
        for (const TextId id : table.texts().ids()) texts.push_back(table.texts()[id]);
        return texts;
      });
}

}  // namespace

void bind_tables(nb::module_& module) {
  bind_table(module);
  nb::class_<Report>(module, "Report")
      .def("__len__", [](const Report& report) { return report.tables.size(); })
      .def_ro("status", &Report::status)
      .def_ro("main_table", &Report::main_table)
      .def(
          "table", [](const Report& report, std::size_t at) -> const Table& { return report.tables.at(at); },
          nb::rv_policy::reference_internal)
      .def("notes",
           [](const Report& report) {
             NoteTuples tuples;
             for (const Note& note : report.notes) tuples.emplace_back(note.code, note.count, note.message);
             return tuples;
           })
      .def("terminal", [](const Report& report) { return render_terminal(report, {}); })
      .def("html", [](const Report& report) { return render_html(report, {}); })
      // The report is used up.
      .def(
          "show",
          [](Report& report, const std::string& format, const std::string& table,
             std::optional<std::size_t> rows) { show(std::move(report), {format, table, {.rows = rows}}); },
          nb::arg(), nb::arg(), nb::arg().none());
  module.def("report_of", report_of);
}

}  // namespace opscope::python
