// The keys of a token's features: its own and its neighbours' words, shapes and affixes, alone and in pairs.
// Saved models hold these keys, so none may change.
#pragma once

#include "text/tokens.hpp"

namespace shallows {

constexpr size_t longest_affix = 4;
constexpr size_t farthest_reach = 8;  // The farthest neighbour that a template may name.

// The traits of a word. prefix_trait + n - 1 is its first n characters, and likewise for suffixes.
constexpr size_t word_trait = 0;
constexpr size_t shape_trait = 1;
constexpr size_t prefix_trait = 2;
constexpr size_t suffix_trait = prefix_trait + longest_affix;
constexpr size_t trait_count = suffix_trait + longest_affix;
using Traits = std::array<Key, trait_count>;

constexpr Key trait_seed = 0x2D358DCCAA6C78A5;
constexpr Key trait_salt = 0x8BB84B93962EACC9;

SHALLOWS_INLINE Key then(Key key, Key value) { return mix(key ^ value, trait_salt); }

// The classes of the characters as written, with runs cut to two: "McCain's" is "XxXxx'x".
inline Key shape_of(Text word, Span<const Byte> classes) {
  Key key = trait_seed;
  int last = -1;
  int before_last = -1;
  for (size_t position = 0; position < word.size();) {
    const int kind = classes[std::min<size_t>(decode(word, position), classes.size() - 1)];
    key = kind == last && kind == before_last ? key : then(key, kind);
    before_last = last;
    last = kind;
  }
  return key;
}

// A word shorter than an affix stands for it whole. `folded` has a space after each of the word's pieces.
inline void write_affixes(Text folded, bool is_backwards, Span<Key> affixes) {
  Key key = trait_seed;
  size_t done = 0;
  for (size_t step = 0; step < folded.size() && done < affixes.size(); ++step) {
    const Byte byte = folded[is_backwards ? folded.size() - 1 - step : step];
    if (byte != ' ') {
      key = then(key, byte);
      affixes[done] = key;
      done += begins_character(is_backwards ? byte : folded[step + 1]);
    }
  }
  std::fill(affixes.subspan(done).begin(), affixes.subspan(done).end(), key);
}

// The tokeniser may have cut the word into several `pieces`, which are spaced.
inline Traits traits_of(Text written, const Tokens& pieces, size_t word, Span<const Byte> classes) {
  Traits traits{};
  traits[word_trait] = trait_seed;
  for (const Key piece : pieces.hashes[word]) {
    traits[word_trait] = then(traits[word_trait], piece);
  }
  traits[shape_trait] = shape_of(written, classes);
  const Place start = pieces.starts[pieces.hashes.bounds.start(word)];
  const Text folded = pieces.bytes.subspan(start, pieces.starts[pieces.hashes.bounds.stop(word)] - start);
  write_affixes(folded, false, Span<Key>(traits).subspan(prefix_trait, longest_affix));
  write_affixes(folded, true, Span<Key>(traits).subspan(suffix_trait, longest_affix));
  return traits;
}

// Two traits, each of the word at some position from this one.
struct Template {
  Offset position;
  size_t trait;
  Offset other_position;
  size_t other_trait;
};

// One key for each word and template.
inline Span<const Key> template_keys(Texts words, Bounds sentences, Span<const Byte> classes,
                                     Span<const Template> templates, Arena& arena) {
  const Tokens pieces = spaced(tokenise(words, arena), arena);
  Growing<Key> keys = arena.growing<Key>(sentences.end() * templates.size());
  const Span<Key> seeds = arena.take<Key>(templates.size());
  for (size_t number = 0; number < seeds.size(); ++number) {
    seeds[number] = then(trait_seed, number);
  }
  const Span<Traits> padded = arena.filled<Traits>(sentences.longest() + 2 * farthest_reach);
  Traits* const traits = &padded[farthest_reach];
  for (size_t sentence = 0; sentence < sentences.size(); ++sentence) {
    const size_t length = sentences.length(sentence);
    for (size_t place = 0, word = sentences.start(sentence); place < length; ++place, ++word) {
      traits[place] = traits_of(words[word], pieces, word, classes);
    }
    std::fill_n(traits + length, farthest_reach, Traits{});
    for (const Traits* own = traits; own < traits + length; ++own) {
      for (size_t number = 0; number < templates.size(); ++number) {
        const Template& each = templates[number];
        keys.push(mix(own[each.position][each.trait] ^ seeds[number],
                      own[each.other_position][each.other_trait] ^ trait_salt));
      }
    }
  }
  return keys.items();
}

}  // namespace shallows
