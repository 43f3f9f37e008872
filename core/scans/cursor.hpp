// What the scans share. Their data end with a newline, which stops every step, and then `scan_padding` more bytes.
#pragma once

#include "base/simd.hpp"

namespace shallows {

constexpr size_t scan_padding = sizeof(Bytes);

// Reads at one place, and copies what it keeps to another, which never runs ahead of the first.
struct Cursor {
  const Byte* next;
  Byte* out;

  bool accept(Byte byte) {
    const bool is_there = *next == byte;
    next += is_there;
    return is_there;
  }

  // Stops before the first byte that `is_special` marks, which it must do for a newline.
  template <class Test>
  SHALLOWS_INLINE void copy_until(Test is_special) {
    for (size_t plain = sizeof(Bytes); plain == sizeof(Bytes); next += plain, out += plain) {
      const auto bytes = load<Bytes>(next);
      store(out, bytes);
      plain = std::countr_zero(bits(is_special(bytes)));
    }
  }
};

}  // namespace shallows
