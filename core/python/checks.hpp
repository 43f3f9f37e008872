// What kernels assume of ids and offsets.
#pragma once

#include "python/call.hpp"

namespace shallows::python {

// A negative id counts as a huge one.
template <class Id>
bool all_below(Span<Id> ids, size_t limit) {
  std::make_unsigned_t<std::remove_const_t<Id>> top = 0;
  for (const Id id : ids) {
    top = std::max<decltype(top)>(top, id);
  }
  return ids.empty() || top < limit;
}

inline bool rises_from_zero_or_more(Span<const Offset> offsets) {
  if (offsets.empty()) {
    return false;
  }
  std::uint64_t signs = offsets[0];
  for (size_t place = 1; place < offsets.size(); ++place) {
    signs |= offsets[place] | (static_cast<std::uint64_t>(offsets[place]) - offsets[place - 1]);
  }
  return signs >> 63 == 0;
}

inline void require_ids(Call& call, Span<const Row> ids, size_t rows) {
  call.require(all_below(ids, rows), "every id to be a row of its table");
}

inline void require_ids(Call& call, const Ragged& lists, size_t rows) {
  require_ids(call, lists.bounds.all(lists.ids), rows);
}

inline void require_ids(Call& call, const Lists<Row>& lists, size_t rows) {
  require_ids(call, lists.bounds.all(lists.items), rows);
}

template <class T>
void require_shape(Call& call, Matrix<T> matrix, size_t rows, size_t columns) {
  call.require(matrix.rows == rows && matrix.columns == columns, "matrices whose shapes fit each other");
}

template <class... Sizes>
void require_same(Call& call, size_t size, Sizes... others) {
  call.require(((size == others) && ...), "arrays whose lengths fit each other");
}

}  // namespace shallows::python
