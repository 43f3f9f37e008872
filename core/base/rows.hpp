// Weighted sums of table rows, and their transpose: the inner loops of every shallow model.
//
// A plain loop over a narrow row spends more on bookkeeping than on arithmetic. These walk the rows once for each
// stripe of columns, holding that stripe in vector registers.
#pragma once

#include <utility>

#include "base/simd.hpp"

namespace shallows {

template <size_t Count, class Body>
SHALLOWS_INLINE void unrolled(Body body) {
  [&]<size_t... Step>(std::index_sequence<Step...>)
      SHALLOWS_INLINE_LAMBDA { (body(Step), ...); }(std::make_index_sequence<Count>{});
}

// The columns from `first` to `stop`, as Count vectors. The last may overlap the one before it.
template <size_t Lanes, size_t Count>
struct Stripe {
  using Part = Vector<float, Lanes>;
  static constexpr size_t width = Lanes;
  static constexpr size_t count = Count;

  size_t first;
  size_t stop;

  // A single narrow vector is only ever a whole row, so the compiler can know its length.
  static size_t columns_of(Matrix<const float> table) { return Count == 1 && Lanes < lanes ? Lanes : table.columns; }

  // Calls body(part, column) for each vector.
  template <class Body>
  SHALLOWS_INLINE void each(Body body) const {
    unrolled<Count>(
        [&](size_t part) { body(part, part + 1 < Count || Count == 1 ? first + part * Lanes : stop - Lanes); });
  }
};

template <size_t Most, size_t Count = 1, class Body>
SHALLOWS_INLINE void visit_last_stripe(size_t first, size_t stop, Body& body) {
  if constexpr (Count < Most) {
    if (stop - first > Count * lanes) {
      return visit_last_stripe<Most, Count + 1>(first, stop, body);
    }
  }
  body(Stripe<lanes, Count>{first, stop});
}

// Covers `width` columns with stripes of up to Most vectors. No two stripes overlap.
template <size_t Most, class Body>
SHALLOWS_INLINE void for_each_stripe(size_t width, Body body) {
  static_assert(Most > 1);
  if (width == 1) {
    body(Stripe<1, 1>{0, width});
  } else if (width >= lanes) {
    constexpr size_t usual = std::bit_floor(Most - 1);  // Leaves the last stripe at least one whole vector.
    size_t first = 0;
    for (; width - first > Most * lanes; first += usual * lanes) {
      body(Stripe<lanes, usual>{first, first + usual * lanes});
    }
    visit_last_stripe<Most>(first, width, body);
  } else if (width > 4) {
    body(Stripe<4, 2>{0, width});
  } else if (width == 4) {
    body(Stripe<4, 1>{0, width});
  } else if (width > 1) {
    body(Stripe<2, 2>{0, width});
  }
}

// Starts rows on their way into the cache. That only pays for a large table.
inline void prefetch_rows(Matrix<const float> table, Span<const Row> ids) {
  constexpr size_t large_bytes = 1 << 20;
  if (table.flat().size_bytes() > large_bytes) {
    SHALLOWS_ROLLED
    for (const Row id : ids) {
      prefetch(table[id].data());
    }
  }
}

constexpr size_t most_totals = 13;  // Of sixteen registers. So a row of 100 floats is read in one pass.

// A row of floats or of one-byte codes, times a factor.
template <class T>
struct ScaledRow {
  const T* values;
  float factor;

