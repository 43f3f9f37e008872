// How far one example's duals move in dual coordinate ascent. Each step is exact or nearly, so needs no learning rate.
#pragma once

#include "training/losses.hpp"

namespace shallows {

// One output of one example. `curvature` is how far its score moves for each unit of its dual.
struct Coordinate {
  double score;
  double target;
  double dual;
  double curvature;
  double cost;
};

// Newton's method on the margin that the example will have after its step.
inline double logistic_dual(double margin, double dual, double curvature, double cost) {
  constexpr int most_steps = 30;
  constexpr double small_step = 1e-2;
  const double without = margin - dual * curvature;
  for (int turn = 0; turn < most_steps; ++turn) {
    const double miss = 1 / (1 + std::exp(margin));
    const double step = (margin - without - curvature * cost * miss) / (1 + curvature * cost * miss * (1 - miss));
    // The curve bends the other way past zero, where Newton's steps could swing for ever.
    margin = margin * (margin - step) < 0 ? 0 : margin - step;
    if (std::abs(step) < small_step) {
      break;
    }
  }
  return (margin - without) / curvature;
}

// The new dual of an output whose loss is the mean of both labels', by its target.
inline double soft_dual(Loss loss, const Coordinate& at) {
  const double without = at.score - at.dual * at.curvature;
  double up = at.cost * at.target;
  double down = at.cost * (1 - at.target);
  if (loss == Loss::hinge) {
    const double between = std::min(std::max(up - down, (-1 - without) / at.curvature), (1 - without) / at.curvature);
    return std::min(std::max(between, -down), up);
  }
  if (loss == Loss::squared_hinge) {
    const double score = (without + 2 * at.curvature * (up - down)) / (1 + 2 * at.curvature * at.cost);
    up = score < 1 ? up : 0;
    down = score > -1 ? down : 0;
    return 2 * (up * (1 - without) - down * (1 + without)) / (1 + 2 * at.curvature * (up + down));
  }
  // The logistic loss is a positive label's, less a linear term.
  return logistic_dual(without - at.curvature * down, 0, at.curvature, at.cost) - down;
}

inline double dual_step(Loss loss, const Coordinate& at) {
  if (loss == Loss::squared_error) {
    return (at.target - at.score - at.dual / at.cost) / (at.curvature + 1 / at.cost);
  }
  if (loss == Loss::squared_hinge || (at.target > 0 && at.target < 1)) {
    return soft_dual(loss, at) - at.dual;
  }
  const double sign = 2 * at.target - 1;
  const double margin = sign * at.score;
  const double size = sign * at.dual;
  const double moved = loss == Loss::hinge ? std::min(std::max(size + (1 - margin) / at.curvature, 0.0), at.cost)
                                           : logistic_dual(margin, size, at.curvature, at.cost);
  return sign * (moved - size);
}

// All the outputs of one example.
struct Coordinates {
  Span<const float> scores;
  Span<const float> target;
  Span<const float> duals;
  Span<const float> curvatures;
  float cost;
};

// `dual_step` for targets of 0 and 1, in a loop that runs in vector registers.
inline void squared_hinge_steps(const Coordinates& at, Span<float> steps) {
  const float ridge = 0.5F / at.cost;
  for (size_t output = 0; output < steps.size(); ++output) {
    const float sign = 2 * at.target[output] - 1;
    const float size = sign * at.duals[output];
    const float change = (1 - sign * at.scores[output] - ridge * size) / (at.curvatures[output] + ridge);
    steps[output] = sign * larger(-size, change);
  }
}

// Moves the duals towards cost · (target − softmax), as far as a line search says.
inline void softmax_steps(const Coordinates& at, double curvature, Span<float> steps) {
  constexpr int most_turns = 8;
  softmax(at.scores, steps);
  for (size_t output = 0; output < steps.size(); ++output) {
    steps[output] = at.cost * (at.target[output] - steps[output]) - at.duals[output];
  }
  const double squares = dot(steps, steps);
  double low = 0;
  double high = 1;
  double share = 1 / (1 + curvature * at.cost / 4);
  for (int turn = 0; turn < most_turns; ++turn) {
    Floats slopes{};
    Floats bends{};
    for_each_vector(steps.size(), [&](auto read) {
      const Floats step = read(steps);
      const Floats duals = read(at.duals) + static_cast<float>(share) * step;
      const Floats implied = larger(Floats{} + 1e-12F, read(at.target) - duals / at.cost);
      slopes += step * (log(implied) - read(at.scores));
      bends += step * step / implied;
    });
    const double slope = sum(slopes) - share * curvature * squares;
    const double bend = sum(bends) / double{at.cost} + curvature * squares + 1e-30;
    (slope > 0 ? low : high) = share;
    const double before = share;
    share += slope / bend;
    share = share >= low && share <= high ? share : (low + high) / 2;
    if (std::abs(share - before) < before / 10) {
      break;
    }
  }
  scale(steps, static_cast<float>(share));
}

}  // namespace shallows
