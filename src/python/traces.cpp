// Loading, analysing and writing traces.

#include <nanobind/stl/map.h>

#include "analysis/calls/key_averages.h"
#include "analysis/questions/clocks.h"
#include "analysis/registry.h"
#include "formats/graphs/replayed_ops.h"
#include "formats/interpret.h"
#include "formats/parts/wire.h"
#include "formats/read.h"
#include "formats/tables/progress_bar.h"
#include "formats/write.h"
#include "model/text.h"
#include "python/binding.h"

namespace opscope::python {
namespace {

/// Runs a read that Ctrl-C can stop, and returns its result.
template <class Read>
auto watched(const Read& read) {
  std::invoke_result_t<Read, Progress&> result;
  const auto run = [&](Progress& progress) {
    const Workers workers;
    result = read(progress);
  };
  const auto interrupted = [] {
    const nb::gil_scoped_acquire gil;
    return PyErr_CheckSignals() != 0;
  };
  try {
    const nb::gil_scoped_release unlocked;
    read_watched(run, interrupted);
  } catch (...) {
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    throw;
  }
  return result;
}

Sources open_paths(const std::vector<Path>& paths) {
  // A job that fits is read once. Of a larger one, the rest is read for each question.
  constexpr std::size_t kKeptBytes = 400'000'000;
  return watched([&](Progress& progress) {
    Sources sources = open_job({paths.begin(), paths.end()});
    sources.preload(kKeptBytes, progress);
    return sources;
  });
}

/// Files that were fetched: each one's path and name, and whether it was only found in a folder.
Sources open_fetched(const std::vector<std::tuple<Path, std::string, bool>>& files) {
  Sources sources;
  for (const auto& [path, name, is_optional] : files)
    sources.add(
        [file = JobFile{path, name, is_optional}](Progress& progress) { return load_file(file, progress); },
        0);
  return sources;
}

void bind_questions(nb::module_& module) {
  nb::class_<Part>(module, "Part")
      .def("__getstate__",
           [](const Part& part) {
             const std::string wire = to_wire(part);
             return nb::bytes(wire.data(), wire.size());
           })
      .def("__setstate__", [](Part& part, const nb::bytes& wire) {
        new (&part) Part(from_wire({wire.c_str(), wire.size()}));
      });
  module.def("unreadable", [](const std::string& name, const std::string& fault) {
    return Part{{.name = name, .fault = fault}};
  });
  nb::class_<Question>(module, "Question")
      .def("__init__",
           [](Question* question, std::string_view name, Arguments arguments) {
             new (question) Question(find_analysis(name), std::move(arguments));
           })
      .def("reduce",
           [](const Question& question, const Sources& sources, bool is_whole_job) {
             return watched(
                 [&](Progress& progress) { return question.reduce(sources, progress, is_whole_job); });
           })
      .def("finish", &Question::finish, Computes());

  using OptionTuples = std::vector<std::tuple<std::string_view, std::string_view, std::string_view>>;
  const auto as_tuples = [](std::span<const Option> options) {
    OptionTuples tuples;
    for (const Option& option : options) tuples.emplace_back(option.name, option.value, option.help);
    return tuples;
  };
  module.def("filters", [=] { return as_tuples(filter_options()); });
  module.def("analyses", [=] {
    std::vector<std::tuple<std::string_view, std::string_view, bool, OptionTuples>> all;
    for (const Analysis* analysis : analyses())
      all.emplace_back(analysis->name, analysis->help, analysis->compare != nullptr,
                       as_tuples(analysis->options));
    return all;
  });
}

void bind_job(nb::module_& module) {
  nb::class_<Sources>(module, "Sources")
      .def("with_captures",
           [](Sources sources, const Sources& captures) {
             return watched([&](Progress& progress) {
               use_captures(sources, captures, progress);
               return sources;
             });
           })
      .def("hold", [](const Sources& sources, Arguments cuts) {
        const Options options(std::move(cuts), filter_options());
        return watched([&](Progress& progress) {
          return select(hold(sources, progress, RankList(options.text("rank")), options.integer("window")),
                        selection_of(options));
        });
      });
  nb::class_<Job>(module, "Job")
      .def("sources", &Job::sources)
      .def(
          "key_averages",
          [](const Job& job, bool by_shapes, std::size_t stack_frames, bool each_call) {
            return key_averages(job, {.by_shapes = by_shapes, .each_call = each_call}, stack_frames);
          },
          Computes())
      .def(
          "write",
          [](const Job& job, const Path& path, const std::string& format, const std::string& weight) {
            write_trace(*as_one_trace(job, clock_offsets(job)), path, {format, weight});
          },
          Computes())
      .def("joined", [](Job job, const Job& other) {
        job.ranks.insert(job.ranks.end(), other.ranks.begin(), other.ranks.end());
        return job;
      });
}

}  // namespace

void bind_traces(nb::module_& module) {
  bind_tables(module);
  bind_job(module);
  bind_questions(module);
  module.def("open", open_paths);
  module.def("open_fetched", open_fetched);
  module.def("load", [](const std::vector<Path>& paths) {
    return watched(
        [&](Progress& progress) { return hold(open_job({paths.begin(), paths.end()}), progress); });
  });
  module.def(
      "load_text",
      [](std::string_view text, std::string source) {
        return job_of(interpret(read_trace(open_memory(text))), std::move(source));
      },
      Computes());
  module.def("format_of_path", [](const Path& path) { return format_of_path(path.native()); });
  module.def("parse_duration", parse_duration);
  module.def("write_text", [](const Path& path, std::string_view text) {
    FileOutput file(path);
    file.write(text);
    file.finish();
  });
  module.def("printable", printable);
}

}  // namespace opscope::python
