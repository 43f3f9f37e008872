// Runs of a few words (shingles), and which texts hold them: the linear-time steps of finding near copies.
#pragma once

#include <numeric>

#include "text/tokens.hpp"

namespace shallows {

// Measured in bytes, a shingle says about as much in any script: four English words, or six Chinese characters.
constexpr size_t shingle_bytes = 15;
constexpr size_t most_word_bytes = 6;

// A key for the shingle that ends at each word. No key is zero.
//
// Punctuation is passed over, since a quotation gains a ">" on each line. A text that is shorter than a shingle has one
// key for all its words, and so does such a passage between the last ">" and the end.
inline Lists<Key> shingles_of(const Tokens& tokens, Arena& arena) {
  struct Run {
    Key key = 0;
    size_t bytes = 0;
  };
  const Bounds bounds = tokens.hashes.bounds;
  Growing<Key> keys = arena.growing<Key>(bounds.end() + tokens.texts());
  const Span<Offset> offsets = arena.offsets(tokens.texts());
  const Span<Run> room = arena.take<Run>(bounds.longest());
  for (size_t text = 0; text < tokens.texts(); ++text) {
    Growing<Run> words{room};
    size_t oldest = 0;
    Run shingle;
    Run passage;
    for (size_t token = bounds.start(text); token < bounds.stop(text); ++token) {
      const Text spelling = tokens.spelling(token);
      const Byte initial = spelling[0];
      passage = initial == '>' ? Run{} : passage;
      if (initial < 0x80 && (initial < 'a' || initial > 'z') && (initial < '0' || initial > '9')) {
        continue;
      }
      const Run word{tokens.hashes.items[token], std::min(spelling.size(), most_word_bytes)};
      words.push(word);
      passage = {passage.key + word.key, passage.bytes + word.bytes};
      shingle = {shingle.key + word.key, shingle.bytes + word.bytes};
      for (; shingle.bytes - room[oldest].bytes >= shingle_bytes; ++oldest) {
        shingle = {shingle.key - room[oldest].key, shingle.bytes - room[oldest].bytes};
      }
      keys.push_if(shingle.bytes >= shingle_bytes, shingle.key | 1);
    }
    keys.push_if(passage.bytes > 0 && passage.bytes < shingle_bytes, passage.key | 1);
    offsets[text + 1] = static_cast<Offset>(keys.size);
  }
  return {keys.items(), {offsets}};
}

// One member of each item's set, after joining each pair in turn, unless its set would pass `most` items.
inline Span<const Row> join_sets(Span<const Offset> firsts, Span<const Offset> seconds, size_t items, size_t most,
                                 Arena& arena) {
  const Span<Row> parents = arena.take<Row>(items);
  const Span<size_t> sizes = arena.filled<size_t>(items, 1);
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](size_t item) {
    while (parents[item] != item) {
      item = parents[item];
    }
    return item;
  };
  for (size_t pair = 0; pair < firsts.size(); ++pair) {
    size_t large = root_of(firsts[pair]);
    size_t small = root_of(seconds[pair]);
    if (sizes[large] < sizes[small]) {
      std::swap(large, small);
    }
    if (large != small && sizes[large] + sizes[small] <= most) {
      parents[small] = large;
      sizes[large] += sizes[small];
    }
  }
  for (size_t item = 0; item < items; ++item) {
    parents[item] = root_of(item);
  }
  return parents;
}

}  // namespace shallows
