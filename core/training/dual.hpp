// Dual coordinate ascent for ½‖w‖² + Σ cost_i · loss(w·x_i + b, y_i).
// The weights are Σ dual_i · x_i. The bias is the weight of a constant feature, as in LIBLINEAR.
#pragma once

#include "base/rows.hpp"
#include "training/dual_steps.hpp"

namespace shallows {

// Unless `gains` is empty, output c sees each feature multiplied by √gains[row, c], and the table holds the weights
// times that factor. The bias takes only `bias_gain` of each step.
struct DualProblem {
  Ragged features;
  Ragged targets;
  Span<const float> costs;
  Loss loss;
  Matrix<const float> gains;
  float bias_gain;
};

struct DualState {
  Matrix<float> table;
  Span<float> bias;
  Matrix<float> duals;
};

class DualEpoch {
 public:
  DualEpoch(const DualProblem& problem, const DualState& state, Arena& arena)
      : problem_(problem),
        state_(state),
        scores_(arena.take<float>(state.bias.size())),
        target_(arena.take<float>(state.bias.size())),
        curvatures_(arena.take<float>(state.bias.size())),
        steps_(arena.take<float>(state.bias.size())) {}

  // Steps once for each example in `order`. Returns the mean change that a step made to its own scores.
  // `last_scores` receives the scores of the last examples before their steps.
  double run(Span<const Offset> order, Matrix<float> last_scores) const {
    double moved = 0;
    for (size_t turn = 0; turn < order.size(); ++turn) {
      const auto later = [&](size_t turns) -> size_t { return order[std::min(turn + turns, order.size() - 1)]; };
      load_ahead(later(1), later(2), later(4));
      const size_t example = order[turn];
      sum_rows(state_.table, problem_.features[example], scores_);
      add(scores_, state_.bias);
      if (const size_t left = order.size() - turn; left <= last_scores.rows) {
        std::copy(scores_.begin(), scores_.end(), last_scores[last_scores.rows - left].begin());
      }
      moved += problem_.costs[example] > 0 ? step(example) : 0;
    }
    return moved / static_cast<double>(order.size());
  }

 private:
  static constexpr float negligible = 1e-5F;  // A change in an example's score that is not worth a pass over its rows.
  static constexpr size_t most_loaded_ahead = 512;

  // Each step of the way to an example's rows starts loading a turn before the next one needs it.
  SHALLOWS_INLINE void load_ahead(size_t next, size_t soon, size_t later) const {
    const auto first_entries = [&](size_t example) {
      const Weighted all = problem_.features[example];
      const size_t count = std::min(all.size(), most_loaded_ahead);
      return Weighted{all.ids.first(count), all.values.first(count)};
    };
    prefetch(&problem_.features.bounds.offsets[later]);
    prefetch(&problem_.targets.bounds.offsets[later]);
    prefetch(&problem_.costs[later]);
    prefetch(state_.duals[later]);
    prefetch(first_entries(soon).ids);
    prefetch(first_entries(soon).values);
    prefetch(problem_.targets[next].ids.data());
    prefetch(problem_.targets[next].values.data());
    const Span<const Row> rows = first_entries(next).ids;
    for (size_t bytes = 0; bytes < state_.table.columns * sizeof(float); bytes += cache_line) {
      for (const Row row : rows) {
        prefetch(state_.table[row].data(), bytes);
      }
    }
  }

  // Returns the largest change that it makes to the example's scores.
  float step(size_t example) const {
    const Weighted entries = problem_.features[example];
    const float squares = problem_.bias_gain + dot(entries.values, entries.values);
    measure_curvatures(entries, squares);
    choose_steps(example, squares);
    Floats changes{};
    for_each_vector(steps_.size(), [&](auto read) {
      const Floats change = read(steps_) * read(curvatures_);
      changes = larger(changes, larger(change, -change));
    });
    // A sum keeps a NaN, by which the caller learns that training diverged.
    const float change = std::isnan(sum(steps_)) ? NAN : reduce(changes, larger<Floats>);
    if (change < negligible) {
      return 0;
    }
    add(state_.duals[example], steps_);
    add(state_.bias, steps_, problem_.bias_gain);
    move_rows(entries);
    return change;
  }

  void measure_curvatures(Weighted entries, float squares) const {
    if (problem_.gains.rows == 0) {
      std::fill(curvatures_.begin(), curvatures_.end(), squares);
      return;
    }
    const auto row_at = [&](size_t entry) {
      return ScaledRow<float>{problem_.gains[entries.ids[entry]].data(), entries.values[entry] * entries.values[entry]};
    };
    sum_scaled_rows(entries.size(), row_at, curvatures_);
    for (float& curvature : curvatures_) {
      curvature += problem_.bias_gain;
    }
  }

  void choose_steps(size_t example, float squares) const {
    const Weighted target = problem_.targets[example];
    spread_target(target, target_);
    const Coordinates at{scores_, target_, state_.duals[example], curvatures_, problem_.costs[example]};
    const auto is_soft = [](float share) { return share > 0 && share < 1; };
    if (problem_.loss == Loss::softmax) {
      softmax_steps(at, squares, steps_);
    } else if (problem_.loss == Loss::squared_hinge &&
               std::none_of(target.values.begin(), target.values.end(), is_soft)) {
      squared_hinge_steps(at, steps_);
    } else {
      for (size_t output = 0; output < steps_.size(); ++output) {
        const Coordinate own{scores_[output], target_[output], at.duals[output], curvatures_[output], at.cost};
        steps_[output] = static_cast<float>(dual_step(problem_.loss, own));
      }
    }
  }

  // Under a hinge most steps are zero, and then it is quicker to move a few columns than whole rows.
  void move_rows(Weighted entries) const {
    const Matrix<float> table = state_.table;
    const Matrix<const float> gains = problem_.gains;
    size_t moving = 0;
    for_each_vector(steps_.size(), [&](auto read) { moving += std::popcount(bits(read(steps_) != 0)); });
    if (gains.rows == 0 && moving * 2 * lanes > steps_.size()) {
      add_to_rows(table, entries, steps_);
      return;
    }
    size_t first = 0;
    for_each_vector(steps_.size(), [&](auto read) {
      for (std::uint32_t some = bits(read(steps_) != 0); some != 0; some &= some - 1) {
        const size_t output = first + std::countr_zero(some);
        const float step = steps_[output];
        for (size_t entry = 0; entry < entries.size(); ++entry) {
          const Row row = entries.ids[entry];
          table[row][output] += step * entries.values[entry] * (gains.rows == 0 ? 1 : gains[row][output]);
        }
      }
      first += lanes;
    });
  }

  DualProblem problem_;
  DualState state_;
  Span<float> scores_;
  Span<float> target_;
  Span<float> curvatures_;
  Span<float> steps_;
};

// Adds each example's weight to its rows: in `total`, and in the columns of its labels in `inside`.
inline void class_frequencies(const Lists<Row>& examples, const Ragged& targets, Span<const float> weights,
                              Matrix<float> inside, Span<float> total) {
  for (size_t example = 0; example < examples.size(); ++example) {
    for (const Row row : examples[example]) {
      total[row] += weights[example];
    }
    const Weighted labels = targets[example];
    for (size_t label = 0; label < labels.size(); ++label) {
      const float share = weights[example] * labels.values[label];
      for (const Row row : examples[example]) {
        inside[row][labels.ids[label]] += share;
      }
    }
  }
}

}  // namespace shallows
