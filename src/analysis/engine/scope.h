#pragma once

#include <optional>
#include <span>

#include "analysis/engine/pattern.h"
#include "model/selection.h"

namespace opscope {

struct Filter {
  Selection selection = {};
  std::optional<std::int64_t> device = {};
  std::optional<Pattern> annotation = {};
  std::optional<Pattern> name = {};
};

/// The part of one trace that a question is about. The rest stays in reach, as context.
class Scope {
 public:
  /// Throws `NothingSelected` if the filter leaves nothing.
  explicit Scope(const Trace& whole, const Filter& filter = {}, bool is_only_trace = true);

  const Trace& trace;
  /// No other rank will be merged with it.
  const bool is_alone;

  /// By start.
  std::span<const Work> work() const { return is_whole_ ? trace.work() : std::span<const Work>(work_); }
  /// For a piece of `trace.work()`.
  bool has(const Work& work) const { return is_whole_ || has_work_[index_of(&work - trace.work().begin())]; }
  bool has(CallId call) const { return is_whole_ || has_call_[call]; }
  /// For any host event: whether it began in the window.
  bool has(EventId event) const { return is_timeless_ || window_.contains(trace.events().start[event]); }
  /// Whether any of it is in the window.
  bool has(const Step& step) const;
  /// Those of `trace.steps()` that it has.
  std::vector<Step> steps() const;
  bool has_device(std::int64_t id) const { return id == device_.value_or(id); }
  /// Whether work passes the filters that are not about time.
  bool admits(const Work& work) const {
    return has_device(trace.devices()[work.device].id) && is_named(work.event);
  }
  bool is_named(EventId event) const { return named_.empty() || named_[trace.events().type_of(event).label]; }
  /// The time that is chosen: by default, from the first event to the last.
  const Union& window() const { return window_; }
  /// The ranges that `--annotation` picks.
  const std::vector<Interval>& annotations() const { return annotations_; }
  bool is_for_one_device() const { return device_.has_value(); }

 private:
  void choose_calls(const Filter& filter, const Interval& span);
  void choose_work(const Filter& filter);

  Selection selection_;
  bool is_timeless_;
  bool is_whole_;
  std::optional<std::int64_t> device_;
  Union window_;
  std::vector<Interval> annotations_;
  Column<bool, LabelId> named_;
  Column<bool, CallId> has_call_;
  Column<bool> has_work_;
  Column<Work> work_;
};

}  // namespace opscope
