// Dropout and Adam.
#pragma once

#include <cmath>

#include "base/simd.hpp"

namespace shallows {

constexpr double adam_first_decay = 0.9;
constexpr double adam_second_decay = 0.999;

// Zeroes a share `rate` of the values, and scales up the rest. The seed alone fixes which.
inline void drop_out(Span<float> values, double rate, std::uint32_t seed) {
  const auto threshold = static_cast<std::uint32_t>(rate * 0xFFFFFFFF);
  const auto gain = static_cast<float>(1 / (1 - rate));
  for (float& value : values) {
    std::uint32_t drawn = seed++ * 0x9E3779B1;
    drawn = (drawn ^ drawn >> 16) * 0x85EBCA6B;
    drawn = (drawn ^ drawn >> 13) * 0xC2B2AE35;
    value *= drawn >= threshold ? gain : 0;
  }
}

// One step on some distinct rows. A row of `moments` is its first moments, then its second.
// `rate` includes the correction for the moments' bias.
inline void adam_rows(Span<const Row> rows, Matrix<const float> gradient, float rate, Matrix<float> values,
                      Matrix<float> moments) {
  constexpr float epsilon = 1e-8F;
  constexpr float tiny = 1e-30F;  // Keeps the moments from decaying into subnormal numbers, which are slow.
  constexpr size_t rows_ahead = 2;
  const auto blend = [](double decay, float old, float fresh) {
    return static_cast<float>(decay) * old + static_cast<float>(1 - decay) * fresh + tiny;
  };
  for (size_t place = 0; place < rows.size(); ++place) {
    if (place + rows_ahead < rows.size()) {
      prefetch(moments[rows[place + rows_ahead]]);  // A table's moments are far larger than the cache.
    }
    const Span<const float> slopes = gradient[place];
    const Span<float> own = values[rows[place]];
    const Span<float> firsts = moments[rows[place]].first(own.size());
    const Span<float> seconds = moments[rows[place]].last(own.size());
    for (size_t column = 0; column < own.size(); ++column) {
      const float first = blend(adam_first_decay, firsts[column], slopes[column]);
      const float second = blend(adam_second_decay, seconds[column], slopes[column] * slopes[column]);
      firsts[column] = first;
      seconds[column] = second;
      own[column] -= rate * first / (std::sqrt(second) + epsilon);
    }
  }
}

}  // namespace shallows
