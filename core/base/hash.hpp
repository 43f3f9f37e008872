// The step from which every key is made. Saved models hold those keys, so it may not change.
#pragma once

#include "base/simd.hpp"

namespace shallows {

// The two halves of a 128-bit product, XORed.
SHALLOWS_INLINE Key mix(Key left, Key right) {
  const __uint128_t product = static_cast<__uint128_t>(left) * right;
  return static_cast<Key>(product) ^ static_cast<Key>(product >> 64);
}

// A key's place among `size`, which must be below 2³², by its high half.
SHALLOWS_INLINE size_t place_among(Key key, size_t size) { return (key >> 32) * size >> 32; }

// The first `length` bytes, or the first eight, with zeros after them. All eight must be readable.
SHALLOWS_INLINE Key first_bytes(const Byte* bytes, size_t length) {
  static constexpr Key masks[] = {
      0, 0xFF, 0xFFFF, 0xFFFFFF, 0xFFFFFFFF, 0xFFFFFFFFFF, 0xFFFFFFFFFFFF, 0xFFFFFFFFFFFFFF, 0xFFFFFFFFFFFFFFFF,
  };
  return load<Key>(bytes) & masks[std::min<size_t>(length, 8)];
}

}  // namespace shallows
