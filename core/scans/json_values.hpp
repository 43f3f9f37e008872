// JSON's strings, numbers and words. Each reader moves its cursor past one, or returns false if it has a doubt.
#pragma once

#include <string_view>

#include "base/utf8.hpp"
#include "scans/cursor.hpp"

namespace shallows::json {

SHALLOWS_INLINE void skip_spaces(Cursor& cursor) {
  while (*cursor.next <= ' ' && (*cursor.next == ' ' || *cursor.next == '\t' || *cursor.next == '\r')) {
    ++cursor.next;
  }
}

SHALLOWS_INLINE bool is_digit(Byte byte) { return byte >= '0' && byte <= '9'; }

inline bool read_hexadecimal(Cursor& cursor, CodePoint& code) {
  code = 0;
  for (int digit = 0; digit < 4; ++digit, ++cursor.next) {
    const Byte letter = *cursor.next | 0x20;
    if (!is_digit(*cursor.next) && (letter < 'a' || letter > 'f')) {
      return false;
    }
    code = code << 4 | (is_digit(*cursor.next) ? *cursor.next - '0' : letter - 'a' + 10);
  }
  return true;
}

// After the backslash. Half of a surrogate pair is a doubt.
inline bool read_escape(Cursor& cursor) {
  if (!cursor.accept('u')) {
    constexpr std::string_view written = "\"\\/bfnrt";
    constexpr std::string_view meant = "\"\\/\b\f\n\r\t";
    for (size_t place = 0; place < written.size(); ++place) {
      if (cursor.accept(written[place])) {
        *cursor.out++ = meant[place];
        return true;
      }
    }
    return false;
  }
  const auto is_half = [](CodePoint code, CodePoint first) { return code >> 10 == first >> 10; };
  CodePoint code = 0;
  if (!read_hexadecimal(cursor, code) || is_half(code, 0xDC00)) {
    return false;
  }
  if (is_half(code, 0xD800)) {
    CodePoint low = 0;
    if (!cursor.accept('\\') || !cursor.accept('u') || !read_hexadecimal(cursor, low) || !is_half(low, 0xDC00)) {
      return false;
    }
    code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
  }
  cursor.out = encode(code, cursor.out);
  return true;
}

// After the opening quote. It copies the string's content.
SHALLOWS_INLINE bool read_string(Cursor& cursor) {
  for (;;) {
    cursor.copy_until([](Bytes bytes) { return (bytes == '"') | (bytes == '\\') | (bytes < ' '); });
    if (!cursor.accept('\\')) {
      return cursor.accept('"');
    }
    Cursor escape = cursor;  // A copy, so that the cursor itself can stay in registers.
    if (!read_escape(escape)) {
      return false;
    }
    cursor = escape;
  }
}

SHALLOWS_INLINE bool read_digits(Cursor& cursor) {
  const Byte* start = cursor.next;
  while (is_digit(*cursor.next)) {
    ++cursor.next;
  }
  return cursor.next > start;
}

// A number, true, false or null.
SHALLOWS_INLINE bool read_scalar(Cursor& cursor) {
  for (const std::string_view word : {"true", "false", "null"}) {
    if (std::memcmp(cursor.next, word.data(), word.size()) == 0) {
      cursor.next += word.size();
      return true;
    }
  }
  cursor.accept('-');
  if ((!cursor.accept('0') && !read_digits(cursor)) || (cursor.accept('.') && !read_digits(cursor))) {
    return false;
  }
  if (!cursor.accept('e') && !cursor.accept('E')) {
    return true;
  }
  cursor.next += *cursor.next == '+' || *cursor.next == '-';
  return read_digits(cursor);
}

}  // namespace shallows::json
