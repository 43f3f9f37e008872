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

// Appends the lanes whose bits are set in `wanted`. It never branches, so it needs room for all eight.
SHALLOWS_INLINE void append_lanes(Ids values, unsigned wanted, Growing<std::uint32_t>& out) {
  store(out.rest().data(), keep_lanes(values, wanted));
  out.size += std::popcount(wanted);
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

// The words, with a space before and after each.
inline Text spaced(Span<const Word> words, size_t most_bytes, Arena& arena) {
  const Span<Byte> text = arena.take<Byte>(most_bytes + word_slack);
  size_t size = 0;
  for (const Word word : words) {
    text[size++] = ' ';
    size_t copied = 0;
    do {
      store(&text[size + copied], load<Bytes>(&word[copied]));
      copied += sizeof(Bytes);
    } while (copied < word.size());
    size += word.size();
  }
  std::memset(&text[size], ' ', 2 * sizeof(Bytes));
  return text.first(size + 1);
}

using Character = std::uint32_t;  // Its bytes, of which the first is the lowest. None is zero.

// Fails if some character has more than four bytes, as it may in malformed text.
inline bool split_characters(Text text, Growing<Character>& out) {
  Growing<Character> characters = out;
  for (size_t first = 0; first < text.size(); first += sizeof(Bytes)) {
    const Byte* bytes = &text[first];
    const std::uint64_t starts = bits_of_64(bytes, [](Bytes some) { return (some & 0xC0) != 0x80; });
    if ((~starts & ~starts >> 1 & ~starts >> 2 & ~starts >> 3) != 0) {
      return false;
    }
    const size_t count = std::min(text.size() - first, sizeof(Bytes));
    if (std::countr_one(starts) > static_cast<int>(sizeof(Bytes))) {
      std::copy_n(load<std::array<Byte, sizeof(Bytes)>>(bytes).begin(), sizeof(Bytes), characters.rest().begin());
      characters.size += count;
      continue;
    }
    for (std::uint64_t rest = starts & ((std::uint64_t{1} << count) - 1); rest != 0; rest &= rest - 1) {
      const size_t start = std::countr_zero(rest);
      const size_t size = 1 + std::countr_zero(starts >> 1 >> start);
      characters.push(load<Character>(bytes + start) & ((std::uint64_t{1} << 8 * size) - 1));
    }
  }
  out = characters;
  return true;
}

// Each lane's hash, extended by all the bytes of its character.
SHALLOWS_INLINE Ids extend_hashes(Ids hashes, Ids characters) {
  const auto by_lowest_byte = [&] {
    return (hashes ^ std::bit_cast<Ids>(std::bit_cast<Ints>(characters << 24) >> 24)) * hash_prime;
  };
  hashes = by_lowest_byte();
  for (characters >>= 8; bits(characters == 0) != 0xFF; characters >>= 8) {
    hashes = characters == 0 ? hashes : by_lowest_byte();
  }
  return hashes;
}

// The hashes that `hash_subwords` gives for each word, in another order. It needs room for eight more.
//
// Each lane hashes the subwords that begin at one character. A space stands for the opening bracket where a subword
// begins with it, and for the closing one elsewhere. So no branch depends on a word's length.
inline void hash_all_subwords(Span<const Word> words, size_t most_bytes, Lengths lengths, Growing<Hash>& out,
                              Arena scratch) {
  const Text text = spaced(words, most_bytes, scratch);
  Growing<Character> characters = scratch.growing<Character>(text.size() + sizeof(Bytes) + lengths.longest);
  if (!split_characters(text, characters)) {
    std::for_each(words.begin(), words.end(), [&](Word word) { hash_subwords(word, lengths, out); });
    return;
  }
  std::fill_n(characters.rest().begin(), lanes + lengths.longest, ' ');
  const size_t starts = characters.size - 1;
  Growing<Hash> found = out;
  for (size_t first = 0; first < starts; first += lanes) {
    const auto firsts = load<Ids>(&characters.room[first]);
    const Ints opens = (firsts & 0xFF) == ' ';
    Ids hashes = extend_hashes(Ids{} + hash_start, opens ? firsts - ' ' + '<' : firsts);
    std::uint32_t in_word = (1U << std::min(starts - first, lanes)) - 1;
    if (lengths.shortest <= 1) {
      append_lanes(hashes, in_word & ~bits(opens), found);
    }
    for (size_t length = 2; length <= lengths.longest; ++length) {
      const auto lasts = load<Ids>(&characters.room[first + length - 1]);
      const Ints closes = (lasts & 0xFF) == ' ';
      hashes = extend_hashes(hashes, closes ? Ids{} + '>' : lasts);
      append_lanes(hashes, length >= lengths.shortest ? in_word : 0, found);
      in_word &= ~bits(closes);
    }
  }
  out = found;
}

}  // namespace shallows::fasttext
