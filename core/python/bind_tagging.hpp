// The CRF.
#pragma once

#include "python/bind_training.hpp"
#include "tagging/crf.hpp"
#include "tagging/traits.hpp"

namespace shallows::python {

template <>
struct Layout<Template> {
  static auto fields(Template& pair) {
    return std::tie(pair.position, pair.trait, pair.other_position, pair.other_trait);
  }

  static void check(Call& call, const Template& pair) {
    const auto is_near = [](Offset position) {
      return position >= -Offset{farthest_reach} && position <= Offset{farthest_reach};
    };
    call.require(is_near(pair.position) && is_near(pair.other_position), "nearer neighbours");
    call.require(std::max(pair.trait, pair.other_trait) < trait_count, "known traits");
  }
};

template <>
struct Layout<TaggedSentences> {
  static auto fields(TaggedSentences& sentences) {
    return std::tie(sentences.bounds, sentences.tags, sentences.weights);
  }

  static void check(Call& call, const TaggedSentences& sentences) {
    require_same(call, sentences.bounds.size(), sentences.weights.size());
    require_same(call, sentences.bounds.end(), sentences.tags.size());
  }
};

template <>
struct Layout<TokenFeatures> {
  static auto fields(TokenFeatures& features) { return std::tie(features.sparse, features.vectors, features.reach); }

  static void check(Call& call, const TokenFeatures& features) {
    require_same(call, features.sparse.size(), features.vectors.rows);
    call.require(features.reach <= farthest_reach, "nearer neighbours");
  }
};

template <>
struct Layout<CrfState> {
  static auto fields(CrfState& state) {
    return std::tie(state.table, state.squares, state.transitions, state.transition_squares);
  }

  static void check(Call& call, const CrfState& state) {
    require_same(call, state.table.rows, state.squares.size());
    require_shape(call, state.transition_squares, state.transitions.rows, state.transitions.columns);
  }
};

namespace bound {

// Returns the number of tags.
inline size_t require_transitions(Call& call, Matrix<const float> transitions, size_t emission_columns) {
  call.require(transitions.rows > 1 && transitions.rows == transitions.columns, "a square of transitions");
  call.require(emission_columns >= transitions.rows - 1, "an emission for each tag");
  return transitions.rows - 1;
}

inline void require_table(Call& call, const TokenFeatures& features, Bounds sentences, size_t table_rows) {
  require_same(call, sentences.end(), features.sparse.size());
  call.require(features.dense_rows() <= table_rows, "a row for each dimension");
  require_ids(call, features.sparse, table_rows - features.dense_rows());
}

inline Span<const Key> template_keys(Call& call, Texts words, Bounds sentences, Span<const Byte> classes,
                                     Span<const Template> templates) {
  require_same(call, sentences.end(), words.size());
  call.require(!classes.empty(), "classes of characters");
  return shallows::template_keys(words, sentences, classes, templates, call.arena);
}

inline void score_tokens(Call& call, const TokenFeatures& features, Bounds sentences, Matrix<const float> table,
                         Matrix<float> emissions) {
  require_table(call, features, sentences, table.rows);
  require_shape(call, emissions, sentences.end(), table.columns);
  shallows::score_tokens(features, sentences, table, emissions, call.arena);
}

inline void decode_chains(Call& call, Matrix<const float> emissions, Bounds sentences, Matrix<const float> transitions,
                          Matrix<float> decoded) {
  require_same(call, sentences.end(), emissions.rows);
  require_shape(call, decoded, emissions.rows, require_transitions(call, transitions, emissions.columns) + 1);
  shallows::decode_chains(emissions, sentences, transitions, decoded, call.arena);
}

inline double chain_gradient(Call& call, Matrix<const float> emissions, const TaggedSentences& sentences,
                             Matrix<const float> transitions, Matrix<float> emission_gradient,
                             Matrix<float> transition_gradient) {
  call.require(all_below(sentences.tags, require_transitions(call, transitions, emissions.columns)), "known tags");
  require_same(call, sentences.bounds.end(), emissions.rows);
  require_shape(call, emission_gradient, emissions.rows, emissions.columns);
  require_shape(call, transition_gradient, transitions.rows, transitions.columns);
  return shallows::chain_gradient(emissions, sentences, transitions, emission_gradient, transition_gradient,
                                  call.arena);
}

inline double crf_epoch(Call& call, const TokenFeatures& features, const TaggedSentences& sentences,
                        Span<const Offset> order, Span<const float> mask, float margin, Rates rates,
                        const CrfState& state) {
  call.require(all_below(sentences.tags, require_transitions(call, state.transitions, state.table.columns)),
               "known tags");
  call.require(mask.size() > features.sparse.bounds.longest(), "a mask longer than any token's features");
  require_table(call, features, sentences.bounds, state.table.rows);
  require_order(call, order, sentences.bounds.size());
  return CrfEpoch{features, sentences, mask, margin, state}.run(order, rates, call.arena);
}

}  // namespace bound
}  // namespace shallows::python
