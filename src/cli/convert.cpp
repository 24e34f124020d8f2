#include <algorithm>
#include <memory>

#include "analysis/engine/question.h"
#include "analysis/questions/clocks.h"
#include "cli/hand_over.h"
#include "cli/heap.h"
#include "cli/verbs.h"
#include "formats/read.h"
#include "formats/write.h"

namespace opscope::cli {
namespace {

struct Conversion {
  std::vector<std::string> paths;
  std::string output;
  WriteOptions options;
  Arguments cuts;
};

/// Of the filters, those that cut a trace: ranks, the window, steps and times.
std::span<const Option> cut_options() {
  const auto filters = filter_options();
  return {filters.begin(), std::ranges::find(filters, "device", &Option::name)};
}

void convert(const Conversion& request) {
  const Options cuts(request.cuts, cut_options());
  const Selection selection = selection_of(cuts);
  if (has_url(request.paths)) {
    Arguments all = request.cuts;
    all.insert({{"path", request.paths},
                {"output", {request.output}},
                {"format", {request.options.format}},
                {"weight", {request.options.weight}}});
    hand_over("convert", all);
  }
  suit_heap_to(request.paths);
  Job job;
  watched([&](Progress& progress) {
    job = hold(open_job(request.paths), progress, RankList(cuts.text("rank")), cuts.integer("window"));
  });
  const auto trace = as_one_trace(select(job, selection), clock_offsets(job));
  write_trace(*trace, request.output, request.options);
  print_notes(job.own_notes);
  print_notes(trace->notes());
}

}  // namespace

void add_convert(CLI::App& app) {
  const auto request = std::make_shared<Conversion>();
  CLI::App* verb = app.add_subcommand(
      "convert", "Write a trace, a part of it, or a job's ranks as one, in another format");
  verb->group("Other commands");
  verb->footer("Example: opscope convert trace.json.gz --step 7 -o step7.pftrace");
  add_paths(*verb, request->paths);
  verb->add_option(
          "-o,--output", request->output,
          "Ends in .json, .pftrace, .opscope, .folded or .speedscope.json; add .gz or .zst to compress")
      ->required()
      ->type_name("PATH");
  verb->add_option("--format", request->options.format, "In place of the extension")
      ->check(CLI::IsMember(format_names()))
      ->type_name("");
  verb->add_option("--weight", request->options.weight, "For stacks; device time if the trace has any")
      ->check(CLI::IsMember({"cpu", "device"}))
      ->type_name("");
  add_options(*verb, cut_options(), request->cuts, "Filters");
  verb->callback([request] { convert(*request); });
}

}  // namespace opscope::cli
