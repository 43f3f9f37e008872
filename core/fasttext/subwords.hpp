// fastText's hash, of words and of their subwords.
#pragma once

#include "base/utf8.hpp"
#include "fasttext/words.hpp"
#include "text/entries.hpp"

namespace shallows::fasttext {

using Hash = std::uint32_t;

constexpr Hash hash_start = 2166136261;
constexpr Hash hash_prime = 16777619;

// FNV-1a, except that fastText sign-extends each byte.
SHALLOWS_INLINE Hash extend_hash(Hash hash, Byte byte) {
  return (hash ^ static_cast<Hash>(static_cast<std::int8_t>(byte))) * hash_prime;
}

SHALLOWS_INLINE Hash hash_word(Text word) {
  Hash hash = hash_start;
  for (const Byte byte : word) {
    hash = extend_hash(hash, byte);
  }
  return hash;
}

// Appends them in fastText's order. It overwrites the byte on each side of the word, and needs room for one hash more.
inline void hash_subwords(Word word, Lengths lengths, Growing<Hash>& out) {
  const Span<Byte> bracketed{word.data() - 1, word.size() + 2};
  bracketed.front() = '<';
  bracketed.back() = '>';
  Growing<Hash> hashes = out;
  for (size_t first = 0; first + 1 < bracketed.size(); ++first) {
    if (!begins_character(bracketed[first])) {
      continue;
    }
    const size_t shortest = first == 0 ? std::max<size_t>(lengths.shortest, 2) : lengths.shortest;
    Hash hash = hash_start;
    size_t characters = 0;
    for (size_t place = first; place < bracketed.size() && characters < lengths.longest;) {
      hash = extend_hash(hash, bracketed[place++]);
      const bool is_whole = place == bracketed.size() || begins_character(bracketed[place]);
      characters += is_whole;
      hashes.push_if(is_whole && characters >= shortest, hash);
    }
  }
  out = hashes;
}

SHALLOWS_INLINE bool is_ascii(Text word) {
  for (size_t start = 0;; start += sizeof(Bytes)) {
    const size_t plain = std::countr_zero(bits(load<Bytes>(word.data() + start) >= 0x80));
    if (plain < sizeof(Bytes) || start + plain >= word.size()) {
      return start + plain >= word.size();
    }
  }
}

constexpr size_t subwords_at_once = 2 * lanes;

// The same hashes, perhaps in another order. It needs room for `subwords_at_once` more.
SHALLOWS_INLINE void hash_subwords_quickly(Word word, Lengths lengths, Growing<Hash>& out) {
  if (lengths.shortest < 2 || !is_ascii(word)) {
    hash_subwords(word, lengths, out);
    return;
  }
  // Each lane hashes the subwords that begin at one byte. The brackets go in here, and not in memory: a vector that is
  // loaded just after one of its bytes was stored has to wait.
  const size_t size = word.size() + 2;
  const auto closing = static_cast<std::int32_t>(size - 1);
  const Byte* bracketed = word.data() - 1;
  for (size_t first = 0; first + lengths.shortest <= size; first += subwords_at_once) {
    Ids hashes[] = {Ids{} + hash_start, Ids{} + hash_start};
    for (size_t length = 1; length <= std::min(lengths.longest, size - first); ++length) {
      for (size_t half = 0; half < 2; ++half) {
        const size_t start = first + half * lanes + length - 1;
        const Ints places = Ints{0, 1, 2, 3, 4, 5, 6, 7} + static_cast<std::int32_t>(start);
        Ints letters = __builtin_convertvector(load<Vector<std::int8_t>>(bracketed + start), Ints);
        letters = places == 0 ? Ints{} + '<' : letters;
        letters = places == closing ? Ints{} + '>' : letters;
        hashes[half] = (hashes[half] ^ std::bit_cast<Ids>(letters)) * hash_prime;
        store(&out.room[out.size + half * lanes], hashes[half]);
      }
      out.size += length >= lengths.shortest ? std::min(size - first - length + 1, subwords_at_once) : 0;
    }
  }
}

}  // namespace shallows::fasttext
