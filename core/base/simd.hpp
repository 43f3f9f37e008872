// All that differs between processors.
//
// Kernels use the compiler's portable vectors, which it splits where registers are narrower. Nothing fuses a
// multiplication with an addition, so every processor gives the same bits.
#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "base/types.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#error "shallows runs on x86-64 and 64-bit Arm."
#endif

#define SHALLOWS_INLINE [[gnu::always_inline]] inline
// A lambda that is left out of line must read its captures again after every store.
#define SHALLOWS_INLINE_LAMBDA __attribute__((always_inline))
// For a short loop: the leftover rounds of an unrolled one would cost a second misprediction.
#if defined(__clang__)
#define SHALLOWS_ROLLED _Pragma("clang loop unroll(disable) vectorize(disable)")
#else
#define SHALLOWS_ROLLED
#endif

namespace shallows {

#if defined(__AVX2__)
constexpr const char* instruction_set = "avx2";
#elif defined(__x86_64__)
constexpr const char* instruction_set = "sse2";
#else
constexpr const char* instruction_set = "neon";
#endif

constexpr size_t cache_line = 64;
constexpr size_t lanes = 8;

template <class T, size_t Lanes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(sizeof(T) * Lanes)));  // GCC ignores this on a `using`.
};
template <class T, size_t Lanes = lanes>
using Vector = typename VectorOf<T, Lanes>::Type;

using Floats = Vector<float>;
using Ints = Vector<std::int32_t>;
using Ids = Vector<std::uint32_t>;
using Bytes = Vector<Byte, 32>;

// From any address, aligned or not.
template <class Value>
SHALLOWS_INLINE Value load(const void* source) {
  Value value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

template <class Value>
SHALLOWS_INLINE void store(void* target, Value value) {
  std::memcpy(target, &value, sizeof value);
}

// Starts loading a cache line. Any address is safe.
SHALLOWS_INLINE void prefetch(const void* base, size_t bytes = 0) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not be moved out of its array.
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + bytes));
}

template <class T>
SHALLOWS_INLINE void prefetch(Span<T> items) {
  for (size_t bytes = 0; bytes < items.size_bytes(); bytes += cache_line) {
    prefetch(items.data(), bytes);
  }
}

// One bit for each of the 32 lanes of a comparison of bytes.
template <class Mask>
  requires(sizeof(Mask) == sizeof(Bytes) && sizeof(Mask{}[0]) == 1)
SHALLOWS_INLINE std::uint32_t bits(Mask mask) {
#if defined(__AVX2__)
  return _mm256_movemask_epi8(std::bit_cast<__m256i>(mask));
#elif defined(__x86_64__)
  const auto half = [&](size_t start) {
    return _mm_movemask_epi8(load<__m128i>(reinterpret_cast<char*>(&mask) + start));
  };
  return half(0) | static_cast<std::uint32_t>(half(16)) << 16;
#else
  const uint8x16_t values = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  const auto halves = std::bit_cast<uint8x16x2_t>(mask);
  uint8x16_t sums = vpaddq_u8(halves.val[0] & values, halves.val[1] & values);
  sums = vpaddq_u8(sums, sums);
  return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
#endif
}

// Likewise for eight lanes.
SHALLOWS_INLINE std::uint32_t bits(Ints mask) {
#if defined(__AVX2__)
  return _mm256_movemask_ps(std::bit_cast<__m256>(mask));
#elif defined(__x86_64__)
  const auto half = [&](size_t start) { return _mm_movemask_ps(load<__m128>(reinterpret_cast<char*>(&mask) + start)); };
  return half(0) | half(16) << 4;
#else
  const auto halves = std::bit_cast<uint32x4x2_t>(mask & Ints{1, 2, 4, 8, 16, 32, 64, 128});
  return vaddvq_u32(halves.val[0] | halves.val[1]);
#endif
}

