// Max pooling over windows of rows (Shen et al. 2018), and its gradient. A text shorter than the window is one window.
#pragma once

#include "base/arithmetic.hpp"
#include "base/rows.hpp"

namespace shallows {

// In each column, the largest mean of `window` consecutive rows, of at least one.
// With KeepsWinners, `winners` gets where that window first starts.
template <bool KeepsWinners, class RowAt>
void best_windows(size_t count, RowAt row_at, size_t window, Span<float> best, Span<Row> winners = {}) {
  const size_t size = std::min(window, count);
  for_each_stripe<5>(best.size(), [&]<class S>(S stripe) SHALLOWS_INLINE_LAMBDA {
    using Part = typename S::Part;
    using Places = Vector<std::int32_t, S::width>;
    Part tops[S::count];
    Places starts[S::count] = {};
    stripe.each([&](size_t part, size_t /*column*/) { tops[part] = Part{} - infinity; });
    for (size_t start = 0; start + size <= count; ++start) {
      Part totals[S::count];
      const auto first = row_at(start);
      stripe.each([&](size_t part, size_t column) { totals[part] = first.template at<S::width>(column); });
      for (size_t member = 1; member < size; ++member) {
        const auto row = row_at(start + member);
        stripe.each([&](size_t part, size_t column) { totals[part] += row.template at<S::width>(column); });
      }
      stripe.each([&](size_t part, size_t /*column*/) {
        if constexpr (KeepsWinners) {
          starts[part] = totals[part] > tops[part] ? Places{} + static_cast<std::int32_t>(start) : starts[part];
        }
        tops[part] = larger(totals[part], tops[part]);
      });
    }
    stripe.each([&](size_t part, size_t column) {
      store(&best[column], tops[part] / static_cast<float>(size));
      if constexpr (KeepsWinners) {
        store(&winners[column], starts[part]);
      }
    });
  });
}

// An empty text's results are left alone.
inline void pool_windows(const Lists<Row>& texts, Matrix<const float> table, size_t window, Matrix<float> pooled,
                         Matrix<Row> winners) {
  for (size_t text = 0; text < texts.size(); ++text) {
    if (const Span<const Row> ids = texts[text]; !ids.empty()) {
      const auto row_at = [=](size_t place) { return ScaledRow<float>{table[ids[place]].data(), 1}; };
      best_windows<true>(ids.size(), row_at, window, pooled[text], winners[text]);
    }
  }
}

// Shares each column's gradient among the rows of its winning window.
inline void spread_windows(const Lists<Row>& texts, size_t window, Matrix<const Row> winners,
                           Matrix<const float> gradient, Matrix<float> table_gradient) {
  for (size_t text = 0; text < texts.size(); ++text) {
    const size_t size = std::min(window, texts[text].size());
    for (size_t member = 0; member < size; ++member) {
      const Span<const Row> ids = texts[text].subspan(member);
      const float share = 1 / static_cast<float>(size);
      for (size_t column = 0; column < gradient.columns; ++column) {
        table_gradient[ids[winners[text][column]]][column] += share * gradient[text][column];
      }
    }
  }
}

}  // namespace shallows
