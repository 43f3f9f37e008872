// Losses of one example's scores.
// A target is each output's probability, or a number under squared error. Between 0 and 1, the loss is its expectation.
#pragma once

#include <utility>

#include "base/arena.hpp"
#include "base/arithmetic.hpp"

namespace shallows {

// `listed` is the logistic loss of only those outputs that a target lists, which may be zeros. Hierarchical softmax
// lists a path through its tree, and negative sampling a label and some others. Only `sgd_epoch` takes it.
enum class Loss : Byte { softmax, logistic, hinge, squared_hinge, squared_error, listed };

// Writes a sparse target as a dense row.
SHALLOWS_INLINE void spread_target(Weighted sparse, Span<float> target) {
  std::fill(target.begin(), target.end(), 0.0F);
  for (size_t entry = 0; entry < sparse.size(); ++entry) {
    target[sparse.ids[entry]] = sparse.values[entry];
  }
}

struct LossAndSlope {
  double loss;
  double slope;
};

// A sum of logistic losses. One logarithm of a product stands in for many, which would take most of the time.
class LogisticLosses {
 public:
  // Returns the loss's slope.
  SHALLOWS_INLINE double add(float score, double yes) {
    const double no = 1 - yes;
    const double small = std::exp(-std::abs(score));
    linear_ += yes * std::max(-score, 0.0F) + no * std::max(score, 0.0F);
    product_ *= 1 + small;
    if (product_ > 1e300) [[unlikely]] {
      linear_ += std::log(std::exchange(product_, 1));
    }
    return (score > 0 ? no - yes * small : no * small - yes) / (1 + small);
  }

  double total() const { return linear_ + std::log(product_); }

 private:
  double linear_ = 0;
  double product_ = 1;
};

// For a hinge, or else squared error.
SHALLOWS_INLINE LossAndSlope output_loss(Loss loss, double score, double yes) {
  const double no = 1 - yes;
  const double too_low = std::max(1 - score, 0.0);
  const double too_high = std::max(1 + score, 0.0);
  switch (loss) {
    case Loss::hinge:
      return {yes * too_low + no * too_high, (too_high > 0 ? no : 0) - (too_low > 0 ? yes : 0)};
    case Loss::squared_hinge:
      return {yes * too_low * too_low + no * too_high * too_high, 2 * (no * too_high - yes * too_low)};
    default:
      return {(score - yes) * (score - yes) / 2, score - yes};
  }
}

// Writes the gradient with respect to the scores, and returns the loss, summed over outputs.
inline double loss_gradient(Loss loss, Span<const float> scores, Span<const float> target, Span<float> gradient) {
  if (loss == Loss::softmax) {
    const double log_total = softmax(scores, gradient).log_total();
    add(gradient, target, -1);
    return log_total - dot(target, scores);
  }
  if (loss == Loss::logistic) {
    LogisticLosses losses;
    for (size_t output = 0; output < scores.size(); ++output) {
      gradient[output] = static_cast<float>(losses.add(scores[output], target[output]));
    }
    return losses.total();
  }
  double total = 0;
  for (size_t output = 0; output < scores.size(); ++output) {
    const auto [own, slope] = output_loss(loss, scores[output], target[output]);
    total += own;
    gradient[output] = static_cast<float>(slope);
  }
  return total;
}

// The weighted mean loss of a batch, and its gradient.
inline double batch_gradient(Loss loss, Matrix<const float> scores, const Ragged& targets, Span<const float> weights,
                             Matrix<float> gradient, Arena scratch) {
  const Span<float> target = scratch.take<float>(scores.columns);
  double total = 0;
  for (size_t row = 0; row < scores.rows; ++row) {
    const double share = weights[row] / static_cast<double>(scores.rows);
    spread_target(targets[row], target);
    total += share * loss_gradient(loss, scores[row], target, gradient[row]);
    scale(gradient[row], static_cast<float>(share));
  }
  return total;
}

}  // namespace shallows
