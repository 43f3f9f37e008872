// fastText's words: where a line splits, and which entry of the dictionary each word is.
// A word's bytes are read many at a time, so `word_slack` more must be readable after it.
#pragma once

#include "base/arena.hpp"
#include "base/hash.hpp"

namespace shallows::fasttext {

constexpr size_t word_slack = 80;
constexpr Byte end_of_line[] = {'<', '/', 's', '>'};

using Word = Span<Byte>;  // In a copy of its line, with a byte to spare on each side.

SHALLOWS_INLINE bool is_end_of_line(Text word) {
  const std::uint32_t differences = load<std::uint32_t>(word.data()) ^ load<std::uint32_t>(end_of_line);
  return opaque(differences | (word.size() ^ sizeof end_of_line)) == 0;  // Or it would branch on the length.
}

// A space, the text, and then spaces. With `is_ended`, the end-of-line token follows the text.
inline Span<Byte> padded_copy(Text text, bool is_ended, Arena& arena) {
  const size_t size = 1 + text.size() + (is_ended ? 1 + sizeof end_of_line : 0);
  if (size >> 31 != 0) {
    arena.give_up();
  }
  const Span<Byte> line = arena.take<Byte>(size + word_slack);
  line[0] = ' ';
  std::copy(text.begin(), text.end(), &line[1]);
  std::memset(&line[size], ' ', word_slack);
  line[1 + text.size()] = ' ';
  if (is_ended) {
    std::memcpy(&line[2 + text.size()], end_of_line, sizeof end_of_line);
  }
  return line.first(size);
}

// A line's words. Each starts and stops at two of the `edges`.
struct Words {
  Span<Byte> line;
  Span<const Place> edges;

  size_t size() const { return edges.size() / 2; }
  Word operator[](size_t word) const { return line.subspan(edges[2 * word], edges[2 * word + 1] - edges[2 * word]); }
};

inline Words split_words(Text text, bool is_ended, Arena& arena) {
  const Span<Byte> line = padded_copy(text, is_ended, arena);
  Growing<Place> edges = arena.growing<Place>(line.size() + 1 + lanes);
  std::uint64_t inside = 0;
  for (size_t position = 0; position <= line.size(); position += 64) {
    const std::uint64_t before = inside >> 63;
    inside = ~bits_of_64(line.data() + position,
                         [](Bytes bytes) { return (bytes == ' ') | (bytes == 0) | within(bytes, '\t', '\r'); });
    append_set_bits(inside ^ (inside << 1 | before), position, edges);
  }
  return {line, edges.items()};
}

// From a word to its entry in the dictionary.
class WordIndex {
 public:
  static constexpr size_t absent = ~size_t{0};

  // A NUL ends each entry in `spellings`.
  WordIndex(Text spellings, Arena& arena) {
    constexpr size_t fewest_slots = 1 << 15;  // A sparse index seldom needs a second probe, which is mispredicted.
    const size_t entries = std::count(spellings.begin(), spellings.end(), 0);
    spellings_ = padded_copy(spellings, false, arena).data() + 1;
    Growing<Place> starts = arena.growing<Place>(entries + 2);
    starts.push(0);
    for (size_t position = 0; position < spellings.size(); ++position) {
      starts.push_if(spellings[position] == 0, position + 1);
    }
    starts_ = starts.items();
    const size_t slots = std::max(2 * std::bit_ceil(entries + 1), fewest_slots);
    // `may_hold` reads past the end, where the slots must not seem free.
    slots_ = arena.filled<std::uint32_t>(slots + lanes, 1).first(slots);
    std::fill(slots_.begin(), slots_.end(), 0);
    for (size_t entry = 0; entry < entries; ++entry) {
      const Print print(spelling(entry));
      slot_of(spelling(entry), print) = (print.key >> 32 & ~mask()) | (entry + 1);
    }
  }

  size_t size() const { return starts_.size() - 1; }
  Text spelling(size_t entry) const { return {spellings_ + starts_[entry], starts_[entry + 1] - starts_[entry] - 1}; }

  size_t find(Text word) const { return find(word, Print(word)); }

