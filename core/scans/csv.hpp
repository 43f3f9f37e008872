// Splitting CSV into cells, for the records that are plainly right.
//
// It stops at the first that it doubts (a wrong number of cells, a stray quote, a lone carriage return, a row that may
// be blank or a repeat of the header), and leaves that to a full parser.
#pragma once

#include <string_view>

#include "scans/cursor.hpp"

namespace shallows {

constexpr size_t no_quote = 256;

struct Dialect {
  Byte delimiter;
  size_t quote;
  size_t width;
  Text last_name;  // Of the header.
};

// Cell i is bytes[ends[i]:ends[i + 1]], row after row. `lines` has each record's first line, counted from 0.
struct CellRoom {
  Span<Byte> bytes;
  Span<Offset> ends;
  Span<Offset> lines;
};

struct CellsRead {
  size_t records = 0;
  size_t bytes = 0;
  size_t lines = 0;
  bool met_doubt = false;
};

class CsvScan {
 public:
  CsvScan(Text padded, const Dialect& dialect, const CellRoom& room)
      : data_(padded.first(padded.size() - scan_padding)), dialect_(dialect), room_(room) {}

  CellsRead run() const {
    CellsRead read;
    Cursor cursor{data_.data(), room_.bytes.data()};
    room_.ends[0] = 0;
    for (; read.bytes < data_.size(); read.bytes = cursor.next - data_.data()) {
      Cursor blank = cursor;
      blank.accept('\r');
      if (blank.accept('\n')) {
        cursor = blank;
        ++read.lines;
        continue;
      }
      size_t lines = 1;
      if (const Outcome outcome = read_record(cursor, read.records * dialect_.width, lines);
          outcome != Outcome::plain) {
        read.met_doubt = outcome == Outcome::doubtful;
        break;
      }
      room_.lines[read.records++] = static_cast<Offset>(read.lines);
      read.lines += lines;
    }
    return read;
  }

 private:
  enum class Outcome : Byte { plain, doubtful, unfinished };  // Unfinished: the data end inside quotes.

  SHALLOWS_INLINE Outcome read_record(Cursor& cursor, size_t first_cell, size_t& lines) const {
    const Byte* start = cursor.out;
    const Byte* last_cell = start;
    for (size_t cell = 1; cell <= dialect_.width; ++cell) {
      last_cell = cursor.out;
      if (*cursor.next != dialect_.quote) {
        read_bare(cursor);
      } else if (const Outcome outcome = read_quoted(cursor, lines); outcome != Outcome::plain) {
        return outcome;
      }
      if (cell == dialect_.width) {
        cursor.accept('\r');
      }
      if (!cursor.accept(cell < dialect_.width ? dialect_.delimiter : '\n')) {
        return Outcome::doubtful;
      }
      room_.ends[first_cell + cell] = cursor.out - room_.bytes.data();
    }
    const Text name = dialect_.last_name;
    const bool may_be_header = std::equal(last_cell, static_cast<const Byte*>(cursor.out), name.begin(), name.end());
    return may_be_header || may_be_blank({start, cursor.out}) ? Outcome::doubtful : Outcome::plain;
  }

  SHALLOWS_INLINE static void copy_until(Byte mark, Cursor& cursor) {
    cursor.copy_until([=](Bytes bytes) { return (bytes == mark) | within(bytes, '\t', '\r'); });
  }

  SHALLOWS_INLINE void read_bare(Cursor& cursor) const {
    for (;; ++cursor.next, ++cursor.out) {
      copy_until(dialect_.delimiter, cursor);
      if (*cursor.next == dialect_.delimiter || *cursor.next == '\n' || *cursor.next == '\r') {
        return;
      }
    }
  }

  SHALLOWS_INLINE Outcome read_quoted(Cursor& cursor, size_t& lines) const {
    const Byte quote = *cursor.next++;
    for (; cursor.next < data_.data() + data_.size(); ++cursor.out) {
      copy_until(quote, cursor);
      const Byte byte = *cursor.next++;
      if (byte == quote && !cursor.accept(quote)) {
        return Outcome::plain;
      }
      // Tabs between quotes may be whole rows, which two stray quotes have swallowed.
      if ((byte == '\r' && *cursor.next != '\n') || (byte == '\t' && dialect_.delimiter == '\t')) {
        return Outcome::doubtful;
      }
      lines += byte == '\n';
    }
    return Outcome::unfinished;
  }

  static bool may_be_blank(Text cells) {
    // Every byte that occurs in the UTF-8 of some kind of space.
    static constexpr auto in_a_space = [] {
      std::array<bool, 256> table{};
      for (const char byte : std::string_view("\t\n\v\f\r\x1C\x1D\x1E\x1F \xC2\xE1\xE2\xE3\x80\x81\x82\x83\x84\x85\x86"
                                              "\x87\x88\x89\x8A\x9A\x9F\xA0\xA8\xA9\xAF")) {
        table[static_cast<Byte>(byte)] = true;
      }
      return table;
    }();
    return std::all_of(cells.begin(), cells.end(), [](Byte byte) { return in_a_space[byte]; });
  }

  Text data_;
  Dialect dialect_;
  CellRoom room_;
};

}  // namespace shallows
