// Counting, spelling and renumbering the entries of a vocabulary as it is learnt.
#pragma once

#include "text/entries.hpp"
#include "text/index.hpp"

namespace shallows {

constexpr Row dropped = 0xFFFFFFFF;
constexpr size_t ids_ahead = 96;

// Counts the ids. Returns the positions at which a count reached `enough`.
inline Span<const Offset> tally_rows(Span<const Row> ids, Span<std::uint32_t> tally, size_t enough, Arena& arena) {
  Growing<Offset> reached = arena.growing<Offset>(ids.size() + 1);
  for (size_t position = 0; position < ids.size(); ++position) {
    prefetch(&tally[ids[std::min(position + ids_ahead, ids.size() - 1)]]);
    reached.push_if(++tally[ids[position]] == enough, static_cast<Offset>(position));
  }
  return reached.items();
}

SHALLOWS_INLINE Text spelling_at(Extent place, Text bytes) {
  const size_t start = place >> 32;
  return bytes.subspan(start, static_cast<Place>(place) - start);
}

// Each entry's spelling on a line of its own.
inline Text spell_entries(Span<const Extent> extents, Text bytes, Arena& arena) {
  size_t size = 0;
  for (const Extent place : extents) {
    size += spelling_at(place, bytes).size() + 1;
  }
  const Span<Byte> lines = arena.take<Byte>(size);
  auto out = lines.begin();
  for (const Extent place : extents) {
    const Text spelling = spelling_at(place, bytes);
    out = std::copy(spelling.begin(), spelling.end(), out);
    *out++ = '\n';
  }
  return lines;
}

// Replaces each id by new_rows[id], in place, closing the gaps of those that are `dropped`.
inline void renumber_rows(Span<const Row> new_rows, Span<Row> ids, Span<float> values, Span<Offset> offsets) {
  const size_t end = offsets.back();
  size_t position = offsets[0];
  size_t size = offsets[0] = 0;
  for (Offset& offset : offsets.subspan(1)) {
    for (const size_t stop = offset; position < stop; ++position) {
      prefetch(new_rows.data(), sizeof(Row) * ids[std::min(position + ids_ahead, end - 1)]);
      const Row row = new_rows[ids[position]];
      ids[size] = row;
      values[size] = values[position];
      size += row != dropped;
    }
    offset = static_cast<Offset>(size);
  }
}

struct DistinctRows {
  Span<const Row> rows;    // In the order that they first occur.
  Span<const Row> places;  // Of each id among them.
};

inline DistinctRows distinct_rows(Span<const Row> ids, size_t table_rows, Arena& arena) {
  constexpr size_t scatter = 40503;
  Growing<Row> rows = arena.growing<Row>(std::min(ids.size(), table_rows));
  const Span<Row> places = arena.take<Row>(ids.size());
  const Span<Row> slots = arena.filled<Row>(std::bit_ceil(2 * rows.room.size() + 1));  // Each is a place plus one.
  const size_t mask = slots.size() - 1;
  for (size_t entry = 0; entry < ids.size(); ++entry) {
    size_t slot = ids[entry] * scatter & mask;
    while (slots[slot] != 0 && rows.room[slots[slot] - 1] != ids[entry]) {
      slot = (slot + 1) & mask;
    }
    if (slots[slot] == 0) {
      rows.push(ids[entry]);
      slots[slot] = rows.size;
    }
    places[entry] = slots[slot] - 1;
  }
  return {rows.items(), places};
}

}  // namespace shallows
