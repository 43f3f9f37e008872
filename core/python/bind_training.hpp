// Sparse and dense arithmetic, and the solvers.
#pragma once

#include "base/sparse.hpp"
#include "python/functions.hpp"
#include "scorers/windows.hpp"
#include "training/codes.hpp"
#include "training/dealing.hpp"
#include "training/dual.hpp"
#include "training/network.hpp"
#include "training/sgd.hpp"

namespace shallows::python {

template <>
struct Layout<Loss> {
  static constexpr const char* names[] = {"softmax", "logistic", "hinge", "squared-hinge", "squared-error", "listed"};
};

template <>
struct Layout<Rates> {
  static auto fields(Rates& rates) { return std::tie(rates.first, rates.last); }
};

template <>
struct Layout<DualProblem> {
  static auto fields(DualProblem& problem) {
    return std::tie(problem.features, problem.targets, problem.costs, problem.loss, problem.gains, problem.bias_gain);
  }

  static void check(Call& call, const DualProblem& problem) {
    require_same(call, problem.features.size(), problem.targets.size(), problem.costs.size());
  }
};

template <>
struct Layout<DualState> {
  static auto fields(DualState& state) { return std::tie(state.table, state.bias, state.duals); }

  static void check(Call& call, const DualState& state) {
    require_same(call, state.bias.size(), state.table.columns, state.duals.columns);
  }
};

template <>
struct Layout<SgdProblem> {
  static auto fields(SgdProblem& problem) {
    return std::tie(problem.texts, problem.counts, problem.targets, problem.weights, problem.loss, problem.l2);
  }

  static void check(Call& call, const SgdProblem& problem) {
    require_same(call, problem.texts.size(), problem.targets.size(), problem.weights.size());
    call.require(problem.counts.empty() || problem.counts.size() >= problem.texts.bounds.end(), "a count for each id");
  }
};

template <>
struct Layout<SetShares> {
  static auto fields(SetShares& sets) { return std::tie(sets.classes, sets.of_class, sets.of_all); }