// The first `count` values, of at most eight, and then `padding`.
SHALLOWS_INLINE Floats load_first(const float* source, size_t count, float padding = 0) {
#if defined(__AVX2__)
  const Ints wanted = Ints{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<std::int32_t>(count);
  const Floats values = _mm256_maskload_ps(source, std::bit_cast<__m256i>(wanted));
  return wanted ? values : Floats{} + padding;
#else
  Floats values = Floats{} + padding;
  for (size_t lane = 0; lane < count; ++lane) {
    values[lane] = load<float>(source + lane);
  }
  return values;
#endif
}

// Fewer than eight keys, and then zeros.
SHALLOWS_INLINE std::array<Key, lanes> load_first_keys(Span<const Key> keys) {
  const auto* halves = reinterpret_cast<const float*>(keys.data());
  const size_t early = std::min(2 * keys.size(), lanes);
  const std::array both{load_first(halves, early), load_first(halves + early, 2 * keys.size() - early)};
  return std::bit_cast<std::array<Key, lanes>>(both);
}

// A mask of the bytes from `low` to `high`.
template <class SomeBytes>
SHALLOWS_INLINE auto within(SomeBytes bytes, Byte low, Byte high) {
  return bytes - low <= static_cast<Byte>(high - low);
}

// Hides where a value came from. Clang would otherwise trace a mask's bits back to its lanes, and move them one by one.
SHALLOWS_INLINE std::uint64_t opaque(std::uint64_t value) {
  __asm__("" : "+r"(value));
  return value;
}

// Likewise, or Clang would rebuild it from a scalar at each use.
SHALLOWS_INLINE Ids opaque(Ids values) {
#if defined(__AVX2__)
  __asm__("" : "+x"(values));
#endif
  return values;
}

// One bit for each of 64 bytes, from a test of 32.
template <class Test>
SHALLOWS_INLINE std::uint64_t bits_of_64(const Byte* bytes, Test test) {
  return opaque(bits(test(load<Bytes>(bytes)))) | opaque(bits(test(load<Bytes>(bytes + 32)))) << 32;
}

// The positions of a byte's set bits, and then zeros.
SHALLOWS_INLINE Ids set_bits_of(unsigned byte) {
  static constexpr auto positions = [] {
    std::array<std::array<Byte, lanes>, 256> table{};
    for (unsigned set = 0; set < table.size(); ++set) {
      for (unsigned rest = set, count = 0; rest != 0; rest &= rest - 1) {
        table[set][count++] = std::countr_zero(rest);
      }
    }
    return table;
  }();
  return __builtin_convertvector(load<Vector<Byte>>(&positions[byte]), Ids);
}

// The lanes whose bits are set, moved to the front.
SHALLOWS_INLINE Ids keep_lanes(Ids values, unsigned wanted) {
  const Ids places = set_bits_of(wanted);
#if defined(__AVX2__)
  return std::bit_cast<Ids>(
      _mm256_permutevar8x32_epi32(std::bit_cast<__m256i>(values), std::bit_cast<__m256i>(places)));
#else
  const auto all = std::bit_cast<std::array<std::uint32_t, lanes>>(values);
  Ids kept{};
  for (size_t lane = 0; lane < lanes; ++lane) {
    kept[lane] = all[places[lane]];
  }
  return kept;
#endif
}

// Appends base + the position of each set bit. It never branches, so it needs room for eight places more.
SHALLOWS_INLINE void append_set_bits(std::uint64_t set, Place base, Growing<Place>& places) {
  Place* next = places.room.data() + places.size;
  places.size += std::popcount(set);
  Ids bases = Ids{} + base;
  for (size_t shift = 0; shift < 64; shift += 8) {
    const std::uint64_t byte = set >> shift & 0xFF;
    store(next, set_bits_of(byte) + bases);
    next += std::popcount(opaque(byte));
    bases = opaque(bases + 8);
  }
}

}  // namespace shallows
