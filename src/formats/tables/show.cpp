// Standard output and standard error.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "formats/tables/progress_bar.h"
#include "formats/tables/render.h"
#include "model/text.h"

namespace opscope {
namespace {

class StandardOutput final : public Output {
 public:
  void write(std::string_view bytes) override {
    if (!file_.write_all(bytes)) throw SystemError::last("standard output cannot be written");
  }

 private:
  Descriptor file_{::dup(STDOUT_FILENO)};
};

/// Returns the names of the others.
std::vector<std::string> keep_table(Report& report, const std::string& name) {
  std::vector<std::string> others;
  for (const Table& table : report.tables) {
    if (table.name != name) others.push_back(table.name);
  }
  std::erase_if(report.tables, [&](const Table& table) { return table.name != name; });
  if (report.tables.empty()) throw Error("there is no table {}; there are {}", name, fmt::join(others, ", "));
  return others;
}

}  // namespace

void show(Report report, Showing showing) {
  StandardOutput output;
  if (!showing.table.empty()) {
    keep_table(report, showing.table);
    Table& table = report.tables.front();
    if (!table.has_headings()) {
      for (ColumnSpec& spec : table.columns) spec.heading = spec.key;
    }
  }
  if (showing.format == "json") {
    write_json(report, output);
  } else if (showing.format == "csv") {
    if (report.main_table.empty() && report.tables.size() > 1) {
      const auto others = keep_table(report, std::string(report.tables.front().name));
      say(fmt::format("CSV holds one table. --table gives the others: {}", fmt::join(others, ", ")));
    }
    write_csv(report, output);
    print_notes(report.notes);
  } else if (showing.format == "markdown") {
    output.write(render_markdown(report, showing.view));
  } else {
    fit_to_terminal(STDOUT_FILENO, showing.view);
    output.write(render_terminal(report, showing.view));
  }
}

void say(std::string_view message) {
  std::fputs(fmt::format("opscope: {}\n", printable(message)).c_str(), stderr);
}

void print_notes(const Notes& notes) {
  for (const Note& note : notes) say(note.message);
}

void fit_to_terminal(int descriptor, View& view) {
  constexpr std::size_t kNarrowest = 40;
  constexpr std::size_t kWidest = 160;
  if (const std::size_t width = terminal_width(descriptor); width > 0) {
    view.width = std::clamp(width, kNarrowest, kWidest);
  }
  const char* no_colour = std::getenv("NO_COLOR");
  view.colour = ::isatty(descriptor) != 0 && (no_colour == nullptr || *no_colour == '\0');
}

}  // namespace opscope