  static void check(Call& call, const SetShares& sets) {
    require_same(call, sets.classes.size(), sets.of_class.size(), sets.of_all.size());
  }
};

namespace bound {

inline void require_order(Call& call, Span<const Offset> order, size_t examples) {
  call.require(all_below(order, examples), "an order of the examples");
}

inline Ragged append_lists(Call& call, const Ragged& first, const Ragged& second) {
  require_same(call, first.size(), second.size());
  return shallows::append_lists(first, second, call.arena);
}

inline Ragged multiply_lists(Call& call, const Ragged& lists, const Ragged& rows, size_t columns) {
  require_ids(call, lists, rows.size());
  require_ids(call, rows, columns);
  return shallows::multiply_lists(lists, rows, columns, call.arena);
}

inline void weighted_sums(Call& call, const Ragged& lists, Matrix<const float> table, Matrix<float> sums) {
  require_ids(call, lists, table.rows);
  require_shape(call, sums, lists.size(), table.columns);
  shallows::weighted_sums(lists, table, sums);
}

inline void spread_sums(Call& call, const Ragged& lists, Matrix<const float> gradient, Matrix<float> table_gradient) {
  require_ids(call, lists, table_gradient.rows);
  require_shape(call, gradient, lists.size(), table_gradient.columns);
  shallows::spread_sums(lists, gradient, table_gradient);
}

inline void multiply(Call& call, Matrix<const float> inputs, Matrix<const float> weights, Matrix<float> outputs) {
  require_shape(call, inputs, outputs.rows, weights.rows);
  require_same(call, weights.columns, outputs.columns);
  shallows::multiply(inputs, weights, outputs);
}

inline void pool_windows(Call& call, const Lists<Row>& texts, Matrix<const float> table, size_t window,
                         Matrix<float> pooled, Matrix<Row> winners) {
  call.require(window > 0, "a window of one or more");
  require_ids(call, texts, table.rows);
  require_shape(call, pooled, texts.size(), table.columns);
  require_shape(call, winners, texts.size(), table.columns);
  shallows::pool_windows(texts, table, window, pooled, winners);
}

inline void spread_windows(Call& call, const Lists<Row>& texts, size_t window, Matrix<const Row> winners,
                           Matrix<const float> gradient, Matrix<float> table_gradient) {
  require_ids(call, texts, table_gradient.rows);
  require_shape(call, gradient, texts.size(), table_gradient.columns);
  require_shape(call, winners, texts.size(), table_gradient.columns);
  for (size_t text = 0; text < texts.size(); ++text) {
    const size_t length = texts[text].size();
    call.require(all_below(winners[text], length - std::min(window, length) + 1), "windows within their texts");
  }
  shallows::spread_windows(texts, window, winners, gradient, table_gradient);
}

inline double batch_gradient(Call& call, Loss loss, Matrix<const float> scores, const Ragged& targets,
                             Span<const float> weights, Matrix<float> gradient) {
  require_same(call, scores.rows, targets.size(), weights.size());
  require_shape(call, gradient, scores.rows, scores.columns);
  require_ids(call, targets, scores.columns);
  return shallows::batch_gradient(loss, scores, targets, weights, gradient, call.arena);
}

inline double dual_epoch(Call& call, const DualProblem& problem, Span<const Offset> order, const DualState& state,
                         Matrix<float> last_scores) {
  require_ids(call, problem.features, state.table.rows);
  require_ids(call, problem.targets, state.bias.size());
  require_order(call, order, problem.features.size());
  require_same(call, problem.features.size(), state.duals.rows);
  call.require(last_scores.rows == 0 || last_scores.columns == state.bias.size(), "room for each output's score");
  if (problem.gains.rows != 0) {
    require_shape(call, problem.gains, state.table.rows, state.table.columns);
  }
  return DualEpoch(problem, state, call.arena).run(order, last_scores);
}

inline void class_frequencies(Call& call, const Lists<Row>& examples, const Ragged& targets, Span<const float> weights,
                              Matrix<float> inside, Span<float> total) {
  require_same(call, examples.size(), targets.size(), weights.size());
  require_same(call, inside.rows, total.size());
  require_ids(call, examples, inside.rows);
  require_ids(call, targets, inside.columns);
  shallows::class_frequencies(examples, targets, weights, inside, total);
}

inline double sgd_epoch(Call& call, const SgdProblem& problem, Span<const Offset> order, Rates rates,
                        Matrix<float> table, Matrix<float> head) {
  require_same(call, table.columns, head.columns);
  require_ids(call, problem.texts, table.rows);
  require_ids(call, problem.targets, head.rows);
  require_order(call, order, problem.texts.size());
  return SgdEpoch(problem, table, head, call.arena).run(order, rates);
}

inline Span<const Offset> deal_sets(Call& call, const SetShares& sets, Matrix<double> class_shares) {
  call.require(all_below(sets.classes, class_shares.rows), "a row of shares for each class");
  call.require(sets.classes.empty() || class_shares.columns > 0, "a part or more");
  return shallows::deal_sets(sets, class_shares, call.arena);
}

inline void drop_out(Call& call, Span<float> values, double rate, std::uint32_t seed) {
  call.require(rate >= 0 && rate < 1, "a rate of dropout from 0 to below 1");
  shallows::drop_out(values, rate, seed);
}

inline void adam_rows(Call& call, Span<const Row> rows, Matrix<const float> gradient, float rate, Matrix<float> values,
                      Matrix<float> moments) {
  require_ids(call, rows, values.rows);
  require_shape(call, gradient, rows.size(), values.columns);
  require_shape(call, moments, values.rows, 2 * values.columns);
  shallows::adam_rows(rows, gradient, rate, values, moments);
}

inline void encode_rows(Call& call, Matrix<const float> values, Span<const float> scales, Matrix<std::int8_t> codes) {
  require_shape(call, codes, values.rows, values.columns);
  require_same(call, values.rows, scales.size());
  shallows::encode_rows(values, scales, codes);
}

inline void decode_rows(Call& call, Matrix<const std::int8_t> codes, Span<const float> scales, Span<const Row> rows,
                        Row first, Matrix<float> vectors) {
  require_same(call, codes.rows, scales.size());
  require_shape(call, vectors, rows.size(), codes.columns);
  shallows::decode_rows(codes, scales, rows, first, vectors);
}

inline Span<const Byte> nearest_centroids(Call& call, Matrix<const float> points, Matrix<const float> by_dimension) {
  require_shape(call, by_dimension, points.columns, centroids);
  const Span<Byte> codes = call.arena.take<Byte>(points.rows);
  shallows::nearest_centroids(points, by_dimension, codes);
  return codes;
}

}  // namespace bound
}  // namespace shallows::python
