#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <limits>
#include <utility>
#include <vector>

#include "model/ids.h"
#include "record/records.h"

namespace opscope::record {

inline Nanos read_clock(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

/// Reads `inner` between two readings of `outer`, a few times, and keeps the tightest.
template <class Outer, class Inner>
auto read_together(const Outer& outer, const Inner& inner) {
  constexpr int kTries = 7;
  std::pair<decltype(outer()), decltype(inner())> best;
  auto tightest = std::numeric_limits<decltype(outer())>::max();
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const auto before = outer();
    const auto value = inner();
    const auto gap = outer() - before;
    if (gap < tightest) best = {before + gap / 2, value};
    tightest = std::min(tightest, gap);
  }
  return best;
}

/// Turns another clock's stamps into trace time. Between two paired readings it does so without drift.
class PairedClock {
 public:
  void add(Ticks stamp, Nanos time);
  bool empty() const { return pairs_.empty(); }
  Nanos time_of(Ticks stamp) const {
    if (last_used_ == 0 || stamp <= pairs_[last_used_ - 1].ticks || stamp > pairs_[last_used_].ticks)
        [[unlikely]] {
      return search(stamp);
    }
    return convert(pairs_[last_used_], pairs_[last_used_].rate, stamp);
  }

 private:
  struct Pair {
    Ticks ticks;
    Nanos time;
    /// Nanoseconds per tick, from the pair before to this one.
    double rate;
  };

  static Nanos convert(const Pair& pair, double rate, Ticks stamp) {
    return pair.time +
           static_cast<Nanos>(rate * static_cast<double>(static_cast<std::int64_t>(stamp - pair.ticks)));
  }
  static double rate_between(const Pair& from, Ticks to_ticks, Nanos to_time) {
    return to_ticks > from.ticks
               ? static_cast<double>(to_time - from.time) / static_cast<double>(to_ticks - from.ticks)
               : 1;
  }
  Nanos search(Ticks stamp) const;

  std::vector<Pair> pairs_;
  /// The pair that ends the stretch last used; the next stamp is nearly always in it too.
  mutable std::size_t last_used_ = 0;
};

/// Trace time. The system clock is read once, so that a change of the date during a run moves nothing.
class Clock {
 public:
  Clock();

  /// Takes a new pair, for the ticks read before it.
  void calibrate();
  Nanos time_of(Ticks stamp) const { return pairs_.time_of(stamp); }
  Nanos now() const { return read_clock(CLOCK_MONOTONIC) + offset_; }
  /// The Unix time of trace time 0. Small times survive viewers that parse them as doubles.
  Nanos base() const { return base_; }

 private:
  Nanos base_;
  Nanos offset_;
  PairedClock pairs_;
};

}  // namespace opscope::record
