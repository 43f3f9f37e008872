// A linear model of what the two texts of a pair have in common. Saved models hold its keys, so none may change.
#pragma once

#include "base/arithmetic.hpp"
#include "base/sparse.hpp"
#include "scorers/scorer.hpp"
#include "text/entries.hpp"
#include "text/found_rows.hpp"

namespace shallows {

// One side's distinct entries, and whether the other side of the same pair has each.
struct Side {
  const Tokens* tokens;
  Entries entries;
  Span<bool> is_shared;

  Bounds bounds() const { return entries.keys.bounds; }

  double shared_part(size_t pair) const {
    const Span<bool> flags = bounds().part(is_shared, pair);
    const auto count = std::count(flags.begin(), flags.end(), true);
    return static_cast<double>(count) / static_cast<double>(std::max<size_t>(flags.size(), 1));
  }
};

using Sides = std::array<Side, 2>;

inline Sides match(const Tokens& firsts, const Tokens& seconds, const Features& features, Arena& arena) {
  const auto side_of = [&](const Tokens& tokens) {
    const Entries entries = entries_of(tokens, features, {.distinct = true, .with_extents = true}, arena);
    return Side{&tokens, entries, arena.filled<bool>(entries.keys.items.size())};
  };
  const Side first = side_of(firsts);
  const Side second = side_of(seconds);
  const Span<const Key> first_keys = first.entries.keys.items;
  // A slot holds a position among the first keys plus one, so those of earlier pairs read as free.
  const Span<size_t> slots = arena.filled<size_t>(slots_for(first.bounds().longest()));
  for (size_t pair = 0; pair < firsts.texts(); ++pair) {
    const size_t start = first.bounds().start(pair);
    const size_t mask = slots_for(first.bounds().length(pair)) - 1;
    const auto slot_of = [&](Key key) -> size_t& {
      size_t slot = key & mask;
      while (slots[slot] > start && first_keys[slots[slot] - 1] != key) {
        slot = (slot + 1) & mask;
      }
      return slots[slot];
    };
    for (size_t position = start; position < first.bounds().stop(pair); ++position) {
      slot_of(first_keys[position]) = position + 1;
    }
    for (size_t position = second.bounds().start(pair); position < second.bounds().stop(pair); ++position) {
      if (const size_t found = slot_of(second.entries.keys.items[position]); found > start) {
        first.is_shared[found - 1] = second.is_shared[position] = true;
      }
    }
  }
  return {first, second};
}

// Each n-gram marked with the sides that have it; and the second's own n-grams with the first's opening word.
// The last kind lets a question's "when" favour answers that say "in".
inline Lists<Key> marked_ngrams(const Tokens& firsts, const Tokens& seconds, size_t ngrams, Arena& arena) {
  constexpr Key shared = 0x4B33A62ED433D4A3;
  constexpr Key first_only = 0x4D5A2DA51DE1AA47;
  constexpr Key second_only = 0xD6E8FEB86659FD93;
  const auto [first, second] = match(firsts, seconds, {ngrams}, arena);
  Growing<Key> keys = arena.growing<Key>(first.is_shared.size() + 2 * second.is_shared.size());
  const Span<Offset> offsets = arena.offsets(firsts.texts());
  for (size_t pair = 0; pair < firsts.texts(); ++pair) {
    for (size_t entry = first.bounds().start(pair); entry < first.bounds().stop(pair); ++entry) {
      keys.push(mix(first.entries.keys.items[entry], first.is_shared[entry] ? shared : first_only));
    }
    const Key opening = first.entries.keys[pair].empty() ? shared : first.entries.keys[pair][0];
    for (size_t entry = second.bounds().start(pair); entry < second.bounds().stop(pair); ++entry) {
      if (!second.is_shared[entry]) {
        const Key own = mix(second.entries.keys.items[entry], second_only);
        keys.push(own);
        keys.push(mix(own, opening));
      }
    }
    offsets[pair + 1] = static_cast<Offset>(keys.size);
  }
  return {keys.items(), {offsets}};
}

// `rarity` has the IDF of each of the common `words`, and last of any other word.
struct OverlapMeasures {
  static constexpr size_t count = 20;

