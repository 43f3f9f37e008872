// Texts to tokens and their hashes. Saved models depend on every result here, so none may change.
//
// A token is a run of letters, digits and bytes outside ASCII, or one mark of punctuation. All the texts are folded
// into one buffer and split together, 64 bytes at a time, as the end of each loop costs a misprediction.
#pragma once

#include "base/arena.hpp"
#include "base/hash.hpp"
#include "text/folding.hpp"

namespace shallows {

// Each holds 0xFF, which UTF-8 never does, so no token can zero a factor.
constexpr Key low_salt = 0xFF51AFD7ED558CCD;
constexpr Key high_salt = 0x9E3779B97F4AFF15;
constexpr Key finish_salt = 0xC4CEB9FE1A85EC53;

// Token i runs from starts[i] to ends[i] in `bytes`. Sixteen bytes can be read from any place in a token.
struct Tokens {
  Text bytes;
  Span<const Place> starts;
  Span<const Place> ends;
  Lists<Key> hashes;  // One list for each text.

  size_t texts() const { return hashes.size(); }
  Text spelling(size_t token) const { return bytes.subspan(starts[token], ends[token] - starts[token]); }
};

constexpr size_t hashed_at_once = 16;

// Takes in `count` bytes, which is at most `hashed_at_once`.
SHALLOWS_INLINE Key absorb(Key state, const Byte* bytes, size_t count) {
  static constexpr auto masks = [] {
    std::array<std::array<Key, hashed_at_once + 1>, 2> kept{};
    for (size_t count = 1; count <= hashed_at_once; ++count) {
      kept[0][count] = count >= 8 ? ~Key{0} : ~Key{0} >> 8 * (8 - count);
      kept[1][count] = count <= 8 ? 0 : ~Key{0} >> 8 * (16 - count);
    }
    return kept;
  }();
  const Key low = opaque(load<Key>(bytes) & masks[0][count]);
  const Key high = load<Key>(bytes + 8) & masks[1][count];
  return mix(mix(low ^ low_salt, high ^ high_salt) ^ state, finish_salt);
}

[[gnu::noinline]] inline Key hash_long_token(const Byte* bytes, size_t length) {
  Key state = 0;
  for (; length > hashed_at_once; length -= hashed_at_once, bytes += hashed_at_once) {
    state = absorb(state, bytes, hashed_at_once);
  }
  return absorb(state, bytes, length);
}

SHALLOWS_INLINE Key hash_token(const Byte* bytes, size_t length) {
  if (length > hashed_at_once) [[unlikely]] {
    return hash_long_token(bytes, length);
  }
  return absorb(0, bytes, length);
}

// Out of line, so that its constants stay in registers.
[[gnu::noinline]] inline void hash_tokens(const Byte* bytes, const Place* starts, const Place* ends, Span<Key> hashes) {
  for (size_t token = 0; token < hashes.size(); ++token) {
    hashes[token] = hash_token(bytes + starts[token], ends[token] - starts[token]);
  }
}

// Room for the folded texts, each followed by a space.
inline size_t folded_limit(Texts texts) {
  constexpr size_t worth_counting = 1 << 20;
  size_t size = 0;
  for (const Text text : texts) {
    size += text.size() + 1;
  }
  if (size < worth_counting) {
    return size * (most_growth + 1);
  }
  for (const Text text : texts) {
    size += most_growth * std::count_if(text.begin(), text.end(), [](Byte byte) { return byte >= 0x80; });
  }
  return size;
}

inline Tokens tokenise(Texts texts, Arena& arena) {
  constexpr size_t block = 64;
  constexpr size_t padding = block + 16;
  const Span<Byte> folded = arena.take<Byte>(folded_limit(texts) + padding);
  const Span<Offset> offsets = arena.offsets(texts.size());  // In bytes at first, and then in tokens.
  Byte* out = folded.data();
  for (size_t text = 0; text < texts.size(); ++text) {
    out = fold(texts[text], out);
    offsets[text + 1] = out - folded.data();
    *out++ = ' ';
  }
  std::memset(out, ' ', padding);
  const size_t size = out - folded.data();
  if (size >> 31 != 0) {
    arena.give_up();
  }

  struct Block {
    size_t tokens_before;
    std::uint64_t starts;
  };
  const Span<Block> blocks = arena.take<Block>((size + block - 1) / block);
  Growing<Place> starts = arena.growing<Place>(size + lanes);
  Growing<Place> ends = arena.growing<Place>(size + lanes);
  std::uint64_t word = 0;
  std::uint64_t punctuation = 0;
  for (size_t position = 0; position < size; position += block) {
    const std::uint64_t word_before = word >> 63;
    const std::uint64_t punctuation_before = punctuation >> 63;
    word = bits_of_64(&folded[position], [](Bytes bytes) {
      return within(bytes, 'a', 'z') | within(bytes, '0', '9') | (bytes == '_') | (bytes >= 0x80);
    });
    punctuation = bits_of_64(&folded[position], [](Bytes bytes) { return within(bytes, '!', '~'); }) & ~word;
    const std::uint64_t after_word = word << 1 | word_before;
    const std::uint64_t starting = (word & ~after_word) | punctuation;
    blocks[position / block] = {starts.size, starting};
    append_set_bits(starting, position, starts);
    append_set_bits((after_word & ~word) | punctuation << 1 | punctuation_before, position, ends);
  }

  for (Offset& offset : offsets.subspan(1)) {
    const Block& own = blocks[offset / block];
    const std::uint64_t earlier = (std::uint64_t{1} << offset % block) - 1;
    offset = static_cast<Offset>(own.tokens_before + std::popcount(own.starts & earlier));
  }
  const Span<Key> hashes = arena.take<Key>(starts.size);
  hash_tokens(folded.data(), starts.room.data(), ends.room.data(), hashes);
  return {folded.first(size), starts.items(), ends.items(), {hashes, {offsets}}};
}

// The same tokens laid out for reading: a space, then each token followed by a space. One more start ends the last.
inline Tokens spaced(const Tokens& original, Arena& arena) {
  const Tokens tokens = original;  // A copy stays in registers.
  constexpr size_t step = 16;
  const size_t count = tokens.ends.size();
  const Span<Byte> bytes = arena.take<Byte>(1 + tokens.bytes.size() + count + step);
  const Span<Place> starts = arena.take<Place>(count + 1);
  const Span<Place> ends = arena.take<Place>(count);
  bytes[0] = ' ';
  size_t size = starts[0] = 1;
  for (size_t token = 0; token < count; ++token) {
    const Text spelling = tokens.spelling(token);
    std::memcpy(&bytes[size], spelling.data(), step);
    for (size_t copied = step; copied < spelling.size(); copied += step) [[unlikely]] {
      std::memcpy(&bytes[size + copied], &spelling[copied], step);
    }
    ends[token] = size += spelling.size();
    bytes[size] = ' ';
    starts[token + 1] = ++size;
  }
  return {bytes.first(size), starts, ends, tokens.hashes};
}

// No more than `most` tokens of each text.
inline Tokens first_tokens(const Tokens& tokens, size_t most, Arena& arena) {
  const Bounds bounds = tokens.hashes.bounds;
  Growing<Place> starts = arena.growing<Place>(bounds.end());
  Growing<Place> ends = arena.growing<Place>(bounds.end());
  Growing<Key> hashes = arena.growing<Key>(bounds.end());
  const Span<Offset> offsets = arena.offsets(tokens.texts());
  for (size_t text = 0; text < tokens.texts(); ++text) {
    const size_t stop = bounds.start(text) + std::min(bounds.length(text), most);
    for (size_t token = bounds.start(text); token < stop; ++token) {
      starts.push(tokens.starts[token]);
      ends.push(tokens.ends[token]);
      hashes.push(tokens.hashes.items[token]);
    }
    offsets[text + 1] = static_cast<Offset>(hashes.size);
  }
  return {tokens.bytes, starts.items(), ends.items(), {hashes.items(), {offsets}}};
}

}  // namespace shallows
