// The bag that the default presets make: words and word pairs, with no head. It scales their counts by their variety,
// or for long texts their presence by the root of their number.
//
// It gives what `Bag` would, up to rounding, in far fewer passes. One loop looks up every word with its pair, and one
// more sums a text's rows, measures their variety and finishes its scores.
#pragma once

#include "scorers/bag.hpp"

namespace shallows {

class WordTable final : public Scorer {
 public:
  static bool suits(const Vocabulary& vocabulary, Span<const Weighting> panels, Matrix<const float> head) {
    const Features& features = vocabulary.features;
    const bool reads_words_and_pairs =
        features.ngrams == 2 && features.characters.count() + features.subwords.count() == 0;
    const Weighting& panel = panels[0];
    const bool counts = panel.counting == Counting::count && panel.scaling == Scaling::variety;
    const bool marks_presence = panel.counting == Counting::presence && panel.scaling == Scaling::root &&
                                panel.sizes.empty() && vocabulary.unseen_subwords.longest == 0;
    return reads_words_and_pairs && panels.size() == 1 && (counts || marks_presence) && head.rows == 0;
  }

  WordTable(const Vocabulary& vocabulary, Matrix<const float> table, Counting counting, Span<const float> bias)
      : Scorer(bias.size()), vocabulary_(vocabulary), table_(table), counting_(counting), bias_(bias) {}

  void score(Records& records, const Scores& scores, Arena& arena) const override {
    const Tokens& tokens = records.document(arena).tokens(arena);
    const Found found = look_up(tokens, arena);
    if (counting_ == Counting::presence) {
      score_presence(found.rows, scores, arena);
      return;
    }
    Ragged subwords{};
    if (vocabulary_.unseen_subwords.longest != 0 && !found.unseen_words.items.empty()) {
      const Entries entries = subwords_of(tokens, found.unseen_words, vocabulary_.unseen_subwords, arena);
      subwords = find_rows(*vocabulary_.index, entries.keys, entries.counts, arena, RowLoader(table_)).rows;
    }
    Variety variety(found.rows.items, subwords.ids, arena);
    for_each_stripe<10>(outputs(), [&](auto stripe) { sum_stripe(stripe, found.rows, subwords, variety, scores); });
  }

 private:
  struct Found {
    Lists<Row> rows;
    Lists<std::uint32_t> unseen_words;
  };

  Found look_up(const Tokens& tokens, Arena& arena) const {
    constexpr size_t ahead = keys_ahead / 2;
    const Span<const Key> words = tokens.hashes.items;
    const Span<const Key> pairs = pair_keys(tokens.hashes, arena);
    const Index index = *vocabulary_.index;  // A copy stays in registers.
    const RowLoader loader(table_);
    Growing<Row> rows = arena.growing<Row>(2 * words.size());
    Growing<std::uint32_t> unseen = arena.growing<std::uint32_t>(words.size());
    const Span<Offset> row_offsets = arena.offsets(tokens.texts());
    const Span<Offset> unseen_offsets = arena.offsets(tokens.texts());
    const auto add_row = [&](Key key) SHALLOWS_INLINE_LAMBDA {
      const Index::Slot slot = index.slot_of(key);
      loader.start(slot.row());
      rows.push_if(slot.is_found(), slot.row());
      return slot.is_found();
    };
    for (size_t token = 0; token < std::min(ahead, words.size()); ++token) {
      index.prefetch(words[token]);
      index.prefetch(pairs[token]);
    }
    size_t token = 0;
    for (size_t text = 0; text < tokens.texts(); ++text) {
      for (const size_t stop = tokens.hashes.bounds.stop(text); token < stop; ++token) {
        if (token + ahead < words.size()) {
          index.prefetch(words[token + ahead]);
          index.prefetch(pairs[token + ahead]);
        }
        unseen.push_if(!add_row(words[token]), token);
        add_row(pairs[token]);
      }
      row_offsets[text + 1] = static_cast<Offset>(rows.size);
      unseen_offsets[text + 1] = static_cast<Offset>(unseen.size);
    }
    return {{rows.items(), {row_offsets}}, {unseen.items(), {unseen_offsets}}};
  }

  // For each word, the key of the pair that it ends. A text's first word gets one that stands for nothing.
  static Span<const Key> pair_keys(const Lists<Key>& words, Arena& arena) {
    const Span<Key> pairs = arena.take<Key>(words.items.size() + 1);
    for (size_t token = 1; token < words.items.size(); ++token) {
      pairs[token] = extend_ngram(words.items[token - 1], words.items[token]);
    }
    for (const Offset start : words.bounds.offsets) {
      pairs[start] = 0;
    }
    return pairs;
  }

  void score_presence(const Lists<Row>& rows, const Scores& scores, Arena scratch) const {
    const Span<std::uint32_t> is_present = scratch.take<std::uint32_t>(table_.rows / 32 + 1);  // A bit for each row.
    const Span<Row> room = scratch.take<Row>(rows.bounds.longest());
    const Span<const float> ones = scratch.filled<float>(room.size(), 1);
    for (size_t text = 0; text < rows.size(); ++text) {
      const Span<const Row> own = rows[text];
      for (const Row id : own) {
        is_present[id / 32] = 0;
      }
      Growing<Row> distinct{room};
      for (const Row id : own) {
        const std::uint32_t before = is_present[id / 32];
        is_present[id / 32] = before | 1U << id % 32;
        distinct.push_if((before >> id % 32 & 1) == 0, id);
      }
      sum_rows(table_, {distinct.items(), ones}, scores.values[text]);
      scale(scores.values[text], own.empty() ? 0 : 1 / std::sqrt(static_cast<float>(distinct.size)));
      add(scores.values[text], bias_);
      scores.known[text] = !own.empty();
    }
  }

  template <class S>
  void sum_stripe(S stripe, const Lists<Row>& rows, const Ragged& subwords, Variety& shared,
                  const Scores& scores) const {
    using Part = typename S::Part;
    const Matrix<const float> table = table_;
    Variety variety = shared;
    for (size_t text = 0; text < rows.size(); ++text) {
      Part totals[S::count] = {};
      const auto add_row = [&](Row id, float weight) SHALLOWS_INLINE_LAMBDA {
        const ScaledRow<float> row{table[id].data(), weight};
        stripe.each([&](size_t part, size_t column) { totals[part] += row.at<S::width>(column); });
        variety.note(id);
      };
      variety.start_text();
      for (const Row id : rows[text]) {
        add_row(id, 1);
      }
      const Weighted parts = subwords.ids.empty() ? Weighted{} : subwords[text];
      auto weight = static_cast<float>(rows[text].size());
      for (size_t entry = 0; entry < parts.size(); ++entry) {
        add_row(parts.ids[entry], parts.values[entry]);
        weight += parts.values[entry];
      }
      const size_t entries = rows[text].size() + parts.size();
      const float factor = variety.scale(entries, weight, weight);
      stripe.each([&](size_t part, size_t column) {
        store(&scores.values[text][column], totals[part] * factor + load<Part>(&bias_[column]));
      });
      scores.known[text] = entries != 0;
    }
    shared = variety;
  }

  Vocabulary vocabulary_;
  Matrix<const float> table_;
  Counting counting_;
  Span<const float> bias_;
};

}  // namespace shallows
