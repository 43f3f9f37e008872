// SWEM and SIF: a text's word vectors, pooled, under dense layers.
#pragma once

#include "scorers/bag.hpp"
#include "scorers/windows.hpp"

namespace shallows {

// Some rows of a table, as floats or as one-byte codes. Row i is values[i] · scales[i], or values[i] if there are none.
template <class T>
struct Section {
  Matrix<const T> values;
  Span<const float> scales;
};

// With a `window`, the largest mean of so many consecutive vectors. With none, the mean of all.
// SIF weighs each by smoothing / (smoothing + its probability), and takes the `component` out of their mean.
struct Pooling {
  size_t window;
  Span<const float> probabilities;
  float smoothing;
  Span<const float> component;

  bool is_plain_mean() const { return window == 0 && probabilities.empty() && component.empty(); }
};

template <class T>
struct Encoder {
  Vocabulary vocabulary;
  Span<const Section<T>> sections;  // End to end.
  Span<const Pooling> poolings;     // Side by side.
  size_t most_tokens;               // Zero for no limit.

  size_t dim() const { return sections[0].values.columns; }
  size_t width() const { return dim() * poolings.size(); }

  // Gives each text its vector, and marks those in which anything is known.
  Matrix<float> encode(Column& column, Span<bool> known, Arena& arena) const {
    const Tokens& all = column.tokens(arena);
    const Ragged rows =
        vocabulary.rows_of(most_tokens == 0 ? all : first_tokens(all, most_tokens, arena), false, arena);
    const Span<ScaledRow<T>> vectors = arena.take<ScaledRow<T>>(rows.ids.size());
    std::transform(rows.ids.begin(), rows.ids.end(), vectors.begin(), [&](Row id) { return vector_of(id); });
    const Matrix<float> pooled = arena.zeros(rows.size(), width());
    for (size_t text = 0; text < rows.size(); ++text) {
      if (rows.bounds.length(text) != 0) {
        known[text] = true;
        pool_all(rows[text].ids, rows.bounds.part(vectors, text), pooled[text]);
      }
    }
    return pooled;
  }

  ScaledRow<T> vector_of(size_t row) const {
    const Section<T>* section = sections.data();
    for (; row >= section->values.rows; ++section) {
      row -= section->values.rows;
    }
    prefetch(section->values[row]);
    return {section->values[row].data(), section->scales.empty() ? 1 : section->scales[row]};
  }

  void pool_all(Span<const Row> ids, Span<const ScaledRow<T>> vectors, Span<float> out) const {
    if (poolings.size() == 2 && poolings[0].is_plain_mean() && poolings[1].window == 1) {
      pool_mean_and_maximum(vectors, out.first(dim()), out.last(dim()));
      return;
    }
    for (size_t part = 0; part < poolings.size(); ++part) {
      pool(poolings[part], ids, vectors, out.subspan(part * dim(), dim()));
    }
  }

  // The usual SWEM, with each vector decoded once for both.
  static void pool_mean_and_maximum(Span<const ScaledRow<T>> vectors, Span<float> mean, Span<float> maximum) {
    const float share = 1 / static_cast<float>(vectors.size());
    for_each_stripe<5>(mean.size(), [&]<class S>(S stripe) SHALLOWS_INLINE_LAMBDA {
      using Part = typename S::Part;
      Part totals[S::count] = {};
      Part tops[S::count];
      stripe.each([&](size_t part, size_t /*column*/) { tops[part] = Part{} - infinity; });
      for (const ScaledRow<T> vector : vectors) {
        stripe.each([&](size_t part, size_t column) {
          const Part some = vector.template at<S::width>(column);
          totals[part] += some;
          tops[part] = larger(some, tops[part]);
        });
      }
      stripe.each([&](size_t part, size_t column) {
        store(&mean[column], totals[part] * share);
        store(&maximum[column], tops[part]);
      });
    });
  }

