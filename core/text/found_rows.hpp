// The rows of lists of keys, with the gaps closed where the index has none.
#pragma once

#include "base/subset.hpp"
#include "text/index.hpp"

namespace shallows {

struct FoundRows {
  Ragged rows;
  Subset found;  // Among the keys.
};

// No `counts` means one each.
SHALLOWS_INLINE FoundRows find_rows(const Index& index, const Lists<Key>& keys, Span<const float> counts,
                                    Arena& arena) {
  const Span<const Key> all = keys.items.first(keys.bounds.end());
  const Span<Row> rows = arena.take<Row>(all.size() + lanes);
  const Span<float> values = arena.take<float>(all.size() + lanes);
  Subset found(all.size(), arena);
  index.search_by_eights(all, arena, [&](size_t first, Ids some, std::uint32_t has_row) SHALLOWS_INLINE_LAMBDA {
    const size_t place = found.choose(first, has_row);
    const size_t left = std::min(all.size() - first, lanes);
    const Floats own = counts.empty() ? Floats{} + 1 : load_first(counts.data() + first, left);
    store(&rows[place], keep_lanes(some, has_row));
    store(&values[place], keep_lanes(std::bit_cast<Ids>(own), has_row));
  });
  const size_t size = found.count_before(all.size());
  return {{rows.first(size), values.first(size), found.filtered(keys.bounds, 1, arena)}, found};
}

}  // namespace shallows
