// Views of memory that someone else owns. Kernels trust them: the binding has checked every size and id.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace shallows {

using std::size_t;
template <class T>
using Span = std::span<T>;

using Byte = std::uint8_t;
using Key = std::uint64_t;    // The hash of a word, n-gram or subword.
using Row = std::uint32_t;    // A row of a table.
using Place = std::uint32_t;  // A position in a text.
using Offset = std::int64_t;  // As NumPy and Arrow count.

using Text = Span<const Byte>;  // UTF-8, which need not be valid.
using Texts = Span<const Text>;

template <class T>
struct Matrix {
  T* data = nullptr;
  size_t rows = 0;
  size_t columns = 0;

  Span<T> operator[](size_t row) const { return {data + row * columns, columns}; }
  Span<T> flat() const { return {data, rows * columns}; }
  Matrix slice(size_t first, size_t count) const { return {data + first * columns, count, columns}; }
  operator Matrix<const T>() const { return {data, rows, columns}; }
};

// Where lists lie that are laid end to end: list i runs from offsets[i] to offsets[i + 1].
struct Bounds {
  Span<const Offset> offsets;

  size_t size() const { return offsets.size() - 1; }
  size_t start(size_t list) const { return static_cast<size_t>(offsets[list]); }
  size_t stop(size_t list) const { return start(list + 1); }
  size_t length(size_t list) const { return stop(list) - start(list); }
  size_t end() const { return start(size()); }

  size_t longest() const {
    size_t most = 0;
    for (size_t list = 0; list < size(); ++list) {
      most = std::max(most, length(list));
    }
    return most;
  }

  template <class T>
  Span<T> part(Span<T> items, size_t list) const {
    return {items.data() + start(list), length(list)};  // `subspan` would test for a length that means "the rest".
  }

  // The items that some list has.
  template <class T>
  Span<T> all(Span<T> items) const {
    return items.subspan(start(0), end() - start(0));
  }
};

template <class T>
struct Lists {
  Span<const T> items;
  Bounds bounds;

  size_t size() const { return bounds.size(); }
  Span<const T> operator[](size_t list) const { return bounds.part(items, list); }
};

// Some rows, each with a value such as its count.
struct Weighted {
  Span<const Row> ids;
  Span<const float> values;

  size_t size() const { return ids.size(); }
};

// A sparse matrix: one weighted list for each text.
struct Ragged {
  Span<const Row> ids;
  Span<const float> values;
  Bounds bounds;

  size_t size() const { return bounds.size(); }
  Weighted operator[](size_t list) const { return {bounds.part(ids, list), bounds.part(values, list)}; }
};

// A list that grows into room set aside for it.
template <class T>
struct Growing {
  Span<T> room;
  size_t size = 0;

  void push(const T& item) { room[size++] = item; }
  Span<T> items() const { return room.first(size); }
  Span<T> rest() const { return room.subspan(size); }

  // Has no branch to mispredict, but needs room for one item more.
  void push_if(bool is_wanted, const T& item) {
    room[size] = item;
    size += is_wanted;
  }
};

}  // namespace shallows
