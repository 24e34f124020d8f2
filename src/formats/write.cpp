#include "formats/write.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "formats/chrome/writer.h"
#include "formats/dialect/vocabulary.h"
#include "formats/interpret.h"
#include "formats/native/writer.h"
#include "formats/perfetto/writer.h"
#include "formats/stacks/writer.h"

namespace opscope {
namespace {

using stacks::Weight;

struct Format {
  std::string_view name;
  std::string_view extension;
  void (*write)(const Trace&, Weight, Output&);
  bool is_weighted = false;
};

/// The first extension that fits wins.
constexpr auto kFormats = std::to_array<Format>({
    {"speedscope", ".speedscope.json", stacks::write_speedscope, true},
    {"chrome", ".json", [](const Trace& trace, Weight, Output& output) { chrome::write(trace, output); }},
    {"perfetto", ".pftrace",
     [](const Trace& trace, Weight, Output& output) { perfetto::write(trace, output); }},
    {"opscope", ".opscope",
     [](const Trace& trace, Weight, Output& output) { native::write(trace.raw(), output); }},
    {"folded", ".folded", stacks::write_folded, true},
});

const Format& choose_format(const std::string& path, const WriteOptions& options) {
  const std::string_view name = options.format.empty() ? format_of_path(path) : options.format;
  const auto* format = std::ranges::find(kFormats, name, &Format::name);
  if (format != kFormats.end()) return *format;
  if (!name.empty()) throw Error("'{}' is not a format; there are {}", name, fmt::join(format_names(), ", "));
  std::vector<std::string_view> extensions;
  for (const Format& known : kFormats) extensions.push_back(known.extension);
  throw Error("{} does not show its format. Name one, or end the path in one of: {}", path,
              fmt::join(extensions, ", "));
}

Weight choose_weight(const Trace& trace, const Format& format, const std::string& weight) {
  if (weight.empty()) return trace.work().empty() ? Weight::cpu : Weight::device;
  if (!format.is_weighted) throw Error("a weight applies only to folded stacks and speedscope");
  if (weight == "cpu") return Weight::cpu;
  if (weight != "device") throw Error("'{}' is not a weight; there are cpu and device", weight);
  if (trace.work().empty())
    throw Error("the trace has no device work to weigh stacks by; use the cpu weight");
  return Weight::device;
}

}  // namespace

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const Format& format : kFormats) names.emplace_back(format.name);
  return names;
}

std::string_view format_of_path(std::string_view path) {
  if (path.ends_with(".gz") || path.ends_with(".zst")) path = path.substr(0, path.rfind('.'));
  const auto* format =
      std::ranges::find_if(kFormats, [&](const Format& f) { return path.ends_with(f.extension); });
  return format == kFormats.end() ? "" : format->name;
}

void write_trace(const Trace& trace, const std::string& path, const WriteOptions& options) {
  const Format& format = choose_format(path, options);
  const Weight weight = choose_weight(trace, format, options.weight);
  std::unique_ptr<Output> output = std::make_unique<FileOutput>(path);
  if (path.ends_with(".gz")) output = gzip_into(std::move(output));
  if (path.ends_with(".zst")) output = zstd_into(std::move(output));
  format.write(trace, weight, *output);
  output->finish();
}

Job select(const Job& job, const Selection& selection) {
  if (selection.is_everything()) return job;
  Job part{{}, job.own_notes};
  std::exception_ptr why_none;
  for (const Rank& rank : job.ranks) {
    try {
      part.ranks.push_back({rank.number, rank.source, interpret(cut(*rank.trace, selection))});
    } catch (const NothingSelected&) {
      why_none = std::current_exception();
    }
  }
  if (part.ranks.empty()) std::rethrow_exception(why_none);
  return part;
}

std::shared_ptr<const Trace> as_one_trace(const Job& job, const ClockOffsets& offsets) {
  if (job.ranks.size() > 1) return interpret(merge_ranks(job.ranks, offsets));
  const Rank& rank = job.ranks.front();
  if (rank.trace->semantics().rank.value_or(0) == rank.number) return rank.trace;
  // A rank known only from the file's name would be lost under a new name.
  RawTrace copy = cut(*rank.trace, {});
  copy.set_metadata(vocabulary::kDistributedInfo, fmt::format(R"({{"rank":{}}})", rank.number));
  return interpret(std::move(copy));
}

}  // namespace opscope
