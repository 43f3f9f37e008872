// Code points to and from UTF-8.
#pragma once

#include "base/simd.hpp"

namespace shallows {

using CodePoint = std::uint32_t;
constexpr CodePoint last_code_point = 0x10FFFF;

SHALLOWS_INLINE bool begins_character(Byte byte) { return (byte & 0xC0) != 0x80; }

// The code point at `position`, which moves past it. Malformed bytes still give one in range.
SHALLOWS_INLINE CodePoint decode(Text text, size_t& position) {
  CodePoint code = text[position++];
  if (code < 0xC0) {
    return code;
  }
  const auto extend = [&] {
    if (position < text.size()) [[likely]] {
      code = code << 6 | (text[position++] & 0x3F);
    }
  };
  if (code < 0xE0) {
    code &= 0x1F;
  } else if (code < 0xF0) {
    code &= 0x0F;
    extend();
  } else {
    code &= 0x07;
    extend();
    extend();
  }
  extend();
  return std::min(code, last_code_point);
}

// Returns where the character ends.
SHALLOWS_INLINE Byte* encode(CodePoint code, Byte* out) {
  const auto continuation = [=](int shift) { return 0x80 | (code >> shift & 0x3F); };
  if (code < 0x80) {
    *out++ = code;
    return out;
  }
  if (code < 0x800) {
    *out++ = 0xC0 | code >> 6;
  } else if (code < 0x10000) {
    *out++ = 0xE0 | code >> 12;
    *out++ = continuation(6);
  } else {
    *out++ = 0xF0 | code >> 18;
    *out++ = continuation(12);
    *out++ = continuation(6);
  }
  *out++ = continuation(0);
  return out;
}

}  // namespace shallows
