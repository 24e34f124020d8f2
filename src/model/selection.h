#pragma once

#include <optional>
#include <string_view>

#include "model/error.h"
#include "model/trace.h"

namespace opscope {

/// One trace has nothing of what was chosen. Another of the same job may.
class NothingSelected : public Error {
  using Error::Error;
};

NothingSelected empty_window(const Trace& trace);

/// A part of a trace. Times count from its first call or work.
struct Selection {
  std::optional<std::int64_t> first_step = {};
  std::optional<std::int64_t> last_step = {};
  std::optional<Nanos> from = {};
  std::optional<Nanos> to = {};

  bool is_everything() const { return !first_step && !from && !to; }
  bool has_step(std::int64_t number) const {
    return !first_step || (number >= *first_step && number <= last_step.value_or(*first_step));
  }
  /// Reads `7` or `7-9`.
  void set_steps(std::string_view text);
  /// These are all time where nothing was chosen.
  Interval span_of_steps(const Trace& trace) const;
  Interval span_of_times(const Trace& trace) const;
};

/// Steps keep the host events that overlap them and the work that those launched, wherever it ran. A time
/// window keeps what overlaps it. Events are kept whole.
RawTrace cut(const Trace& trace, const Selection& selection);

}  // namespace opscope