  template <size_t Lanes>
  SHALLOWS_INLINE Vector<float, Lanes> at(size_t column) const {
    return __builtin_convertvector(load<Vector<T, Lanes>>(values + column), Vector<float, Lanes>) * factor;
  }
};

// out = Σ row_at(i) for i below `count`, added in order.
// With MayAlternate, narrow rows go to two totals in turn, so that an addition need not wait for the one before it.
template <bool MayAlternate = false, class RowAt>
SHALLOWS_INLINE void sum_scaled_rows(size_t count, RowAt row_at, Span<float> out) {
  for_each_stripe<most_totals>(out.size(), [&]<class S>(S stripe) SHALLOWS_INLINE_LAMBDA {
    using Totals = typename S::Part[S::count];
    const auto add_row = [&](Totals& totals, size_t place) SHALLOWS_INLINE_LAMBDA {
      const auto row = row_at(place);
      stripe.each([&](size_t part, size_t column) { totals[part] += row.template at<S::width>(column); });
    };
    Totals totals = {};
    size_t place = 0;
    if constexpr (MayAlternate && S::count <= 2) {
      Totals others = {};
      for (; place + 1 < count; place += 2) {
        add_row(totals, place);
        add_row(others, place + 1);
      }
      stripe.each([&](size_t part, size_t /*column*/) { totals[part] += others[part]; });
    }
    for (; place < count; ++place) {
      add_row(totals, place);
    }
    stripe.each([&](size_t part, size_t column) { store(&out[column], totals[part]); });
  });
}

// out = entries.values · table[entries.ids], for as many columns as `out` has from `first_column` on.
inline void sum_rows(Matrix<const float> table, Weighted entries, Span<float> out, size_t first_column = 0) {
  const float* columns = table.data + first_column;
  const auto row_at = [=](size_t entry) {
    return ScaledRow<float>{columns + entries.ids[entry] * table.columns, entries.values[entry]};
  };
  sum_scaled_rows<true>(entries.size(), row_at, out);
}

// out = values · table, for as many rows as there are values.
inline void multiply(Span<const float> values, Matrix<const float> table, Span<float> out) {
  sum_scaled_rows(values.size(), [=](size_t row) { return ScaledRow<float>{table[row].data(), values[row]}; }, out);
}

// outputs = inputs · weights. Unlike with BLAS, a row's bits do not depend on the other rows.
inline void multiply(Matrix<const float> inputs, Matrix<const float> weights, Matrix<float> outputs) {
  constexpr size_t together = 4;  // Rows that share each load of the weights.
  const size_t grouped = inputs.rows / together * together;
  for_each_stripe<3>(weights.columns, [&]<class S>(S stripe) SHALLOWS_INLINE_LAMBDA {
    for (size_t first = 0; first < grouped; first += together) {
      typename S::Part totals[together][S::count] = {};
      for (size_t input = 0; input < weights.rows; ++input) {
        stripe.each([&](size_t part, size_t column) {
          const auto some = load<typename S::Part>(&weights[input][column]);
          unrolled<together>([&](size_t row) { totals[row][part] += some * inputs[first + row][input]; });
        });
      }
      unrolled<together>([&](size_t row) {
        stripe.each([&](size_t part, size_t column) { store(&outputs[first + row][column], totals[row][part]); });
      });
    }
  });
  for (size_t row = grouped; row < inputs.rows; ++row) {
    multiply(inputs[row], weights, outputs[row]);
  }
}

// table[entries.ids[i]] += entries.values[i] · change, for each i in turn.
inline void add_to_rows(Matrix<float> table, Weighted entries, Span<const float> change) {
  for_each_stripe<6>(change.size(), [&]<class S>(S stripe) SHALLOWS_INLINE_LAMBDA {
    using Part = typename S::Part;
    Part steps[S::count];
    stripe.each([&](size_t part, size_t column) { steps[part] = load<Part>(&change[column]); });
    for (size_t entry = 0; entry < entries.size(); ++entry) {
      float* row = table[entries.ids[entry]].data();
      const float value = entries.values[entry];
      Part moved[S::count];  // All are read before any is written, since they may overlap.
      stripe.each([&](size_t part, size_t column) { moved[part] = load<Part>(row + column) + steps[part] * value; });
      stripe.each([&](size_t part, size_t column) { store(row + column, moved[part]); });
    }
  });
}

}  // namespace shallows
