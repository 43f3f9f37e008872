// The bag that the default presets make: words and word pairs, with no head. It scales their counts by their variety,
// or for long texts their presence by the root of their number.
//
// It gives what `Bag` would, up to rounding, in far fewer passes. Every word is looked up with its pair, and one
// loop sums a text's rows, measures their variety and finishes its scores.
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
      const Lists<Row> present = without_repeats(found.rows, arena);
      for_each_stripe<10>(outputs(), [&](auto stripe) { sum_present(stripe, present, scores); });
      return;
    }
    prefetch_rows(table_, found.rows.items);
    const Ragged subwords = subword_rows(tokens, found.unseen_words, arena);
    prefetch_rows(table_, subwords.ids);
    for_each_stripe<10>(outputs(), [&](auto stripe) { sum_counted(stripe, found.rows, subwords, scores, arena); });
  }

 private:
  struct Found {
    Lists<Row> rows;
    Lists<std::uint32_t> unseen_words;
  };

  SHALLOWS_INLINE Found look_up(const Tokens& tokens, Arena& arena) const {
    constexpr std::uint32_t word_lanes = 0b01010101;
    const Span<const Key> keys = words_and_pairs(tokens.hashes, arena);
    const Span<Row> rows = arena.take<Row>(keys.size() + lanes);
    const Span<std::uint32_t> unseen_words = arena.take<std::uint32_t>(keys.size() / 2 + lanes);
    Subset found(keys.size(), arena);
    Subset unseen(keys.size(), arena);
    const auto collect = [&](size_t first, Ids some, std::uint32_t has_row) SHALLOWS_INLINE_LAMBDA {
      store(&rows[found.choose(first, has_row)], keep_lanes(some, has_row));
      const std::uint32_t is_unseen = word_lanes & ~has_row;
      const Ids places = set_bits_of(is_unseen) + static_cast<std::uint32_t>(first);
      store(&unseen_words[unseen.choose(first, is_unseen)], places / 2);
    };
    vocabulary_.index->search_by_eights(keys, arena, collect);
    const Bounds texts = tokens.hashes.bounds;
    return {{rows.first(found.count_before(keys.size())), found.filtered(texts, 2, arena)},
            {unseen_words.first(unseen.count_before(keys.size())), unseen.filtered(texts, 2, arena)}};
  }

  // No lists at all, if there are no subwords to look for.
  SHALLOWS_INLINE Ragged subword_rows(const Tokens& tokens, const Lists<std::uint32_t>& words, Arena& arena) const {
    if (vocabulary_.unseen_subwords.longest == 0 || words.items.empty()) {
      return {};
    }
    const Entries entries = subwords_of(tokens, words, vocabulary_.unseen_subwords, arena);
    return find_rows(*vocabulary_.index, entries.keys, entries.counts, arena).rows;
  }

  // Each word's key, then that of the pair that it ends. A text's first word gets one that stands for nothing.
  SHALLOWS_INLINE static Span<const Key> words_and_pairs(const Lists<Key>& words, Arena& arena) {
    const Span<Key> keys = arena.take<Key>(2 * words.items.size() + 2);
    Key* out = keys.data();
    Key before = 0;
    SHALLOWS_ROLLED
    for (const Key word : words.items) {
      *out++ = word;
      *out++ = extend_ngram(std::exchange(before, word), word);
    }
    SHALLOWS_ROLLED
    for (const Offset start : words.bounds.offsets) {
      keys[2 * start + 1] = 0;
    }
    return keys.first(2 * words.items.size());
  }

  // One text's total in one stripe of the columns.
  template <class S>
  class Total {
   public:
    SHALLOWS_INLINE Total(S stripe, Matrix<const float> table) : stripe_(stripe), table_(table) {}

    SHALLOWS_INLINE void add(Row id, float weight) {
      const ScaledRow<float> row{table_.data + id * S::columns_of(table_), weight};
      stripe_.each([&](size_t part, size_t column) { parts_[part] += row.at<S::width>(column); });
    }

    SHALLOWS_INLINE void write(float factor, Span<const float> bias, Span<float> scores) const {
      stripe_.each([&](size_t part, size_t column) {
        store(&scores[column], parts_[part] * factor + load<typename S::Part>(&bias[column]));
      });
    }

   private:
    S stripe_;
    Matrix<const float> table_;
    typename S::Part parts_[S::count] = {};
  };

  // It also starts loading the rows.
  Lists<Row> without_repeats(const Lists<Row>& rows, Arena& arena) const {
    const Matrix<const float> table = table_;
    Growing<Row> distinct = arena.growing<Row>(rows.items.size());
    const Span<Offset> offsets = arena.offsets(rows.size());
    for (size_t text = 0; text < rows.size(); ++text) {
      const StampedSet seen = arena.empty_set(table.rows);
      for (const Row id : rows[text]) {
        prefetch(table[id].data());
        distinct.push_if(seen.insert(id), id);
      }
      offsets[text + 1] = static_cast<Offset>(distinct.size);
    }
    return {distinct.items(), {offsets}};
  }

  template <class S>
  void sum_present(S stripe, const Lists<Row>& rows, const Scores& scores) const {
    for (size_t text = 0; text < rows.size(); ++text) {
      Total total(stripe, table_);
      const Span<const Row> own = rows[text];
      for (const Row id : own) {
        total.add(id, 1);
      }
      total.write(own.empty() ? 0 : 1 / std::sqrt(static_cast<float>(own.size())), bias_, scores.values[text]);
      scores.known[text] = !own.empty();
    }
  }

  template <class S>
  SHALLOWS_INLINE void sum_counted(S stripe, const Lists<Row>& rows, const Ragged& subwords, const Scores& scores,
                                   const Arena& arena) const {
    for (size_t text = 0; text < rows.size(); ++text) {
      Variety variety(arena);
      Total total(stripe, table_);
      const Span<const Row> own = rows[text];
      SHALLOWS_ROLLED
      for (const Row id : own) {
        total.add(id, 1);
        variety.note(id);
      }
      const Weighted parts = subwords.ids.empty() ? Weighted{} : subwords[text];
      auto weight = static_cast<float>(static_cast<Offset>(own.size()));
      SHALLOWS_ROLLED
      for (size_t entry = 0; entry < parts.size(); ++entry) {
        const Row id = parts.ids[entry];
        const float value = parts.values[entry];
        total.add(id, value);
        weight += value;
        variety.note(id);
      }
      const size_t entries = own.size() + parts.size();
      total.write(variety.scale(entries, weight, weight), bias_, scores.values[text]);
      scores.known[text] = entries != 0;
    }
  }

  Vocabulary vocabulary_;
  Matrix<const float> table_;
  Counting counting_;
  Span<const float> bias_;
};

}  // namespace shallows
