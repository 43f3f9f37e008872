// Scores of a bag of entries: a weighted sum of table rows, scaled by the text's size.
#pragma once

#include "base/sparse.hpp"
#include "scorers/scorer.hpp"
#include "scorers/weighting.hpp"
#include "text/found_rows.hpp"
#include "text/subwords.hpp"

namespace shallows {

// From tokens to rows of a table.
struct Vocabulary {
  const Index* index;
  Features features;
  Lengths unseen_subwords;  // A word that has no row counts through the rows of these.

  // Each text's own entries, then its unseen words' subwords.
  Ragged rows_of(const Tokens& tokens, bool distinct, Arena& arena) const {
    const Entries entries = entries_of(tokens, features, {.distinct = distinct}, arena);
    const FoundRows own = find_rows(*index, entries.keys, entries.counts, arena);
    if (unseen_subwords.longest == 0) {
      return own.rows;
    }
    const Lists<std::uint32_t> unseen = unseen_words(tokens, entries.keys, own.found, arena);
    if (unseen.items.empty()) {
      return own.rows;
    }
    const Entries subwords = subwords_of(tokens, unseen, unseen_subwords, arena);
    return append_lists(own.rows, find_rows(*index, subwords.keys, subwords.counts, arena).rows, arena);
  }

  // Words come first among a text's keys, in order, less any repeats that were merged.
  static Lists<std::uint32_t> unseen_words(const Tokens& tokens, const Lists<Key>& keys, const Subset& found,
                                           Arena& arena) {
    const Bounds bounds = tokens.hashes.bounds;
    Growing<std::uint32_t> unseen = arena.growing<std::uint32_t>(bounds.end() + 1);
    const Span<Offset> offsets = arena.offsets(tokens.texts());
    for (size_t text = 0; text < tokens.texts(); ++text) {
      size_t key = keys.bounds.start(text);
      for (size_t token = bounds.start(text); token < bounds.stop(text) && key < keys.bounds.stop(text); ++token) {
        const bool is_first = keys.items[key] == tokens.hashes.items[token];
        unseen.push_if(is_first & !found.has(key), token);
        key += is_first;
      }
      offsets[text + 1] = static_cast<Offset>(unseen.size);
    }
    return {unseen.items(), {offsets}};
  }
};

// scores = (Σ over panels of that panel's weighted, scaled rows) · head + bias
// The table has one panel of columns for each weighting. A head without rows is the identity.
class Bag final : public Scorer {
 public:
  Bag(const Vocabulary& vocabulary, Matrix<const float> table, Span<const Weighting> panels, Matrix<const float> head,
      Span<const float> bias)
      : Scorer(bias.size()),
        vocabulary_(vocabulary),
        table_(table),
        panels_(panels),
        head_(head),
        bias_(bias),
        distinct_(
            std::any_of(panels.begin(), panels.end(), [](const Weighting& each) { return each.needs_distinct(); })) {}

  void score(Records& records, const Scores& scores, Arena& arena) const override {
    const Ragged rows = vocabulary_.rows_of(records.document(arena).tokens(arena), distinct_, arena);
    prefetch_rows(table_, rows.ids);
    const Matrix<float> pooled = head_.rows == 0 ? scores.values : arena.matrix(rows.size(), head_.rows);
    pool(rows, pooled, arena);
    if (head_.rows != 0) {
      multiply(pooled, head_, scores.values);
    }
    for (size_t text = 0; text < rows.size(); ++text) {
      add(scores.values[text], bias_);
      scores.known[text] = rows.bounds.length(text) != 0;
    }
  }

 private:
  void pool(const Ragged& rows, Matrix<float> pooled, Arena scratch) const {
    const Span<float> later_sum = scratch.take<float>(pooled.columns);
    const Span<float> weights = scratch.take<float>(rows.values.size());
    for (size_t panel = 0; panel < panels_.size(); ++panel) {
      const Weighting& weighting = panels_[panel];
      Ragged weighted = rows;
      if (weighting.counting != Counting::count) {
        weighting.weigh(rows.values, weights);
        weighted.values = weights;
      }
      for (size_t text = 0; text < rows.size(); ++text) {
        const float factor = weighting.scale(weighted[text], scratch);
        if (panel == 0) {
          sum_rows(table_, weighted[text], pooled[text]);
          scale(pooled[text], factor);
        } else {
          sum_rows(table_, weighted[text], later_sum, panel * pooled.columns);
          add(pooled[text], later_sum, factor);
        }
      }
    }
  }

  Vocabulary vocabulary_;
  Matrix<const float> table_;
  Span<const Weighting> panels_;
  Matrix<const float> head_;
  Span<const float> bias_;
  bool distinct_;
};

}  // namespace shallows
