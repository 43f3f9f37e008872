// A linear CRF's emissions, and its training by AdaGrad, a sentence at a time.
#pragma once

#include <numeric>

#include "tagging/chain.hpp"
#include "training/sgd.hpp"

namespace shallows {

// The table's first rows weigh the vectors of the tokens within `reach` of this one, end to end. The rows of the
// sparse features follow. A model without vectors has none of their columns.
struct TokenFeatures {
  Lists<Row> sparse;  // One list for each token.
  Matrix<const float> vectors;
  size_t reach;

  size_t dense_rows() const { return (2 * reach + 1) * vectors.columns; }

  struct Entries {
    Span<Row> ids;
    Span<float> values;

    operator Weighted() const { return {ids, values}; }
  };

  // A token's rows. The sparse ones take their values from `mask`.
  Entries of(size_t token, size_t sentence_start, size_t sentence_stop, Span<const float> mask, Arena& arena) const {
    const Span<const Row> own = sparse[token];
    const size_t first = token - std::min(reach, token - sentence_start);
    const size_t stop = std::min(token + reach + 1, sentence_stop);
    const Span<const float> near = vectors.slice(first, stop - first).flat();
    const Entries entries{arena.take<Row>(own.size() + near.size()), arena.take<float>(own.size() + near.size())};
    const Row shift = dense_rows();
    std::transform(own.begin(), own.end(), entries.ids.begin(), [=](Row id) { return id + shift; });
    std::copy_n(mask.begin(), own.size(), entries.values.begin());
    std::iota(entries.ids.last(near.size()).begin(), entries.ids.last(near.size()).end(),
              static_cast<Row>((first + reach - token) * vectors.columns));
    std::copy(near.begin(), near.end(), entries.values.last(near.size()).begin());
    return entries;
  }
};

inline void score_tokens(const TokenFeatures& features, Bounds sentences, Matrix<const float> table,
                         Matrix<float> emissions, Arena arena) {
  const Span<const float> ones = arena.filled<float>(features.sparse.bounds.longest(), 1);
  for (size_t sentence = 0; sentence < sentences.size(); ++sentence) {
    for (size_t token = sentences.start(sentence); token < sentences.stop(sentence); ++token) {
      Arena scratch = arena;
      const Weighted entries = features.of(token, sentences.start(sentence), sentences.stop(sentence), ones, scratch);
      sum_rows(table, entries, emissions[token]);
    }
  }
}

// Each row of the table has one AdaGrad sum, and so has each transition.
struct CrfState {
  Matrix<float> table;
  Span<float> squares;
  Matrix<float> transitions;
  Matrix<float> transition_squares;
};

struct CrfEpoch {
  TokenFeatures features;
  TaggedSentences sentences;
  Span<const float> mask;  // The values of sparse features, whose zeros drop them.
  float margin;            // The head start of every wrong tag.
  CrfState state;

  // Steps once for each sentence in `order`. Returns the summed loss.
  double run(Span<const Offset> order, Rates rates, const Arena& arena) const {
    const size_t mask_starts = mask.size() - features.sparse.bounds.longest();
    double total = 0;
    for (size_t turn = 0; turn < order.size(); ++turn) {
      total += step(order[turn], static_cast<float>(rates.at(turn, order.size())), mask_starts, arena);
    }
    return total;
  }

  double step(size_t sentence, float rate, size_t mask_starts, Arena scratch) const {
    const size_t start = sentences.bounds.start(sentence);
    const size_t length = sentences.bounds.length(sentence);
    const Span<TokenFeatures::Entries> entries = scratch.take<TokenFeatures::Entries>(length);
    for (size_t token = start; token < start + length; ++token) {
      const Span<const float> own_mask = mask.subspan(features.sparse.bounds.start(token) % mask_starts);
      entries[token - start] = features.of(token, start, start + length, own_mask, scratch);
      for (const Row row : entries[token - start].ids.first(features.sparse.bounds.length(token))) {
        prefetch(state.table[row].data());
      }
    }
    const Span<const Offset> tags = sentences.bounds.part(sentences.tags, sentence);
    const Matrix<float> scores = scratch.matrix(length, state.table.columns);
    for (size_t token = 0; token < length; ++token) {
      sum_rows(state.table, entries[token], scores[token]);
      scores[token][tags[token]] -= margin;
    }
    const Offset bounds[] = {0, static_cast<Offset>(length)};
    const Matrix<float> gradient = scratch.zeros(length, state.table.columns);
    const Matrix<float> transition_gradient = scratch.matrix(state.transitions.rows, state.transitions.columns);
    const double loss = chain_gradient(scores, {{bounds}, tags, sentences.weights.subspan(sentence, 1)},
                                       state.transitions, gradient, transition_gradient, scratch);
    for (size_t token = 0; token < length; ++token) {
      move_rows(entries[token], gradient[token], rate);
    }
    move_transitions(transition_gradient.flat(), rate);
    return loss;
  }

  void move_rows(const TokenFeatures::Entries& entries, Span<const float> gradient, float rate) const {
    constexpr float negligible = 1e-4F;  // A squared gradient that is not worth a pass over the token's rows.
    const float length = dot(gradient, gradient);
    if (length < negligible) {
      return;
    }
    for (size_t entry = 0; entry < entries.ids.size(); ++entry) {
      float& value = entries.values[entry];
      value *= -rate / std::sqrt(state.squares[entries.ids[entry]] += value * value * length);
    }
    add_to_rows(state.table, entries, gradient);
  }

  void move_transitions(Span<const float> slopes, float rate) const {
    const Span<float> squares = state.transition_squares.flat();
    const Span<float> transitions = state.transitions.flat();
    for (size_t place = 0; place < slopes.size(); ++place) {
      squares[place] += slopes[place] * slopes[place];
      transitions[place] -= rate * slopes[place] / std::sqrt(squares[place]);
    }
  }
};

}  // namespace shallows
