// Folding a text: case and compatibility forms go, and spaces are put around the characters outside ASCII that stand
// alone. What is left to split follows ASCII's rules. Saved models depend on every result here, so none may change.
#pragma once

#include "base/utf8.hpp"

// Built from `shallows/text/unicode_1.npz`. It starts with the position of each page of 128 code points.
extern "C" const std::uint32_t shallows_unicode_table[];

namespace shallows {

// What the Unicode table says of a code point.
struct Character {
  static constexpr unsigned page_bits = 7;
  static constexpr std::uint32_t low_bits = (1 << 21) - 1;
  static constexpr std::uint32_t alone = 1 << 21;
  static constexpr std::uint32_t mark = 1 << 22;
  static constexpr std::uint32_t expands = 1 << 23;

  std::uint32_t entry;

  static Character of(CodePoint code) {
    const std::uint32_t* table = shallows_unicode_table;
    const std::uint32_t entry = table[table[code >> page_bits] + code % (1 << page_bits)];
    return {(entry & expands) != 0 ? entry : entry | code};
  }

  bool is(std::uint32_t flag) const { return (entry & flag) != 0; }
  CodePoint code() const { return entry & low_bits; }
  unsigned combining_class() const { return entry >> 24; }

  // For one that expands, the same bits give the place and the number of the entries that replace it.
  Span<const std::uint32_t> expansion() const { return {shallows_unicode_table + code(), combining_class()}; }
};

constexpr size_t most_growth = 12;  // Folded bytes for each byte outside ASCII: U+FDFA turns 3 into 33.
constexpr size_t most_marks = 30;   // Unicode's stream-safe limit, which keeps the sorting of marks linear.

// Lower-cases a text of at least Width bytes as far as it is ASCII. Returns how far that is.
template <size_t Width>
SHALLOWS_INLINE size_t lower_ascii_by(Text text, Byte* out) {
  using Some = Vector<Byte, Width>;
  const size_t last = text.size() - Width;
  for (size_t start = 0;; start = std::min(start + Width, last)) {
    const auto bytes = load<Some>(&text[start]);
    store(out + start, bytes | (std::bit_cast<Some>(within(bytes, 'A', 'Z')) & 0x20));
    if constexpr (Width == sizeof(Bytes)) {
      if (const std::uint32_t outside = bits(bytes >= 0x80)) {
        return start + std::countr_zero(outside);
      }
    } else if (const auto outside = std::bit_cast<std::uint64_t>(bytes & 0x80)) {
      return start + std::countr_zero(outside) / 8;
    }
    if (start == last) {
      return text.size();
    }
  }
}

SHALLOWS_INLINE size_t lower_ascii(Text text, Byte* out) {
  if (text.size() >= sizeof(Bytes)) {
    return lower_ascii_by<sizeof(Bytes)>(text, out);
  }
  if (text.size() >= sizeof(std::uint64_t)) {
    return lower_ascii_by<sizeof(std::uint64_t)>(text, out);
  }
  size_t size = 0;
  for (; size < text.size() && text[size] < 0x80; ++size) {
    out[size] = text[size] >= 'A' && text[size] <= 'Z' ? text[size] | 0x20 : text[size];
  }
  return size;
}

// A run of combining marks, kept sorted by class.
class Marks {
 public:
  void end_run() { count_ = 0; }

  // Rewrites the run, which ends at `out`, with one mark more. Returns its new end.
  Byte* insert(Character mark, Byte* out) {
    if (count_ == 0 || count_ == most_marks) {
      count_ = 0;
      start_ = out;
    }
    size_t place = count_++;
    for (; place > 0 && marks_[place - 1].combining_class() > mark.combining_class(); --place) {
      marks_[place] = marks_[place - 1];
    }
    marks_[place] = mark;
    out = start_;
    for (size_t each = 0; each < count_; ++each) {
      out = encode(marks_[each].code(), out);
    }
    return out;
  }

 private:
  Character marks_[most_marks];
  size_t count_ = 0;
  Byte* start_ = nullptr;
};

// These take the three bytes of a character, with the first lowest.
SHALLOWS_INLINE bool is_common_ideograph(std::uint32_t bytes) {
  const std::uint16_t leading = __builtin_bswap16(bytes);
  return leading >= 0xE4B8 && leading <= 0xE9BF;  // U+4E00 to U+9FFF, which need no look in the table.
}

SHALLOWS_INLINE bool stands_alone_unchanged(std::uint32_t bytes) {
  const CodePoint code = (bytes & 0x0F) << 12 | (bytes >> 2 & 0xFC0) | (bytes >> 16 & 0x3F);
  return code >= 0x800 && Character::of(code).entry == (code | Character::alone);
}

// Copies a run of three-byte characters that stand alone and do not change, as most Chinese and Japanese ones do.
// Returns whether there were any.
SHALLOWS_INLINE bool copy_ideographs(Text text, size_t& position, Byte*& out) {
  const size_t start = position;
  for (; position + 3 <= text.size(); position += 3, out += 4) {
    const std::uint32_t bytes = load<std::uint16_t>(&text[position]) | text[position + 2] << 16;
    if ((bytes & 0xC0C0F0) != 0x8080E0 || !(is_common_ideograph(bytes) || stands_alone_unchanged(bytes))) {
      break;
    }
    store(out, bytes << 8 | ' ');
  }
  return position > start;
}

inline Byte* fold_unicode(Text text, Byte* out) {
  Marks marks;
  bool follows_alone = false;
  const auto append = [&](Character character) SHALLOWS_INLINE_LAMBDA {
    if (character.combining_class() != 0) [[unlikely]] {
      out = marks.insert(character, out);
      return;
    }
    marks.end_run();
    if (!character.is(Character::mark)) {
      *out = ' ';
      out += follows_alone | character.is(Character::alone);
      follows_alone = character.is(Character::alone);
    }
    out = encode(character.code(), out);
  };
  for (size_t position = 0; position < text.size();) {
    if (text[position] < 0x80 && !follows_alone) {
      const size_t run = lower_ascii(text.subspan(position), out);
      position += run;
      out += run;
      marks.end_run();
    } else if (text[position] >= 0xE0 && copy_ideographs(text, position, out)) {
      follows_alone = true;
      marks.end_run();
    } else if (const auto character = Character::of(decode(text, position)); !character.is(Character::expands)) {
      append(character);
    } else {
      for (const std::uint32_t entry : character.expansion()) {
        append({entry});
      }
    }
  }
  return out;
}

// Returns where the folded text ends.
SHALLOWS_INLINE Byte* fold(Text text, Byte* out) {
  const size_t plain = lower_ascii(text, out);
  return plain == text.size() ? out + plain : fold_unicode(text.subspan(plain), out + plain);
}

}  // namespace shallows
