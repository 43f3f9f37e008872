// Tokens to the keys of a text's entries: words, word n-grams, character n-grams and subwords.
// Saved models hold these keys, so none may change.
#pragma once

#include "base/utf8.hpp"
#include "text/tokens.hpp"

namespace shallows {

constexpr Key left_salt = 0xA0761D6478BD642F;
constexpr Key right_salt = 0xE7037ED1A0B428DB;
constexpr Key characters_seed = 0x8EBC6AF09C88C6E3;
constexpr Key subwords_seed = 0x589965CC75374CC3;
constexpr size_t longest_ngram = 16;

// In characters. A `longest` of zero leaves the kind out.
struct Lengths {
  size_t shortest = 0;
  size_t longest = 0;

  bool operator==(const Lengths&) const = default;
  size_t count() const { return longest == 0 ? 0 : longest - shortest + 1; }
};

struct Features {
  size_t ngrams = 1;
  Lengths characters = {};  // Across words.
  Lengths subwords = {};    // Within them.
};

// Where an entry is spelled in its tokens' bytes: the start in the high half, and the end in the low.
using Extent = std::uint64_t;

SHALLOWS_INLINE Extent extent(Place start, Place end) { return Extent{start} << 32 | end; }

// Each text's keys: its words in order, then its bigrams, and so on. No `counts` means that each occurs once.
struct Entries {
  Lists<Key> keys;
  Span<const float> counts;
  Span<const Extent> extents;
};

// Entries as they are written. With no room for extents, none are kept.
struct EntryWriter {
  Growing<Key> keys;
  Span<Extent> extents;
};

SHALLOWS_INLINE Key extend_ngram(Key shorter, Key word) { return mix(shorter ^ left_salt, word ^ right_salt); }

SHALLOWS_INLINE void write_word_ngrams(const Tokens& tokens, size_t text, size_t longest, EntryWriter& out) {
  const Span<const Key> words = tokens.hashes[text];
  const Span<const Place> starts = tokens.hashes.bounds.part(tokens.starts, text);
  const Span<const Place> ends = tokens.hashes.bounds.part(tokens.ends, text);
  const Key* shorter = nullptr;
  for (size_t extra = 0; extra < std::min(longest, words.size()); ++extra) {
    const Span<Key> keys = out.keys.rest().first(words.size() - extra);
    for (size_t word = 0; word < keys.size(); ++word) {
      keys[word] = extra == 0 ? words[word] : extend_ngram(shorter[word], words[word + extra]);
    }
    if (!out.extents.empty()) {
      const Span<Extent> extents = out.extents.subspan(out.keys.size, keys.size());
      for (size_t word = 0; word < extents.size(); ++word) {
        extents[word] = extent(starts[word], ends[word + extra]);
      }
    }
    shorter = keys.data();
    out.keys.size += keys.size();
  }
}

// Some tokens with a space on each side of each: every character's bytes as one number, and where it starts.
struct Characters {
  Span<const std::uint32_t> codes;
  Span<const Place> places;  // With the end of the last.
};

SHALLOWS_INLINE Characters characters_of(const Tokens& tokens, size_t first, size_t stop, Arena& arena) {
  const size_t most = tokens.ends[stop - 1] - tokens.starts[first] + (stop - first) + 2;
  const Span<std::uint32_t> codes = arena.take<std::uint32_t>(most);
  const Span<Place> places = arena.take<Place>(most);
  size_t count = 0;
  const auto add_space = [&](Place place) {
    places[count] = place;
    codes[count++] = ' ';
  };
  add_space(tokens.starts[first] - 1);
  for (size_t token = first; token < stop; ++token) {
    std::uint32_t code = 0;
    for (Place place = tokens.starts[token]; place < tokens.ends[token]; ++place) {
      const Byte byte = tokens.bytes[place];
      places[count] = place;
      count += begins_character(byte);
      code = begins_character(byte) ? byte : code << 8 | byte;
      codes[count - 1] = code;
    }
    add_space(tokens.ends[token]);
  }
  places[count] = tokens.ends[stop - 1] + 1;
  return {codes.first(count), places.first(count + 1)};
}

SHALLOWS_INLINE Key extend_characters(Key shorter, std::uint32_t code) { return mix(shorter ^ code, right_salt); }

// Needs room for one key more than it writes.
template <bool WithinWords>
SHALLOWS_INLINE void write_character_ngrams(const Characters& characters, Lengths lengths, EntryWriter& out) {
  const Span<const std::uint32_t> codes = characters.codes;
  const Span<Extent> extents = out.extents;
  Growing<Key> keys = out.keys;
  for (size_t first = 0; first < codes.size() && lengths.longest != 0; ++first) {
    Key key = WithinWords ? subwords_seed : characters_seed;
    for (size_t length = 1; length <= std::min(lengths.longest, codes.size() - first); ++length) {
      const std::uint32_t code = codes[first + length - 1];
      key = extend_characters(key, code);
      if (!extents.empty()) {
        extents[keys.size] = extent(characters.places[first], characters.places[first + length]);
      }
      keys.push_if(length >= lengths.shortest && (length > 1 || code != ' '), key);
      if (WithinWords && length > 1 && code == ' ') {
        break;
      }
    }
  }
  out.keys = keys;
}

// A power of two: sparse while that fits in the nearest cache, so that keys seldom collide.
inline size_t slots_for(size_t keys) {
  return std::bit_ceil(std::clamp<size_t>(8 * keys, 64, std::max<size_t>(2 * keys, 1 << 13)));
}

// Keeps the first of equal keys from `begin` on, and counts them.
// A slot holds a position plus one, so those of earlier texts read as free.
inline void merge_repeats(EntryWriter& entries, size_t begin, Span<float> counts, Span<std::uint32_t> slots) {
  const Span<Extent> extents = entries.extents;
  const Span<Key> keys = entries.keys.items();
  const size_t mask = slots_for(keys.size() - begin) - 1;
  size_t size = begin;
  for (size_t position = begin; position < keys.size(); ++position) {
    const Key key = keys[position];
    size_t slot = key & mask;
    while (slots[slot] > begin && keys[slots[slot] - 1] != key) {
      slot = (slot + 1) & mask;
    }
    if (slots[slot] > begin) {
      counts[slots[slot] - 1] += 1;
      continue;
    }
    keys[size] = key;
    counts[size] = 1;
    if (!extents.empty()) {
      extents[size] = extents[position];
    }
    slots[slot] = ++size;
  }
  entries.keys.size = size;
}

struct EntryOptions {
  bool distinct = false;  // Merges a text's repeats, and gives counts.
  bool with_extents = false;
};

inline Entries entries_of(const Tokens& tokens, const Features& features, EntryOptions options, Arena& arena) {
  const Bounds bounds = tokens.hashes.bounds;
  const size_t per_character = features.characters.count() + features.subwords.count();
  const size_t most_characters = tokens.bytes.size() + bounds.end() + tokens.texts();
  const size_t most = features.ngrams * bounds.end() + per_character * most_characters + 1;
  if (most >> 32 != 0) {
    arena.give_up();
  }
  EntryWriter out{arena.growing<Key>(most), arena.take<Extent>(options.with_extents ? most : 0)};
  const Span<float> counts = arena.take<float>(options.distinct ? most : 0);
  const Span<Offset> offsets = arena.offsets(tokens.texts());
  const Span<std::uint32_t> slots = arena.take<std::uint32_t>(options.distinct ? slots_for(most) : 0);
  size_t cleared_slots = 0;
  for (size_t text = 0; text < tokens.texts(); ++text) {
    const size_t begin = out.keys.size;
    write_word_ngrams(tokens, text, features.ngrams, out);
    if (per_character != 0 && bounds.length(text) != 0) {
      Arena scratch = arena;
      const Characters characters = characters_of(tokens, bounds.start(text), bounds.stop(text), scratch);
      write_character_ngrams<false>(characters, features.characters, out);
      write_character_ngrams<true>(characters, features.subwords, out);
    }
    if (options.distinct) {
      if (const size_t needed = slots_for(out.keys.size - begin); needed > cleared_slots) {
        std::fill(slots.begin() + static_cast<Offset>(cleared_slots), slots.begin() + static_cast<Offset>(needed), 0);
        cleared_slots = needed;
      }
      merge_repeats(out, begin, counts, slots);
    }
    offsets[text + 1] = static_cast<Offset>(out.keys.size);
  }
  const size_t size = out.keys.size;
  return {{out.keys.items(), {offsets}},
          counts.first(options.distinct ? size : 0),
          out.extents.first(options.with_extents ? size : 0)};
}

}  // namespace shallows
