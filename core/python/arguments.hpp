// Python's objects to C++'s values. Nothing is copied, and nothing of the wrong type or shape gets through.
#pragma once

#include <cmath>

#include "python/layouts.hpp"

namespace shallows::python {

constexpr size_t longest_text = 32 << 20;  // Bytes. Positions in a folded text then fit in 31 bits.

template <class T>
concept Number = std::is_arithmetic_v<std::remove_const_t<T>>;

template <class T>
struct Reader;

template <class T>
T read(Call& call, PyObject* object) {
  return Reader<T>::read(call, object);
}

template <>
struct Reader<PyObject*> {
  static PyObject* read(Call& /*call*/, PyObject* object) { return object; }
};

template <Number T>
struct Reader<T> {
  static T read(Call& call, PyObject* object) {
    if constexpr (std::is_same_v<T, bool>) {
      return checked(call, PyObject_IsTrue(object)) != 0;
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(checked(call, PyFloat_AsDouble(object)));
    } else {
      const long long value = checked(call, PyLong_AsLongLong(object));
      call.require(std::in_range<T>(value), "a whole number in its range");
      return static_cast<T>(value);
    }
  }

  template <class Value>
  static Value checked(Call& call, Value value) {
    if (value == -1 && PyErr_Occurred() != nullptr) {
      call.propagate();
    }
    return value;
  }
};

template <class T>
  requires std::is_enum_v<T>
struct Reader<T> {
  static T read(Call& call, PyObject* object) {
    for (size_t place = 0; PyUnicode_Check(object) && place < std::size(Layout<T>::names); ++place) {
      if (PyUnicode_CompareWithASCIIString(object, Layout<T>::names[place]) == 0) {
        return static_cast<T>(place);
      }
    }
    call.fail(PyExc_ValueError, "one of the names that it knows");
  }
};

template <Number T>
const Py_buffer& view_of(Call& call, PyObject* object, int dimensions, size_t alignment = alignof(T)) {
  const Py_buffer& view =
      call.view(object, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (std::is_const_v<T> ? 0 : PyBUF_WRITABLE));
  const char* letter = view.format + (view.format[0] == '=' || view.format[0] == '<');
  const bool is_of_type = view.itemsize == sizeof(T) && std::strlen(letter) == 1 &&
                          std::strchr(type_letters<std::remove_const_t<T>>(), *letter) != nullptr;
  if (!is_of_type || view.ndim != dimensions) {
    call.fail(PyExc_TypeError, "an array of another type, or of other dimensions");
  }
  call.require(view.len == 0 || reinterpret_cast<std::uintptr_t>(view.buf) % alignment == 0, "an aligned array");
  return view;
}

template <Number T>
struct Reader<Span<T>> {
  static Span<T> read(Call& call, PyObject* object) {
    const Py_buffer& view = view_of<T>(call, object, 1);
    return {static_cast<T*>(view.buf), static_cast<size_t>(view.shape[0])};
  }
};

template <Number T>
struct Reader<Matrix<T>> {
  static Matrix<T> read(Call& call, PyObject* object, size_t alignment = alignof(T)) {
    const Py_buffer& view = view_of<T>(call, object, 2, alignment);
    return {static_cast<T*>(view.buf), static_cast<size_t>(view.shape[0]), static_cast<size_t>(view.shape[1])};
  }
};

template <>
struct Reader<Bounds> {
  static Bounds read(Call& call, PyObject* object) {
    const auto offsets = python::read<Span<const Offset>>(call, object);
    call.require(rises_from_zero_or_more(offsets), "offsets in order");
    return {offsets};
  }
};

inline size_t tuple_size(Call& call, PyObject* object) {
  if (!PyTuple_Check(object)) {
    call.fail(PyExc_TypeError, "a tuple");
  }
  return PyTuple_Size(object);
}

// Any number of anything else.
template <class T>
  requires(!Number<T> && !std::is_same_v<T, Text>)
struct Reader<Span<const T>> {
  static Span<const T> read(Call& call, PyObject* object) {
    const Span<T> items = call.arena.take<T>(tuple_size(call, object));
    for (size_t place = 0; place < items.size(); ++place) {
      new (&items[place]) T(python::read<T>(call, PyTuple_GetItem(object, static_cast<Py_ssize_t>(place))));
    }
    return items;
  }
};

template <Struct T>
struct Reader<T> {
  static T read(Call& call, PyObject* object) {
    T value{};
    std::apply(
        [&]<class... Field>(Field&... fields) {
          call.require(tuple_size(call, object) == sizeof...(Field), "a tuple of another length");
          Py_ssize_t place = 0;
          ((fields = python::read<Field>(call, PyTuple_GetItem(object, place++))), ...);
        },
        Layout<T>::fields(value));
    if constexpr (requires { Layout<T>::check(call, value); }) {
      Layout<T>::check(call, value);
    }
    return value;
  }
};

template <Capsule T>
struct Reader<T*> {
  static T* read(Call& call, PyObject* object) {
    void* held = PyCapsule_GetPointer(object, Layout<std::remove_const_t<T>>::capsule_name);
    if (held == nullptr) {
      call.propagate();
    }
    return static_cast<T*>(held);
  }
};

// Half of a surrogate pair, as cut-off JSON leaves it, has no UTF-8 and becomes a space.
inline Text without_surrogates(Call& call, PyObject* string) {
  PyObject* encoded = call.hold([=] { return PyUnicode_AsEncodedString(string, "utf-8", "surrogatepass"); });
  const Text bytes = read<Text>(call, encoded);
  Growing<Byte> text = call.arena.growing<Byte>(bytes.size());
  for (size_t position = 0; position < bytes.size(); ++position) {
    const bool is_surrogate = bytes[position] == 0xED && bytes[position + 1] >= 0xA0;
    text.push(is_surrogate ? ' ' : bytes[position]);
    position += is_surrogate ? 2 : 0;
  }
  return text.items();
}

// A string's own bytes. None and NaN are missing texts, and so empty.
SHALLOWS_INLINE Text read_text(Call& call, PyObject* object) {
  if (!PyUnicode_CheckExact(object) && !PyUnicode_Check(object)) [[unlikely]] {
    if (object != Py_None && !(PyFloat_Check(object) && std::isnan(PyFloat_AsDouble(object)))) {
      call.fail(PyExc_TypeError, "strings");
    }
    return {};
  }
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(object, &size);
  if (bytes == nullptr) [[unlikely]] {
    PyErr_Clear();
  }
  const Text text =
      bytes == nullptr ? without_surrogates(call, object) : Text(reinterpret_cast<const Byte*>(bytes), size);
  if (text.size() > longest_text) [[unlikely]] {
    call.fail(PyExc_OverflowError, "a shorter text");
  }
  return text;
}

// A list of strings, or a tuple of their bytes and offsets.
template <>
struct Reader<Texts> {
  static Texts read(Call& call, PyObject* object) {
    if (PyList_Check(object)) {
      // Our own references keep the strings, whatever another thread does to the list.
      PyObject* strings = call.hold([=] { return PyList_AsTuple(object); });
      const Span<Text> texts = call.arena.take<Text>(PyTuple_Size(strings));
      for (size_t place = 0; place < texts.size(); ++place) {
        texts[place] = read_text(call, PyTuple_GetItem(strings, static_cast<Py_ssize_t>(place)));
      }
      return texts;
    }
    const auto packed = python::read<Lists<Byte>>(call, object);
    const Span<Text> texts = call.arena.take<Text>(packed.size());
    for (size_t place = 0; place < texts.size(); ++place) {
      texts[place] = packed[place];
    }
    return texts;
  }
};

}  // namespace shallows::python
