#include <array>
#include <cmath>
#include <numbers>

#include "analysis/engine/analysis.h"
#include "model/statistics.h"

namespace opscope {
namespace {

constexpr int kRegressed = 1;
constexpr int kCannotTell = 3;
constexpr std::size_t kFewestSamples = 3;

double threshold_of(const Options& options) {
  std::string_view text = options.text("max-regression", "5%");
  const double percent =
      text.ends_with('%') ? parse_number(text.substr(0, text.size() - 1)).value_or(-1) : -1;
  if (percent < 0) throw Error("--max-regression takes a percentage, like 5%, not '{}'", text);
  return percent / 100;
}

/// The samples are the steps, or the outermost calls that `--name` or `--annotation` picks.
Tables reduce_check(const Scope& scope, const Options& options) {
  const Trace& trace = scope.trace;
  std::vector<Interval> samples;
  if (options.has("name")) {
    const auto outermost = trace.outermost([&](CallId id) { return scope.has(id); });
    for (const CallId id : outermost.ids()) {
      if (outermost[id] == id) samples.push_back(trace.interval(id));
    }
    for (const Work& work : samples.empty() ? scope.work() : std::span<const Work>())
      samples.push_back(trace.interval(work.event));
  } else if (options.has("annotation")) {
    samples = scope.annotations();
  } else {
    for (const Step& step : scope.steps()) samples.push_back(trace.interval(step.event));
  }
  Table table("samples", {{"nth", Unit::id}, {"duration_ns", Unit::nanoseconds, "", Merge::median}});
  for (const Interval& sample : samples) table.add(table.size(), sample.length());
  return tables_of(std::move(table));
}

struct Estimate {
  std::size_t samples = 0;
  Nanos middle = 0;
  /// Of the median, as a part of it.
  double standard_error = 0;
};

Estimate estimate(const Parts& parts) {
  std::vector<Nanos> durations;
  // Ranks take their steps together, so a step is one sample however many there are.
  for (const Parts& window : parts.by_window()) {
    const Table samples = window.total("samples");
    durations.insert(durations.end(), samples["duration_ns"].raw().begin(),
                     samples["duration_ns"].raw().end());
  }
  const Nanos middle = median(durations);
  const auto count = static_cast<double>(durations.size());
  return {
      durations.size(), middle,
      robust_deviation(durations) / static_cast<double>(middle) * std::sqrt(std::numbers::pi / 2 / count)};
}

/// Student's t for 99% on one side, by the first terms of its Cornish-Fisher expansion.
double t_quantile(double freedom) {
  constexpr double kZ = 2.326;
  return kZ + (std::pow(kZ, 3) + kZ) / (4 * freedom) +
         (5 * std::pow(kZ, 5) + 16 * std::pow(kZ, 3) + 3 * kZ) / (96 * freedom * freedom);
}

Report compare_steps(const Parts& base_parts, const Parts& new_parts, const Options& options) {
  const double threshold = threshold_of(options);
  const Estimate base = estimate(base_parts), now = estimate(new_parts);
  const bool has_enough =
      std::min(base.samples, now.samples) >= kFewestSamples && base.middle > 0 && now.middle > 0;
  const double ratio = static_cast<double>(now.middle) / static_cast<double>(base.middle);
  const double noise = has_enough ? t_quantile(static_cast<double>(base.samples + now.samples - 2)) *
                                        std::hypot(base.standard_error, now.standard_error)
                                  : NAN;
  const bool regressed = ratio / (1 + noise) > 1 + threshold;
  const bool passed = ratio * (1 + noise) <= 1 + threshold;
  const std::string_view verdict = regressed ? "regression" : passed ? "pass" : "cannot tell";
  const std::string finding =
      has_enough
          ? fmt::format("the median went from {} to {}, {:+.1f}% give or take {}, and {} is allowed.{}",
                        format_duration(base.middle), format_duration(now.middle), 100 * (ratio - 1),
                        format_share(noise), format_share(threshold),
                        regressed || passed
                            ? ""
                            : " The noise is too large: record more steps, or on a quieter machine.")
          : fmt::format(
                "the runs have {} and {} steps, and it takes {} of each to know the noise. Record with a "
                "schedule and call prof.step(), or pick a repeated range with --annotation.",
                base.samples, now.samples, kFewestSamples);
  Table table("check",
              {{"verdict"},
               {"base_ns", Unit::nanoseconds},
               {"new_ns", Unit::nanoseconds},
               {"change", Unit::real},
               {"noise", Unit::real},
               {"threshold", Unit::real},
               {"base_samples", Unit::count},
               {"new_samples", Unit::count},
               {"message", Unit::text, "Verdict"}},
              {.title = "", .layout = Display::Layout::prose});
  table.add(verdict, base.middle, now.middle, ratio - 1, noise, threshold, base.samples, now.samples,
            fmt::format("{}: {}", verdict, finding));
  return {tables_of(std::move(table)), {}, regressed ? kRegressed : passed ? 0 : kCannotTell};
}

constexpr std::array kCheckOptions{
    Option{"max-regression", "PERCENT", "How much slower a step may be; 5% by default"}};

}  // namespace

extern const Analysis kCheck{
    .name = "check",
    .help = "For CI: exits with 1 if steps got slower, and with 3 if the noise hides it",
    .example = "main.opscope branch.opscope --max-regression 5%",
    .options = kCheckOptions,
    .has_named_rows = false,
    .check = [](const Options& options) { threshold_of(options); },
    .reduce = reduce_check,
    .compare = compare_steps};

}  // namespace opscope
