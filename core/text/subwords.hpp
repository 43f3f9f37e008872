// The subwords of single words, through which a word that has no row counts. Their keys are those of `entries.hpp`.
#pragma once

#include <cmath>

#include "text/entries.hpp"

namespace shallows {

constexpr size_t longest_word = 40;  // Bytes. A longer token is a hash or a link, whose subwords say nothing.
constexpr size_t usual_word = 16;    // Bytes, which can be read from any token.

// Writes each character's bytes as one number, and returns how many there are. It needs room for `usual_word` at least.
SHALLOWS_INLINE size_t write_codes(Text word, std::uint32_t* codes) {
  const auto bytes = load<Vector<Byte, usual_word>>(word.data());
  const auto halves = std::bit_cast<std::array<Key, 2>>(bytes & 0x80);
  if (word.size() <= usual_word && (halves[0] | halves[1]) == 0) {
    store(codes, __builtin_convertvector(bytes, Vector<std::uint32_t, usual_word>));
    return word.size();
  }
  size_t size = 0;
  std::uint32_t code = 0;
  for (const Byte byte : word) {
    code = begins_character(byte) ? byte : code << 8 | byte;
    size += begins_character(byte);
    *(codes + size - 1) = code;
  }
  return size;
}

// Each of a word's n subwords counts 1 / √n. It needs room for one key more, and for `usual_word` counts more for each
// length.
SHALLOWS_INLINE void write_subwords(Text word, Lengths lengths, Growing<Key>& keys, Span<float> counts) {
  std::uint32_t codes[longest_word + 2 + longest_ngram];
  codes[0] = ' ';
  const size_t size = write_codes(word, codes + 1) + 2;
  std::fill_n(&codes[size - 1], longest_ngram, ' ');
  const size_t begin = keys.size;
  SHALLOWS_ROLLED
  for (size_t first = 0; first + lengths.shortest <= size; ++first) {
    Key key = subwords_seed;
    for (size_t length = 1; length <= lengths.longest; ++length) {
      const std::uint32_t code = codes[first + length - 1];
      key = extend_characters(key, code);
      if (length >= lengths.shortest) {
        keys.push_if(first + length <= size && (length > 1 || code != ' '), key);
      }
    }
  }
  const float count = 1 / std::sqrt(static_cast<float>(static_cast<int>(keys.size - begin)));
  const size_t usual = usual_word * lengths.count();  // Always writing so many spares a misprediction.
  std::fill_n(&counts[begin], usual, count);
  if (keys.size - begin > usual) [[unlikely]] {
    std::fill_n(&counts[begin], keys.size - begin, count);
  }
}

// For each list of tokens, their subwords.
inline Entries subwords_of(const Tokens& tokens, const Lists<std::uint32_t>& chosen, Lengths lengths, Arena& arena) {
  const size_t most =
      (std::min(tokens.bytes.size(), chosen.items.size() * longest_word) + 2 * chosen.items.size()) * lengths.count();
  Growing<Key> keys = arena.growing<Key>(most + 1);
  const Span<float> counts = arena.take<float>(most + usual_word * lengths.count());
  const Span<Offset> offsets = arena.offsets(chosen.size());
  const Span<Offset> keys_before = arena.offsets(chosen.items.size());
  const auto write_all = [&](Lengths known) SHALLOWS_INLINE_LAMBDA {
    for (size_t place = 0; place < chosen.items.size(); ++place) {
      if (const Text word = tokens.spelling(chosen.items[place]); word.size() <= longest_word && known.longest != 0) {
        write_subwords(word, known, keys, counts);
      }
      keys_before[place + 1] = static_cast<Offset>(keys.size);
    }
  };
  // Knowing the usual lengths lets the compiler unroll the inner loop.
  if (lengths == Lengths{3, 4}) {
    write_all({3, 4});
  } else if (lengths == Lengths{3, 5}) {
    write_all({3, 5});
  } else {
    write_all(lengths);
  }
  SHALLOWS_ROLLED
  for (size_t list = 0; list < chosen.size(); ++list) {
    offsets[list + 1] = keys_before[chosen.bounds.stop(list)];
  }
  return {{keys.items(), {offsets}}, counts.first(keys.size), {}};
}

}  // namespace shallows
