// Ragged lists of weighted ids, as the rows of sparse matrices.
#pragma once

#include "base/arena.hpp"
#include "base/rows.hpp"

namespace shallows {

// Builds a `Ragged`, one list after another.
class RaggedBuilder {
 public:
  RaggedBuilder(size_t lists, size_t most_entries, Arena& arena)
      : ids_(arena.take<Row>(most_entries)), values_(arena.take<float>(most_entries)), offsets_(arena.offsets(lists)) {}

  void push(Row id, float value) {
    ids_[size_] = id;
    values_[size_++] = value;
  }

  void append(Weighted entries, Row shift = 0) {
    for (size_t entry = 0; entry < entries.size(); ++entry) {
      push(entries.ids[entry] + shift, entries.values[entry]);
    }
  }

  void end_list() { offsets_[++lists_] = static_cast<Offset>(size_); }
  Ragged finish() const { return {ids_.first(size_), values_.first(size_), {offsets_}}; }

 private:
  Span<Row> ids_;
  Span<float> values_;
  Span<Offset> offsets_;
  size_t size_ = 0;
  size_t lists_ = 0;
};

// Each list, followed by the list of the same number among the others.
inline Ragged append_lists(const Ragged& first, const Ragged& second, Arena& arena) {
  RaggedBuilder joined(first.size(), first.bounds.end() + second.bounds.end(), arena);
  for (size_t list = 0; list < first.size(); ++list) {
    joined.append(first[list]);
    joined.append(second[list]);
    joined.end_list();
  }
  return joined.finish();
}

// The sparse product: each list's weighted sum of the `rows` that it names. Every value should be positive.
inline Ragged multiply_lists(const Ragged& lists, const Ragged& rows, size_t columns, Arena& arena) {
  size_t most = 1;
  for (const Row row : lists.bounds.all(lists.ids)) {
    most += rows.bounds.length(row);
  }
  Growing<Row> ids = arena.growing<Row>(most);
  const Span<float> values = arena.take<float>(most);
  const Span<Offset> offsets = arena.offsets(lists.size());
  const Span<float> sums = arena.filled<float>(columns);
  for (size_t list = 0; list < lists.size(); ++list) {
    const Weighted entries = lists[list];
    const size_t first = ids.size;
    for (size_t entry = 0; entry < entries.size(); ++entry) {
      const Weighted row = rows[entries.ids[entry]];
      for (size_t place = 0; place < row.size(); ++place) {
        const Row column = row.ids[place];
        ids.push_if(sums[column] == 0, column);
        sums[column] += entries.values[entry] * row.values[place];
      }
    }
    for (size_t place = first; place < ids.size; ++place) {
      values[place] = std::exchange(sums[ids.room[place]], 0.0F);
    }
    offsets[list + 1] = static_cast<Offset>(ids.size);
  }
  return {ids.items(), values.first(ids.size), {offsets}};
}

// sums = lists · table
inline void weighted_sums(const Ragged& lists, Matrix<const float> table, Matrix<float> sums) {
  for (size_t list = 0; list < lists.size(); ++list) {
    sum_rows(table, lists[list], sums[list]);
  }
}

// The gradient of `weighted_sums`: adds each list's gradient to its rows, each by its weight.
inline void spread_sums(const Ragged& lists, Matrix<const float> gradient, Matrix<float> table_gradient) {
  for (size_t list = 0; list < lists.size(); ++list) {
    add_to_rows(table_gradient, lists[list], gradient[list]);
  }
}

}  // namespace shallows
