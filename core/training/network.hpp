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

// One step of some values, whose moments lie at the same places.
SHALLOWS_INLINE void adam_step(const float* __restrict slopes, float* __restrict firsts, float* __restrict seconds,
                               float* __restrict values, size_t count, float rate) {
  constexpr float epsilon = 1e-8F;
  constexpr float tiny = 1e-30F;  // Keeps the moments from decaying into subnormal numbers, which are slow.
  const auto blend = [](double decay, float old, float fresh) {
    return static_cast<float>(decay) * old + static_cast<float>(1 - decay) * fresh + tiny;
  };
  for (size_t place = 0; place < count; ++place) {
    firsts[place] = blend(adam_first_decay, firsts[place], slopes[place]);
    seconds[place] = blend(adam_second_decay, seconds[place], slopes[place] * slopes[place]);
    values[place] -= rate * firsts[place] / (std::sqrt(seconds[place]) + epsilon);
  }
}

// One step on some distinct rows. A row of `moments` is its first moments, then its second.
// `rate` includes the correction for the moments' bias.
//
// A table and its moments are far larger than the cache. A later row is asked for a line at a time, between the
// arithmetic, since asking for all of it at once would stall.
inline void adam_rows(Span<const Row> rows, Matrix<const float> gradient, float rate, Matrix<float> values,
                      Matrix<float> moments) {
  constexpr size_t rows_ahead = 2;
  constexpr size_t line = cache_line / sizeof(float);
  const size_t width = values.columns;
  for (size_t place = 0; place < rows.size(); ++place) {
    const float* slopes = gradient[place].data();
    float* own = values[rows[place]].data();
    float* firsts = moments[rows[place]].data();
    const auto step = [&](size_t column, size_t count) SHALLOWS_INLINE_LAMBDA {
      adam_step(slopes + column, firsts + column, firsts + width + column, own + column, count, rate);
    };
    const Row later = rows[std::min(place + rows_ahead, rows.size() - 1)];
    size_t column = 0;
    for (; column + line <= width; column += line) {
      prefetch(&values[later][column]);
      prefetch(moments[later].subspan(2 * column, 2 * line));
      step(column, line);
    }
    step(column, width - column);
  }
}

}  // namespace shallows