  const Index* words;
  Span<const float> rarity;
  bool counts_repeats;

  // Totals over one side's words.
  struct Words {
    double rarity = 0;
    double shared_rarity = 0;
    double length = 0;
    bool has_own_number = false;
    bool has_shared_number = false;
  };

  Words total(const Side& side, size_t pair) const {
    Words total;
    words->search(side.entries.keys[pair], [&](size_t place, Index::Slot slot) {
      const size_t entry = side.bounds().start(pair) + place;
      const double weight = slot.is_found() ? rarity[slot.row()] : rarity.back();
      const Byte initial = side.tokens->bytes[side.entries.extents[entry] >> 32];
      total.rarity += weight;
      total.shared_rarity += side.is_shared[entry] ? weight : 0;
      total.length += counts_repeats ? side.entries.counts[entry] : 1;
      (side.is_shared[entry] ? total.has_shared_number : total.has_own_number) |= initial >= '0' && initial <= '9';
    });
    return total;
  }

  // For each side in turn, eight measures; then four of the pair.
  Matrix<float> of(const Tokens& firsts, const Tokens& seconds, Arena& arena) const {
    constexpr double least_weight = 1e-9;
    const Matrix<float> measures = arena.matrix(firsts.texts(), count);
    Arena scratch = arena;
    const Sides by_unit[] = {match(firsts, seconds, {1}, scratch), match(firsts, seconds, {2}, scratch),
                             match(firsts, seconds, {4}, scratch), match(firsts, seconds, {0, {3, 3}}, scratch)};
    for (size_t pair = 0; pair < measures.rows; ++pair) {
      Growing<float> out{measures[pair]};
      const auto write = [&](double value) { out.push(static_cast<float>(value)); };
      const Words totals[] = {total(by_unit[0][0], pair), total(by_unit[0][1], pair)};
      for (const size_t side : {0, 1}) {
        for (const Sides& sides : by_unit) {
          write(sides[side].shared_part(pair));
        }
        write(totals[side].shared_rarity / std::max(totals[side].rarity, least_weight));
        write(std::log1p(totals[side].length));
        write(std::log1p(std::abs(totals[side].rarity - totals[side].shared_rarity)));
        write(totals[side].has_own_number);
      }
      const auto& [first, second] = totals;
      write(second.shared_rarity / std::max(std::sqrt(first.rarity * second.rarity), least_weight));
      write(std::log1p(second.shared_rarity));
      write(std::abs(std::log1p(first.length) - std::log1p(second.length)));
      write(second.has_shared_number);
    }
    return measures;
  }
};

// The table has a row for each measure, then one for each marked n-gram. Those count as a vector of length one.
class PairOverlap final : public Scorer {
 public:
  PairOverlap(const OverlapMeasures& measures, size_t ngrams, const Index* marked, Matrix<const float> table,
              Span<const float> bias)
      : Scorer(bias.size()), measures_(measures), ngrams_(ngrams), marked_(marked), table_(table), bias_(bias) {}

  void score(Records& records, const Scores& scores, Arena& arena) const override {
    const Tokens& firsts = records.field(0, arena).tokens(arena);
    const Tokens& seconds = records.field(1, arena).tokens(arena);
    multiply(measures_.of(firsts, seconds, arena), table_.slice(0, OverlapMeasures::count), scores.values);
    const Ragged marked = find_rows(*marked_, marked_ngrams(firsts, seconds, ngrams_, arena), {}, arena).rows;
    const Matrix<float> sums = arena.matrix(records.size(), outputs());
    weighted_sums(marked, table_.slice(OverlapMeasures::count, marked_->size()), sums);
    for (size_t pair = 0; pair < records.size(); ++pair) {
      const auto count = static_cast<float>(std::max<size_t>(marked.bounds.length(pair), 1));
      add(scores.values[pair], sums[pair], 1 / std::sqrt(count));
      add(scores.values[pair], bias_);
      scores.known[pair] = !firsts.hashes[pair].empty() || !seconds.hashes[pair].empty();
    }
  }

 private:
  OverlapMeasures measures_;
  size_t ngrams_;
  const Index* marked_;
  Matrix<const float> table_;
  Span<const float> bias_;
};

}  // namespace shallows
