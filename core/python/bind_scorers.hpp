// Building scorers, and the steps of theirs that training and explanations share.
#pragma once

#include "python/bind_text.hpp"
#include "scorers/blend.hpp"
#include "scorers/features.hpp"
#include "scorers/overlap.hpp"
#include "scorers/pooled.hpp"
#include "scorers/word_table.hpp"

namespace shallows::python {

template <>
struct Layout<Scorer> {
  static constexpr const char* capsule_name = "Scorer";
};

template <>
struct Layout<Counting> {
  static constexpr const char* names[] = {"count", "presence", "log"};
};

template <>
struct Layout<Scaling> {
  static constexpr const char* names[] = {"none", "mean", "root", "unit", "variety"};
};

template <>
struct Layout<Pairing> {
  static constexpr const char* names[] = {"none", "symmetric", "absolute", "signed"};
};

template <>
struct Layout<Weighting> {
  static auto fields(Weighting& weighting) { return std::tie(weighting.counting, weighting.scaling, weighting.sizes); }
};

template <>
struct Layout<Vocabulary> {
  static auto fields(Vocabulary& words) { return std::tie(words.index, words.features, words.unseen_subwords); }
};

template <class T>
struct Layout<Section<T>> {
  static auto fields(Section<T>& section) { return std::tie(section.values, section.scales); }

  static void check(Call& call, const Section<T>& section) {
    call.require(section.scales.empty() || section.scales.size() == section.values.rows,
                 "a scale for each row, or none");
  }
};

template <>
struct Layout<Pooling> {
  static auto fields(Pooling& pooling) {
    return std::tie(pooling.window, pooling.probabilities, pooling.smoothing, pooling.component);
  }
};

template <class T>
struct Layout<Encoder<T>> {
  static auto fields(Encoder<T>& encoder) {
    return std::tie(encoder.vocabulary, encoder.sections, encoder.poolings, encoder.most_tokens);
  }

  static void check(Call& call, const Encoder<T>& encoder) {
    call.require(!encoder.sections.empty(), "a table");
    size_t rows = 0;
    for (const Section<T>& section : encoder.sections) {
      require_same(call, section.values.columns, encoder.dim());
      rows += section.values.rows;
    }
    require_same(call, rows, encoder.vocabulary.index->size());
    for (const Pooling& pooling : encoder.poolings) {
      call.require(pooling.probabilities.empty() || pooling.probabilities.size() == rows, "a probability for each row");
      call.require(pooling.component.empty() || pooling.component.size() == encoder.dim(), "a component that fits");
    }
  }
};

template <>
struct Layout<Dense> {
  static auto fields(Dense& layer) { return std::tie(layer.weights, layer.bias); }
  static void check(Call& call, const Dense& layer) { require_same(call, layer.weights.columns, layer.bias.size()); }
};

template <>
struct Layout<Member> {
  static auto fields(Member& member) { return std::tie(member.scorer, member.weight); }
};

template <>
struct Layout<FeatureCode> {
  static auto fields(FeatureCode& code) { return std::tie(code.tags, code.knots, code.centres); }

  static void check(Call& call, const FeatureCode& code) {
    require_same(call, code.centres.size() + !code.knots.empty(), code.knots.size());
  }
};

template <>
struct Layout<OverlapMeasures> {
  static auto fields(OverlapMeasures& measures) {
    return std::tie(measures.words, measures.rarity, measures.counts_repeats);
  }

