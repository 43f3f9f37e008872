// fastText's training: a mean of table rows under a linear head, updated one text at a time.
#pragma once

#include "base/rows.hpp"
#include "training/losses.hpp"

namespace shallows {

// No `counts` means one for each row. The listed loss ignores `l2`.
struct SgdProblem {
  Lists<Row> texts;
  Span<const float> counts;
  Ragged targets;
  Span<const float> weights;
  Loss loss;
  double l2;
};

// A learning rate that moves linearly.
struct Rates {
  double first;
  double last;

  double at(size_t turn, size_t turns) const {
    return first + (last - first) * static_cast<double>(turn) / static_cast<double>(turns);
  }
};

class SgdEpoch {
 public:
  SgdEpoch(const SgdProblem& problem, Matrix<float> table, Matrix<float> head, Arena& arena)
      : problem_(problem),
        table_(table),
        head_(head),
        ones_(arena.filled<float>(problem.counts.empty() ? problem.texts.bounds.longest() : 0, 1)),
        hidden_(arena.take<float>(head.columns)),
        change_(arena.take<float>(head.columns)),
        scores_(arena.take<float>(head.rows)),
        target_(arena.take<float>(head.rows)),
        steps_(arena.take<float>(head.rows)) {}

  // Steps once for each text in `order`. Returns the summed loss.
  double run(Span<const Offset> order, Rates rates) const {
    double total = 0;
    for (size_t turn = 0; turn < order.size(); ++turn) {
      const auto later = [&](size_t turns) -> size_t { return order[std::min(turn + turns, order.size() - 1)]; };
      load_ahead(later(1), later(2), later(4));
      total += step(order[turn], rates.at(turn, order.size()));
    }
    return total;
  }

 private:
  static constexpr float negligible = 1e-3F;  // A gradient this small is not worth a second pass over the text's rows.

  // Each step of the way to a text's rows starts loading a turn before the next one needs it.
  SHALLOWS_INLINE void load_ahead(size_t next, size_t soon, size_t later) const {
    prefetch(&problem_.texts.bounds.offsets[later]);
    prefetch(&problem_.targets.bounds.offsets[later]);
    prefetch(&problem_.weights[later]);
    prefetch(problem_.texts[soon]);
    prefetch(problem_.targets[next].ids.data());
    prefetch(problem_.targets[next].values.data());
    if (!problem_.counts.empty()) {
      prefetch(problem_.texts.bounds.part(problem_.counts, next));
    }
    for (const Row row : problem_.texts[next]) {
      prefetch(table_[row].data());
    }
  }

  double step(size_t text, double rate) const {
    const Span<const Row> rows = problem_.texts[text];
    if (rows.empty()) {
      return 0;
    }
    const bool has_counts = !problem_.counts.empty();
    const Weighted entries{rows,
                           has_counts ? problem_.texts.bounds.part(problem_.counts, text) : ones_.first(rows.size())};
    const float share = 1 / sum(entries.values);
    const double weight = problem_.weights[text];
    sum_rows(table_, entries, hidden_);
    scale(hidden_, share);
    double loss = 0;
    if (problem_.loss == Loss::listed) {
      loss = step_listed(problem_.targets[text], rate * weight);
    } else {
      loss = measure_gradient(problem_.targets[text]);
      if (problem_.l2 == 0 && is_negligible(steps_)) {
        return weight * loss;
      }
      multiply(steps_, head_, change_);  // What the gradient asks of the hidden vector.
      step_all(stride(rate * weight, entries.values, share), 1 - rate * problem_.l2);
    }
    scale(change_, share);
    add_to_rows(table_, entries, change_);
    return weight * loss;
  }

  static bool is_negligible(Span<const float> gradient) {
    return std::all_of(gradient.begin(), gradient.end(), [](float slope) { return std::abs(slope) < negligible; });
  }

  // Leaves the gradient of the scores in `steps_`.
  double measure_gradient(Weighted target) const {
    for (size_t output = 0; output < head_.rows; ++output) {
      scores_[output] = dot(hidden_, head_[output]);
    }
    spread_target(target, target_);
    return loss_gradient(problem_.loss, scores_, target_, steps_);
  }

  // Squared losses have gradients that grow with the error, so a step past the target would grow each time.
  // They take the implicit step, which never passes it. A row's part of the mean is `share` times its count.
  double stride(double rate, Span<const float> counts, float share) const {
    if (problem_.loss != Loss::squared_error && problem_.loss != Loss::squared_hinge) {
      return rate;
    }
    const double concentration = dot(counts, counts) * share * share;
    const double curvature =
        dot(hidden_, hidden_) + concentration * dot(change_, change_) / (dot(steps_, steps_) + 1e-30);
    return rate / (1 + rate * (problem_.loss == Loss::squared_hinge ? 2 : 1) * curvature);
  }

  void step_all(double stride, double decay) const {
    const Matrix<float> head = head_;
    const Span<const float> steps = steps_;
    const Span<const float> hidden = hidden_;
    const auto backwards = static_cast<float>(-stride);
    const auto kept = static_cast<float>(decay);
    scale(change_, backwards);
    for_each_stripe<4>(head.columns, [&]<class S>(S stripe) SHALLOWS_INLINE_LAMBDA {
      using Part = typename S::Part;
      for (size_t output = 0; output < head.rows; ++output) {
        float* row = head[output].data();
        const float step = backwards * steps[output];
        Part moved[S::count];
        stripe.each([&](size_t part, size_t column) {
          moved[part] = kept * load<Part>(row + column) + step * load<Part>(&hidden[column]);
        });
        stripe.each([&](size_t part, size_t column) { store(row + column, moved[part]); });
      }
    });
  }

  // A logistic step for each listed output in turn.
  double step_listed(Weighted outputs, double rate) const {
    std::fill(change_.begin(), change_.end(), 0.0F);
    LogisticLosses losses;
    for (size_t place = 0; place < outputs.size(); ++place) {
      const Span<float> row = head_[outputs.ids[place]];
      const auto step = static_cast<float>(-rate * losses.add(dot(hidden_, row), outputs.values[place]));
      for (size_t column = 0; column < row.size(); ++column) {
        change_[column] += step * row[column];
        row[column] += step * hidden_[column];
      }
    }
    return losses.total();
  }

  SgdProblem problem_;
  Matrix<float> table_;
  Matrix<float> head_;
  Span<const float> ones_;
  Span<float> hidden_;
  Span<float> change_;
  Span<float> scores_;
  Span<float> target_;
  Span<float> steps_;
};

}  // namespace shallows
