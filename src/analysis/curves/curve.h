#pragma once

#include <span>

#include "model/intervals.h"

namespace opscope {

/// Calls `visit(point)` for enough of a curve to draw it: in each of 500 slices of its time, the highest
/// point and the last. Points have a `time` and a `level`, and come in order.
template <class Point, class Visit>
void for_each_drawn(std::span<const Point> curve, const Visit& visit) {
  constexpr Nanos kSlices = 500;
  if (curve.empty()) return;
  const Nanos width = (curve.back().time - curve.front().time) / kSlices + 1;
  const auto slice = [&](const Point& point) { return (point.time - curve.front().time) / width; };
  const Point* highest = curve.data();
  for (const Point& point : curve) {
    if (point.level > highest->level) highest = &point;
    if (&point != &curve.back() && slice((&point)[1]) == slice(point)) continue;
    if (highest != &point) visit(*highest);
    visit(point);
    highest = &point + 1;
  }
}

}  // namespace opscope
