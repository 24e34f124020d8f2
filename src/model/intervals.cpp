#include "model/intervals.h"

#include "model/sorting.h"

namespace opscope {

void Union::add(std::vector<Interval> intervals) {
  intervals.insert(intervals.end(), pieces_.begin(), pieces_.end());
  sort_runs(intervals.begin(), intervals.end(),
            [](const Interval& a, const Interval& b) { return a.start < b.start; });
  // In place: in a large trace, fresh memory costs more than the merging.
  auto end = intervals.begin();
  for (const Interval interval : intervals) {
    if (!interval.lasts()) continue;
    if (end == intervals.begin() || interval.start > std::prev(end)->end) *end++ = interval;
    std::prev(end)->include(interval);
  }
  intervals.erase(end, intervals.end());
  pieces_ = std::move(intervals);
  length_before_.resize(pieces_.size() + 1);
  for (std::size_t at = 0; at < pieces_.size(); ++at)
    length_before_[at + 1] = length_before_[at] + pieces_[at].length();
}

bool Union::contains(Nanos time) const {
  const auto piece = std::ranges::upper_bound(pieces_, time, {}, &Interval::end);
  return piece != pieces_.end() && piece->contains(time);
}

Nanos Union::length_until(Nanos time) const {
  const auto piece = std::ranges::upper_bound(pieces_, time, {}, &Interval::end);
  const Nanos before = length_before_[index_of(piece - pieces_.begin())];
  return piece == pieces_.end() || time <= piece->start ? before : before + (time - piece->start);
}

}  // namespace opscope
