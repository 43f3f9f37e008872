// How the core's own types look from Python.
//
// A struct is a tuple of its `fields`, and is read only if it passes its `check`. An enumeration is one of its `names`.
// What the core builds and Python only holds is a capsule, which carries its `capsule_name`.
#pragma once

#include <tuple>

#include "python/checks.hpp"

namespace shallows::python {

template <class T>
struct Layout;

template <class T>
concept Struct = requires(T& value) { Layout<T>::fields(value); };

template <class T>
concept Capsule = requires { Layout<std::remove_const_t<T>>::capsule_name; };

template <class T>
struct Layout<Lists<T>> {
  static auto fields(Lists<T>& lists) { return std::tie(lists.items, lists.bounds); }

  static void check(Call& call, const Lists<T>& lists) {
    call.require(lists.bounds.end() <= lists.items.size(), "offsets within their array");
  }
};

template <>
struct Layout<Ragged> {
  static auto fields(Ragged& lists) { return std::tie(lists.ids, lists.values, lists.bounds); }

  static void check(Call& call, const Ragged& lists) {
    call.require(lists.bounds.end() <= std::min(lists.ids.size(), lists.values.size()), "offsets within their arrays");
  }
};

template <class... Item>
struct Layout<std::tuple<Item...>> {
  static std::tuple<Item...>& fields(std::tuple<Item...>& items) { return items; }
};

// The letters by which NumPy and the buffer protocol name a type. Its size tells some of them apart.
template <class T>
constexpr const char* type_letters() {
  if constexpr (std::is_same_v<T, bool>) {
    return "?";
  } else if constexpr (std::is_floating_point_v<T>) {
    return "fd";
  } else {
    return std::is_signed_v<T> ? "bhilq" : "BHILQ";
  }
}

}  // namespace shallows::python