  static void pool(const Pooling& pooling, Span<const Row> ids, Span<const ScaledRow<T>> vectors, Span<float> out) {
    if (pooling.window != 0) {
      best_windows<false>(ids.size(), [=](size_t place) { return vectors[place]; }, pooling.window, out);
      return;
    }
    const auto weighted = [&](size_t place) {
      ScaledRow<T> vector = vectors[place];
      if (!pooling.probabilities.empty()) {
        vector.factor *= pooling.smoothing / (pooling.smoothing + pooling.probabilities[ids[place]]);
      }
      return vector;
    };
    sum_scaled_rows(ids.size(), weighted, out);
    scale(out, 1 / static_cast<float>(ids.size()));
    if (!pooling.component.empty()) {
      add(out, pooling.component, -dot(out, pooling.component));
    }
  }
};

struct Dense {
  Matrix<const float> weights;
  Span<const float> bias;
};

// Dense layers with a ReLU between each two.
inline void apply_layers(Span<const Dense> layers, Matrix<const float> values, Matrix<float> scores, Arena scratch) {
  for (const Dense& layer : layers) {
    const bool is_last = &layer == &layers.back();
    const Matrix<float> outputs = is_last ? scores : scratch.matrix(values.rows, layer.bias.size());
    multiply(values, layer.weights, outputs);
    for (size_t row = 0; row < outputs.rows; ++row) {
      add(outputs[row], layer.bias);
    }
    if (!is_last) {
      transform(outputs.flat(), outputs.flat(), [](Floats some) { return larger(Floats{}, some); });
    }
    values = outputs;
  }
}

// What the head reads of a pair's vectors u and v: their product; u and v, unless symmetric; and their difference.
enum class Pairing : Byte { none, symmetric, absolute, signed_difference };

inline size_t paired_width(size_t width, Pairing pairing) {
  if (pairing == Pairing::none) {
    return width;
  }
  return (pairing == Pairing::symmetric ? 2 : 4) * width;
}

inline Matrix<float> pair_features(Matrix<const float> firsts, Matrix<const float> seconds, Pairing pairing,
                                   Arena& arena) {
  const size_t width = firsts.columns;
  const Matrix<float> features = arena.matrix(firsts.rows, paired_width(width, pairing));
  for (size_t pair = 0; pair < firsts.rows; ++pair) {
    const Span<float> out = features[pair];
    for (size_t column = 0; column < width; ++column) {
      const float u = firsts[pair][column];
      const float v = seconds[pair][column];
      out[column] = u * v;
      if (pairing != Pairing::symmetric) {
        out[width + column] = u;
        out[2 * width + column] = v;
      }
      out.last(width)[column] = pairing == Pairing::signed_difference ? u - v : std::abs(u - v);
    }
  }
  return features;
}

template <class T>
class Pooled final : public Scorer {
 public:
  Pooled(const Encoder<T>& encoder, Pairing pairing, Span<const Dense> layers)
      : Scorer(layers.back().bias.size()), encoder_(encoder), pairing_(pairing), layers_(layers) {}

  void score(Records& records, const Scores& scores, Arena& arena) const override {
    std::fill(scores.known.begin(), scores.known.end(), false);
    const Matrix<const float> inputs = head_inputs(records, scores.known, arena);
    apply_layers(layers_, inputs, scores.values, arena);
  }

 private:
  Matrix<float> head_inputs(Records& records, Span<bool> known, Arena& arena) const {
    if (pairing_ == Pairing::none) {
      return encoder_.encode(records.document(arena), known, arena);
    }
    const Matrix<float> firsts = encoder_.encode(records.field(0, arena), known, arena);
    const Matrix<float> seconds = encoder_.encode(records.field(1, arena), known, arena);
    return pair_features(firsts, seconds, pairing_, arena);
  }

  Encoder<T> encoder_;
  Pairing pairing_;
  Span<const Dense> layers_;
};

}  // namespace shallows