  static void check(Call& call, const OverlapMeasures& measures) {
    require_same(call, measures.rarity.size(), measures.words->size() + 1);
  }
};

namespace bound {

template <class Kind>
const Scorer* kept(Call& call, const Kind& scorer) {
  call.require(scorer.outputs() > 0, "a scorer with an output");
  return call.arena.keep(scorer);
}

inline const Scorer* bag(Call& call, const Vocabulary& vocabulary, Matrix<const float> table,
                         Span<const Weighting> panels, Matrix<const float> head, Span<const float> bias) {
  call.require(!panels.empty() && (head.rows == 0 || head.columns == bias.size()), "a panel, and a head that fits");
  require_shape(call, table, vocabulary.index->size(), panels.size() * (head.rows == 0 ? bias.size() : head.rows));
  for (const Weighting& panel : panels) {
    call.require(panel.sizes.empty() || panel.sizes.size() == table.rows, "a size for each row, or none");
  }
  if (WordTable::suits(vocabulary, panels, head)) {
    return kept(call, WordTable(vocabulary, table, panels[0].counting, bias));
  }
  return kept(call, Bag(vocabulary, table, panels, head, bias));
}

template <class T>
const Scorer* pooled(Call& call, const Encoder<T>& encoder, Pairing pairing, Span<const Dense> layers) {
  call.require(!layers.empty(), "a layer");
  size_t inputs = paired_width(encoder.width(), pairing);
  for (const Dense& layer : layers) {
    require_same(call, std::exchange(inputs, layer.bias.size()), layer.weights.rows);
  }
  return kept(call, Pooled<T>(encoder, pairing, layers));
}

inline const Scorer* blend(Call& call, Span<const Member> members, Span<const float> shift) {
  for (const Member& member : members) {
    require_same(call, member.scorer->outputs(), shift.size());
  }
  return kept(call, Blend(members, shift));
}

inline const Scorer* cascade(Call& call, Member table, const Scorer* others, double least_margin) {
  require_same(call, table.scorer->outputs(), others->outputs());
  return kept(call, Cascade(table, others, least_margin));
}

inline const Scorer* field_scorer(Call& call, const Scorer* scorer, size_t place) {
  return kept(call, FieldScorer(scorer, place));
}

inline const Scorer* feature_table(Call& call, Span<const FeatureCode> codes, Matrix<const float> table,
                                   Span<const float> bias) {
  size_t rows = 0;
  for (const FeatureCode& code : codes) {
    rows += code.size();
  }
  require_shape(call, table, rows, bias.size());
  return kept(call, FeatureTable(codes, table, bias));
}

inline const Scorer* pair_overlap(Call& call, const OverlapMeasures& measures, size_t ngrams, const Index* marked,
                                  Matrix<const float> table, Span<const float> bias) {
  Layout<Features>::check(call, {ngrams});
  require_shape(call, table, OverlapMeasures::count + marked->size(), bias.size());
  return kept(call, PairOverlap(measures, ngrams, marked, table, bias));
}

inline Ragged text_rows(Call& call, const Vocabulary& vocabulary, Texts texts, bool distinct) {
  return vocabulary.rows_of(shallows::tokenise(texts, call.arena), distinct, call.arena);
}

inline void weigh_entries(Call& call, const Ragged& counts, const Weighting& weighting, Span<const float> gains,
                          Span<float> weights) {
  call.require(weights.size() >= counts.bounds.end(), "room for each weight");
  for (const Span<const float> by_row : {weighting.sizes, gains}) {
    if (!by_row.empty()) {
      require_ids(call, counts, by_row.size());
    }
  }
  shallows::weigh_entries(counts, weighting, gains, weights, call.arena);
}

inline Span<const double> margins(Call& call, Matrix<const float> scores) {
  call.require(scores.columns > 0, "a score");
  const Span<double> leads = call.arena.take<double>(scores.rows);
  for (size_t row = 0; row < scores.rows; ++row) {
    leads[row] = margin(scores[row]);
  }
  return leads;
}

inline Span<const double> read_numbers(Call& call, Texts cells) { return shallows::read_numbers(cells, call.arena); }

inline Lists<Key> tag_keys(Call& call, Texts cells, Span<const double> numbers) {
  call.require(numbers.empty() || numbers.size() == cells.size(), "a number for each cell, or none");
  return tags_of(cells, numbers, call.arena);
}

inline Ragged feature_entries(Call& call, const FeatureCode& code, Texts cells) {
  return code.entries(cells, call.arena);
}

inline Matrix<float> measure_overlap(Call& call, const OverlapMeasures& measures, Texts firsts, Texts seconds) {
  require_same(call, firsts.size(), seconds.size());
  const Tokens first_tokens = shallows::tokenise(firsts, call.arena);
  return measures.of(first_tokens, shallows::tokenise(seconds, call.arena), call.arena);
}

inline Lists<Key> marked_ngrams(Call& call, Texts firsts, Texts seconds, size_t ngrams) {
  require_same(call, firsts.size(), seconds.size());
  Layout<Features>::check(call, {ngrams});
  const Tokens first_tokens = shallows::tokenise(firsts, call.arena);
  return shallows::marked_ngrams(first_tokens, shallows::tokenise(seconds, call.arena), ngrams, call.arena);
}

}  // namespace bound
}  // namespace shallows::python
