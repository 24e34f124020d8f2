#pragma once

#include <simdjson.h>
#include <tbb/global_control.h>

#include <cstdint>
#include <cstdlib>

#include "analysis/calls/key_averages.h"
#include "analysis/registry.h"
#include "formats/chrome/writer.h"
#include "formats/interpret.h"
#include "formats/native/writer.h"
#include "formats/perfetto/writer.h"
#include "formats/read.h"
#include "formats/stacks/writer.h"
#include "formats/tables/render.h"

namespace opscope::fuzz {

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// Runs every writer, and an analysis that the input picks, on what `read` gives.
/// Refusing the input with an `Error` is fine.
template <class Read>
void exercise(const Read& read, bool has_valid_args = true) {
  static const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
  Job job;
  try {
    job = job_of(interpret(read()), "fuzz");
  } catch (const Error&) {
    return;
  }
  const Trace& trace = *job.ranks[0].trace;
  // Two ranks, so that collectives are matched too.
  job.ranks.push_back({job.ranks[0].number + 1, "twin", job.ranks[0].trace});
  const Question question(*analyses()[trace.events().dictionary.bytes() % analyses().size()]);
  Progress unwatched;
  const std::vector<Part> parts = question.reduce(job.sources(), unwatched);
  const Report report = question.finish(list_of(parts), list_of(parts));
  require(render_terminal(report, {}).find('\x1b') == std::string::npos);
  require(render_html(report, {}).find("<script") == std::string::npos);
  StringOutput json;
  write_json(report, json);
  simdjson::dom::parser parser;
  require(parser.parse(json.text).error() == simdjson::SUCCESS);
  key_averages(job, {.by_shapes = true, .each_call = true}, 2);

  StringOutput others;
  perfetto::write(trace, others);
  stacks::write_folded(trace, stacks::Weight::cpu, others);
  stacks::write_speedscope(trace, stacks::Weight::device, others);
  StringOutput stored;
  native::write(trace.raw(), stored);
  require(read_trace(open_memory(stored.text)).events.size() == trace.events().size());
  StringOutput exported;
  chrome::write(trace, exported);
  if (!has_valid_args) return;
  const RawTrace back = read_trace(open_memory(exported.text));
  require(back.events.size() == trace.events().size());
  // Any further note would be a repair of our own output.
  require(back.notes.size() == trace.raw().notes.size());
}

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace opscope::fuzz
