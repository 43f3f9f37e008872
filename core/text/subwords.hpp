// The subwords of single words, through which a word that has no row counts. Their keys are those of `entries.hpp`.
#pragma once

#include <cmath>

#include "text/entries.hpp"

namespace shallows {

constexpr size_t longest_word = 40;  // Bytes. A longer token is a hash or a link, whose subwords say nothing.

// Each of a word's n subwords counts 1 / √n. It needs room for one key more, and for eight counts more.
SHALLOWS_INLINE void write_subwords(Text word, Lengths lengths, Growing<Key>& keys, Span<float> counts) {
  std::uint32_t codes[longest_word + 2 + longest_ngram];
  codes[0] = ' ';
  size_t size = 1;
  std::uint32_t code = 0;
  for (const Byte byte : word) {
    code = begins_character(byte) ? byte : code << 8 | byte;
    size += begins_character(byte);
    codes[size - 1] = code;
  }
  std::fill_n(&codes[size++], lengths.longest, ' ');
  const size_t begin = keys.size;
  for (size_t first = 0; first + lengths.shortest <= size; ++first) {
    Key key = subwords_seed;
    for (size_t length = 1; length <= lengths.longest; ++length) {
      code = codes[first + length - 1];
      key = extend_characters(key, code);
      if (length >= lengths.shortest) {
        keys.push_if(first + length <= size && (length > 1 || code != ' '), key);
      }
    }
  }
  const float count = 1 / std::sqrt(static_cast<float>(static_cast<int>(keys.size - begin)));
  for (size_t entry = begin; entry < keys.size; entry += lanes) {
    store(&counts[entry], Floats{} + count);
  }
}

// For each list of tokens, their subwords.
inline Entries subwords_of(const Tokens& tokens, const Lists<std::uint32_t>& chosen, Lengths lengths, Arena& arena) {
  const size_t most =
      (std::min(tokens.bytes.size(), chosen.items.size() * longest_word) + 2 * chosen.items.size()) * lengths.count();
  Growing<Key> keys = arena.growing<Key>(most + 1);
  const Span<float> counts = arena.take<float>(most + lanes);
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
  } else if (lengths == Lengths{2, 5}) {
    write_all({2, 5});
  } else {
    write_all(lengths);
  }
  for (size_t list = 0; list < chosen.size(); ++list) {
    offsets[list + 1] = keys_before[chosen.bounds.stop(list)];
  }
  return {{keys.items(), {offsets}}, counts.first(keys.size), {}};
}

}  // namespace shallows
