// The scans of CSV and of JSON Lines.
#pragma once

#include "python/functions.hpp"
#include "scans/csv.hpp"
#include "scans/json_lines.hpp"

namespace shallows::python::bound {

// Returns the size of the data themselves.
inline size_t require_padded(Call& call, Text padded) {
  const size_t size = padded.size() - scan_padding;
  call.require(padded.size() >= scan_padding && (size == 0 || padded[size - 1] == '\n'), "a newline, and then padding");
  return size;
}

inline auto split_cells(Call& call, Text padded, Byte delimiter, size_t quote, size_t width, Text last_name,
                        Span<Byte> cells, Span<Offset> ends, Span<Offset> lines) {
  const size_t size = require_padded(call, padded);
  const auto ends_line = [](size_t byte) { return byte == '\n' || byte == '\r'; };
  call.require(width > 0 && quote <= no_quote && !ends_line(quote) && !ends_line(delimiter), "a dialect of CSV");
  call.require(cells.size() >= padded.size() && ends.size() > size && lines.size() >= size, "room for every cell");
  const CellsRead read = CsvScan(padded, {delimiter, quote, width, last_name}, {cells, ends, lines}).run();
  return std::tuple(read.records, read.bytes, read.lines, read.met_doubt);
}

inline Span<const Offset> find_fields(Call& call, Text padded, Span<const Offset> starts, Texts paths,
                                      Span<Offset> notes, Span<Byte> contents) {
  constexpr size_t notes_of_a_path = sizeof(json::Notes) / sizeof(Offset);
  call.require(all_below(starts, require_padded(call, padded)), "lines within the data");
  call.require(!paths.empty() && contents.size() >= padded.size(), "a path, and room for every string");
  require_same(call, notes.size(), starts.size() * paths.size() * notes_of_a_path);
  std::fill(notes.begin(), notes.end(), json::absent);
  const Matrix<json::Notes> by_line{reinterpret_cast<json::Notes*>(notes.data()), starts.size(), paths.size()};
  const Span<Offset> closes = call.arena.take<Offset>(starts.size());
  json::LineScan scan(padded, paths, contents);
  for (size_t line = 0; line < starts.size(); ++line) {
    closes[line] = scan.read_line(starts[line], by_line[line]);
  }
  return closes;
}

}  // namespace shallows::python::bound
