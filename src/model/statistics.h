#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <vector>

namespace opscope {

/// 0 for no values.
template <class Number>
Number median(std::vector<Number> values) {
  if (values.empty()) return 0;
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, upper);
  return values.size() % 2 == 1 ? *upper : std::midpoint(*std::max_element(values.begin(), upper), *upper);
}

/// The standard deviation, estimated from the median distance to the median so that outliers do not count.
template <class Number>
double robust_deviation(std::vector<Number> values) {
  constexpr double kForNormalData = 1.4826;
  const Number middle = median(values);
  for (Number& value : values) value = std::abs(value - middle);
  return kForNormalData * static_cast<double>(median(std::move(values)));
}

/// The least value that `percent` of the sorted values do not exceed.
template <class Number>
Number percentile(const std::vector<Number>& sorted, std::size_t percent) {
  return sorted.at((sorted.size() * percent + 99) / 100 - 1);
}

/// Chernoff's upper bound on the chance of so many hits, where each try hits with the same chance.
inline double chance_of_at_least(std::int64_t hits, std::int64_t tries, double each) {
  const auto all = static_cast<double>(tries), hit = static_cast<double>(hits), missed = all - hit;
  if (hit <= all * each) return 1;
  const double of_misses = missed > 0 ? missed * std::log(all * (1 - each) / missed) : 0;
  return std::exp(hit * std::log(all * each / hit) + of_misses);
}

}  // namespace opscope
