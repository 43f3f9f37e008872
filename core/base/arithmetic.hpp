// Sums, maxima, exponentials and logarithms of short arrays, eight values at a time and in a fixed order.
#pragma once

#include <cmath>
#include <limits>

#include "base/simd.hpp"

namespace shallows {

constexpr float infinity = std::numeric_limits<float>::infinity();

template <class Value>
SHALLOWS_INLINE Value larger(Value one, Value other) {
  return one > other ? one : other;
}

template <class Value>
SHALLOWS_INLINE Value smaller(Value one, Value other) {
  return one < other ? one : other;
}

// Combines the lanes in pairs.
template <class Combine>
SHALLOWS_INLINE float reduce(Floats values, Combine combine) {
  values = combine(values, __builtin_shufflevector(values, values, 4, 5, 6, 7, 0, 1, 2, 3));
  values = combine(values, __builtin_shufflevector(values, values, 2, 3, 0, 1, 6, 7, 4, 5));
  return combine(values, __builtin_shufflevector(values, values, 1, 0, 3, 2, 5, 4, 7, 6))[0];
}

SHALLOWS_INLINE float sum(Floats values) {
  return reduce(values, [](Floats one, Floats other) { return one + other; });
}

// Calls visit(read) for each eight of `size` places, where read(array, padding) loads an array's values there.
template <class Visit>
SHALLOWS_INLINE void for_each_vector(size_t size, Visit visit) {
  size_t first = 0;
  for (; first + lanes <= size; first += lanes) {
    visit([=](Span<const float> values, float /*padding*/ = 0) { return load<Floats>(&values[first]); });
  }
  if (first < size) {
    visit(
        [=](Span<const float> values, float padding = 0) { return load_first(&values[first], size - first, padding); });
  }
}

SHALLOWS_INLINE float sum(Span<const float> values) {
  Floats total{};
  for_each_vector(values.size(), [&](auto read) { total += read(values); });
  return sum(total);
}

// Over the length of the first.
SHALLOWS_INLINE float dot(Span<const float> one, Span<const float> other) {
  Floats total{};
  for_each_vector(one.size(), [&](auto read) { total += read(one) * read(other); });
  return sum(total);
}

SHALLOWS_INLINE float largest(Span<const float> values) {
  Floats top = Floats{} - infinity;
  for_each_vector(values.size(), [&](auto read) { top = larger(read(values, -infinity), top); });
  return reduce(top, larger<Floats>);
}

// The first place of the largest value.
inline size_t place_of_largest(Span<const float> values) {
  const float top = largest(values);
  size_t first = 0;
  size_t best = values.size();
  for_each_vector(values.size(), [&](auto read) {
    const std::uint32_t found = bits(read(values, -infinity) == top);
    best = std::min(best, found != 0 ? first + std::countr_zero(found) : best);
    first += lanes;
  });
  return best < values.size() ? best : 0;
}

// To about one part in ten million, for values up to zero. Those below -87 count as -87, and NaN stays.
SHALLOWS_INLINE Floats exp(Floats x) {
  constexpr float rounder = 0x1.8p23F;  // Adding it leaves the nearest whole number in the low bits.
  x = larger(Floats{} - 87, x);
  const Floats shifted = x * 1.44269504F + rounder;
  const Floats doublings = shifted - rounder;
  const Floats rest = x - doublings * 0.693359375F + doublings * 2.12194440e-4F;  // ln 2, in two parts.
  Floats series = Floats{} + 1.0F / 5040;
  for (const float factor : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    series = series * rest + factor;
  }
  return series * std::bit_cast<Floats>((std::bit_cast<Ids>(shifted) + 127) << 23);
}

// To about one part in ten million, for positive values that are not subnormal.
SHALLOWS_INLINE Floats log(Floats x) {
  constexpr std::uint32_t root_half = 0x3F3504F3;
  const Ids moved = std::bit_cast<Ids>(x) - root_half;
  const Floats doublings = __builtin_convertvector(std::bit_cast<Ints>(moved) >> 23, Floats);
  const auto rest = std::bit_cast<Floats>((moved & 0x7FFFFF) + root_half);
  const Floats ratio = (rest - 1) / (rest + 1);  // ln(rest) = 2 atanh(ratio)
  Floats series = Floats{} + 2.0F / 9;
  for (const float factor : {2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F}) {
    series = series * (ratio * ratio) + factor;
  }
  return series * ratio + doublings * 0.693147181F;
}

// out = change(values), which may be the same array.
template <class Change>
SHALLOWS_INLINE void transform(Span<const float> values, Span<float> out, Change change) {
  const size_t size = values.size();
  if (size < lanes) {
    const Floats changed = change(load_first(values.data(), size));
    for (size_t lane = 0; lane < lanes && lane < size; ++lane) {
      out[lane] = changed[lane];
    }
    return;
  }
  const Floats last = change(load<Floats>(&values[size - lanes]));
  for (size_t first = 0; first + lanes < size; first += lanes) {
    store(&out[first], change(load<Floats>(&values[first])));
  }
  store(&out[size - lanes], last);
}

SHALLOWS_INLINE void scale(Span<float> values, float factor) {
  for (float& value : values) {
    value *= factor;
  }
}

// total += factor · values
SHALLOWS_INLINE void add(Span<float> total, Span<const float> values, float factor = 1) {
  for (size_t place = 0; place < total.size(); ++place) {
    total[place] += factor * values[place];
  }
}

struct Softmax {
  float top;
  float total;  // Of exp(score - top).

  float log_total() const { return top + std::log(total); }
};

inline Softmax softmax(Span<const float> scores, Span<float> probabilities) {
  const float top = largest(scores);
  transform(scores, probabilities, [=](Floats some) { return exp(some - top); });
  const float total = sum(probabilities);
  scale(probabilities, 1 / total);
  return {top, total};
}

}  // namespace shallows
