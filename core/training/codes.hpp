// Storing rows of floats as one-byte codes.
#pragma once

#include "base/arithmetic.hpp"

namespace shallows {

constexpr size_t centroids = 256;  // So that a code is one byte.

// The nearest codes with values = codes · scales, given that each fits.
inline void encode_rows(Matrix<const float> values, Span<const float> scales, Matrix<std::int8_t> codes) {
  constexpr float rounder = 0x1.8p23F;  // Adding it leaves the nearest whole number in the low bits.
  for (size_t row = 0; row < values.rows; ++row) {
    const float factor = 1 / scales[row];
    std::transform(values[row].begin(), values[row].end(), codes[row].begin(), [=](float value) {
      return static_cast<std::int8_t>(std::bit_cast<std::int32_t>(value * factor + rounder));
    });
  }
}

// vectors[i] = the row numbered rows[i], for those that lie here: the codes are rows `first` and on.
inline void decode_rows(Matrix<const std::int8_t> codes, Span<const float> scales, Span<const Row> rows, size_t first,
                        Matrix<float> vectors) {
  for (size_t place = 0; place < rows.size(); ++place) {
    if (const size_t row = rows[place] - first; row < codes.rows) {
      const float factor = scales[row];
      std::transform(codes[row].begin(), codes[row].end(), vectors[place].begin(),
                     [=](std::int8_t code) { return factor * static_cast<float>(code); });
    }
  }
}

// `by_dimension` has a column for each centroid. Distances that agree to 15 bits count as ties.
inline void nearest_centroids(Matrix<const float> points, Matrix<const float> by_dimension, Span<Byte> codes) {
  for (size_t point = 0; point < points.rows; ++point) {
    float distances[centroids] = {};
    for (size_t dimension = 0; dimension < points.columns; ++dimension) {
      const float value = points[point][dimension];
      const Span<const float> centres = by_dimension[dimension];
      for (size_t centroid = 0; centroid < centroids; ++centroid) {
        distances[centroid] += (value - centres[centroid]) * (value - centres[centroid]);
      }
    }
    // Positive floats order as their bits do. With the code in the lowest, a vector minimum finds it.
    std::uint32_t best = 0xFFFFFFFF;
    for (std::uint32_t centroid = 0; centroid < centroids; ++centroid) {
      best = std::min(best, (std::bit_cast<std::uint32_t>(distances[centroid]) & ~0xFFU) | centroid);
    }
    codes[point] = static_cast<Byte>(best);
  }
}

}  // namespace shallows
