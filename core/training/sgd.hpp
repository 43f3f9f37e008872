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
      const auto later = [&](size_t turns) { return problem_.texts[order[std::min(turn + turns, order.size() - 1)]]; };
      prefetch(later(2).data());
      for (const Row row : later(1)) {
        prefetch(table_[row].data());
      }
      total += step(order[turn], rates.at(turn, order.size()));
    }
    return total;
  }

 private:
  static constexpr float negligible = 1e-3F;  // A gradient this small is not worth a second pass over the text's rows.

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
      step_all(stride(rate * weight, dot(entries.values, entries.values) * share * share), 1 - rate * problem_.l2);
    }
    scale(change_, share);
    add_to_rows(table_, entries, change_);
    return weight * loss;
  }

  static bool is_negligible(Span<const float> gradient) {
    return std::all_of(gradient.begin(), gradient.end(), [](float slope) { return std::abs(slope) < negligible; });
  }

  // Leaves the gradient of the scores in `steps_`, and what that asks of the hidden vector in `change_`.
  double measure_gradient(Weighted target) const {
    for (size_t output = 0; output < head_.rows; ++output) {
      scores_[output] = dot(hidden_, head_[output]);
    }
    spread_target(target, target_);
    const double loss = loss_gradient(problem_.loss, scores_, target_, steps_);
    multiply(steps_, head_, change_);
    return loss;
  }

  // Squared losses have gradients that grow with the error, so a step past the target would grow each time.
  // They take the implicit step, which never passes it. `concentration` is the sum of the rows' squared shares.
  double stride(double rate, double concentration) const {
    if (problem_.loss != Loss::squared_error && problem_.loss != Loss::squared_hinge) {
      return rate;
    }
    const double curvature =
        dot(hidden_, hidden_) + concentration * dot(change_, change_) / (dot(steps_, steps_) + 1e-30);
    return rate / (1 + rate * (problem_.loss == Loss::squared_hinge ? 2 : 1) * curvature);
  }

  void step_all(double stride, double decay) const {
    const auto backwards = static_cast<float>(-stride);
    const auto kept = static_cast<float>(decay);
    scale(change_, backwards);
    for_each_stripe<4>(head_.columns, [&]<class S>(S stripe) {
      using Part = typename S::Part;
      for (size_t output = 0; output < head_.rows; ++output) {
        float* row = head_[output].data();
        const float step = backwards * steps_[output];
        Part moved[S::count];
        stripe.each([&](size_t part, size_t column) {
          moved[part] = kept * load<Part>(row + column) + step * load<Part>(&hidden_[column]);
        });
        stripe.each([&](size_t part, size_t column) { store(row + column, moved[part]); });
      }
    });
  }

  // A logistic step for each listed output in turn.
  double step_listed(Weighted outputs, double rate) const {
    std::fill(change_.begin(), change_.end(), 0.0F);
    double total = 0;
    for (size_t place = 0; place < outputs.size(); ++place) {
      const Span<float> row = head_[outputs.ids[place]];
      const auto [loss, slope] = logistic_loss(dot(hidden_, row), outputs.values[place]);
      const auto step = static_cast<float>(-rate * slope);
      add(change_, row, step);
      add(row, hidden_, step);
      total += loss;
    }
    return total;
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