  // Whether a word is known cannot be predicted. So the unknown are ruled out first, without a branch.
  Span<const size_t> find_all(const Words& words, Arena& arena) const {
    const Span<size_t> entries = arena.take<size_t>(words.size());
    Arena scratch = arena;
    const Span<Print> prints = scratch.take<Print>(words.size());
    for (size_t place = 0; place < words.size(); ++place) {
      new (&prints[place]) Print(words[place]);
      prefetch(&slots_[prints[place].key & mask()]);
    }
    const Span<bool> is_likely = scratch.take<bool>(words.size());
    std::transform(prints.begin(), prints.end(), is_likely.begin(), [&](const Print& each) { return may_hold(each); });
    Growing<Place> likely = scratch.growing<Place>(words.size());
    for (size_t place = 0; place < words.size(); ++place) {
      entries[place] = absent;
      likely.push_if(is_likely[place], place);
    }
    for (const Place place : likely.items()) {
      const size_t held = slots_[prints[place].key & mask()] & mask();
      prefetch(spellings_, starts_[held - (held != 0)]);
    }
    for (const Place place : likely.items()) {
      entries[place] = find(words[place], prints[place]);
    }
    return entries;
  }

 private:
  // The first and last eight bytes say all about most words, and need no branch to read.
  struct Print {
    Key first;
    Key last;
    Key key;

    explicit Print(Text word) {
      constexpr Key salt = 0xFF51AFD7ED558CCD;
      constexpr Key other_salt = 0x9E3779B97F4AFF15;
      const size_t last_start = word.size() - std::min<size_t>(word.size(), 8);
      first = first_bytes(word.data(), word.size());
      last = first_bytes(word.data() + last_start, word.size());
      key = mix(first ^ salt, last ^ other_salt) + word.size();
      for (size_t start = 8; start < last_start; start += 8) {
        key = mix(key ^ load<Key>(&word[start]), salt);
      }
    }
  };

  size_t mask() const { return slots_.size() - 1; }

  SHALLOWS_INLINE size_t find(Text word, const Print& print) const { return (slot_of(word, print) & mask()) - 1; }

  // False if the search would end within eight slots, of which none has the key's bits.
  SHALLOWS_INLINE bool may_hold(const Print& print) const {
    const auto held = load<Ids>(&slots_[print.key & mask()]);
    const Ids differences = (held ^ static_cast<std::uint32_t>(print.key >> 32)) & static_cast<std::uint32_t>(~mask());
    return (bits(differences == 0) | static_cast<std::uint32_t>(bits(held == 0) == 0)) != 0;
  }

  // A slot holds an entry plus one, below some bits of its key. Zero is free.
  SHALLOWS_INLINE std::uint32_t& slot_of(Text word, const Print& print) const {
    for (size_t slot = print.key & mask();; slot = (slot + 1) & mask()) {
      const size_t held = slots_[slot];
      if (held == 0 || ((held ^ print.key >> 32) <= mask() && is_same(spelling((held & mask()) - 1), word, print))) {
        return slots_[slot];
      }
    }
  }

  SHALLOWS_INLINE static bool is_same(Text spelling, Text word, const Print& print) {
    const size_t size = spelling.size();
    const Key differences = (size ^ word.size()) | (first_bytes(spelling.data(), size) ^ print.first) |
                            (first_bytes(spelling.data() + size - std::min<size_t>(size, 8), size) ^ print.last);
    return differences == 0 && (size <= 16 || std::memcmp(spelling.data(), word.data(), size) == 0);
  }

  const Byte* spellings_;
  Span<const Place> starts_;
  Span<std::uint32_t> slots_;
};

// In a model's file, `tail_size` bytes follow each NUL-ended spelling. Writes where each tail starts.
// Returns the bytes covered, or -1 if they run out.
inline Offset scan_entries(Text data, size_t tail_size, Span<Offset> tails) {
  size_t position = 0;
  for (Offset& tail : tails) {
    while (position < data.size() && data[position] != 0) {
      ++position;
    }
    tail = static_cast<Offset>(position + 1);
    position += 1 + tail_size;
  }
  return position <= data.size() ? static_cast<Offset>(position) : -1;
}

}  // namespace shallows::fasttext
