#include <memory>

#include "analysis/registry.h"
#include "cli/hand_over.h"
#include "cli/heap.h"
#include "cli/verbs.h"
#include "formats/graphs/replayed_ops.h"
#include "formats/read.h"
#include "formats/tables/progress_bar.h"

namespace opscope::cli {
namespace {

/// These are the program's own. The rest are the analysis's.
constexpr auto kDoorOptions = std::to_array<Option>({
    {"table", "NAME", "Give only this table"},
    {"capture", "TRACE", "A recording of graphs' capture, which gives their replays operators and shapes"},
    {"cluster", "ADDRESS", "Read the ranks on the workers of this Dask scheduler"},
});

struct Inquiry {
  std::vector<std::string> paths;
  std::vector<std::string> new_paths;
  std::vector<std::string> query;
  Arguments arguments;
  Arguments door;
  Showing showing;
};

[[noreturn]] void answer_in_python(std::string_view verb, const Inquiry& inquiry) {
  Arguments all = inquiry.arguments;
  all.insert(inquiry.door.begin(), inquiry.door.end());
  all.insert({{"path", inquiry.paths},
              {"new", inquiry.new_paths},
              {"query", inquiry.query},
              {"format", {inquiry.showing.format}}});
  if (inquiry.showing.view.rows) all["top"] = {std::to_string(*inquiry.showing.view.rows)};
  hand_over(verb, all);
}

void answer(const Analysis& analysis, Inquiry& inquiry) {
  const Question question(analysis, inquiry.arguments);
  const Options door(inquiry.door, kDoorOptions);
  if (door.has("cluster") || has_url(inquiry.paths) || has_url(inquiry.new_paths) ||
      has_url(inquiry.door["capture"]))
    answer_in_python(analysis.name, inquiry);
  if (analysis.compare == nullptr) suit_heap_to(inquiry.paths);
  const auto reduce = [&](const std::vector<std::string>& paths) {
    std::vector<Part> parts;
    watched([&](Progress& progress) {
      Sources sources = open_job(paths);
      if (door.has("capture")) use_captures(sources, open_job(inquiry.door["capture"]), progress);
      parts = question.reduce(sources, progress);
    });
    return parts;
  };
  const std::vector<Part> parts = reduce(inquiry.paths);
  const std::vector<Part> new_parts =
      analysis.compare != nullptr ? reduce(inquiry.new_paths) : std::vector<Part>();
  Report report = question.finish(list_of(parts), list_of(new_parts));
  const int status = report.status;
  inquiry.showing.table = door.text("table");
  show(std::move(report), inquiry.showing);
  if (status != 0) throw CLI::RuntimeError(status);
}

void add_shared_options(CLI::App& verb, Inquiry& inquiry) {
  verb.add_option("-f,--format", inquiry.showing.format, "json and csv give every row, in nanoseconds")
      ->check(CLI::IsMember({"table", "json", "csv", "markdown"}))
      ->type_name("");
  verb.add_option("-n,--top", inquiry.showing.view.rows, "Rows to show in table and markdown; 0 for all")
      ->type_name("N");
  add_options(verb, kDoorOptions, inquiry.door);
  add_options(verb, filter_options(), inquiry.arguments, "Filters");
}

void add_one_path(CLI::App& verb, const std::string& name, std::vector<std::string>& paths,
                  const std::string& help) {
  verb.add_option(name, paths, help)->required()->expected(1)->allow_extra_args(false)->type_name("PATH");
}

}  // namespace

void add_analyses(CLI::App& app) {
  const auto inquiry = std::make_shared<Inquiry>();
  for (const Analysis* analysis : analyses()) {
    CLI::App* verb = app.add_subcommand(std::string(analysis->name), std::string(analysis->help));
    verb->group("Analyses");
    verb->footer(fmt::format("Example: opscope {} {}", analysis->name, analysis->example));
    // Only the verb that is used needs its options.
    verb->preparse_callback([=](std::size_t) {
      if (analysis->compare != nullptr) {
        add_one_path(*verb, "base", inquiry->paths, "The earlier run: a trace, or a folder of ranks");
        add_one_path(*verb, "new", inquiry->new_paths, "The later run");
      } else {
        add_paths(*verb, inquiry->paths);
      }
      add_options(*verb, analysis->options, inquiry->arguments);
      add_shared_options(*verb, *inquiry);
    });
    verb->callback([=] { answer(*analysis, *inquiry); });
  }

  CLI::App* sql =
      app.add_subcommand("sql", "Anything else: a query over the trace's events and the analyses' tables");
  sql->group("Analyses");
  sql->footer(
      "Example: opscope sql trace.json.gz 'select op, sum(duration_ns) as total_ns from work group by op "
      "order by 2 desc'");
  sql->preparse_callback([=](std::size_t) {
    add_one_path(*sql, "path", inquiry->paths, "A trace, or a folder of ranks");
    sql->add_option("query", inquiry->query,
                    "DuckDB's SQL, over events, calls, work, args, or a table like kernels")
        ->required()
        ->expected(1)
        ->allow_extra_args(false)
        ->type_name("");
    add_shared_options(*sql, *inquiry);
  });
  sql->callback([=] { answer_in_python("sql", *inquiry); });
}

}  // namespace opscope::cli
