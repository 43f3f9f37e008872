// C++'s values to Python's objects. Each function gives a new reference, or null with Python's error set.
#pragma once

#include "python/arguments.hpp"

namespace shallows::python {

// `numpy.empty`, found when the module loads. Calling it spares the build NumPy's headers.
inline PyObject* make_empty_array = nullptr;

template <Number T>
PyObject* to_python(Call& /*call*/, T value) {
  if constexpr (std::is_same_v<T, bool>) {
    return PyBool_FromLong(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return PyFloat_FromDouble(value);
  } else if constexpr (std::is_signed_v<T>) {
    return PyLong_FromLongLong(value);
  } else {
    return PyLong_FromUnsignedLongLong(value);
  }
}

// An uninitialised array, which the call holds.
template <class T>
struct NewArray {
  PyObject* object;
  T* items;
};

template <Number T>
NewArray<T> new_array(Call& call, PyObject* shape) {
  constexpr char whole = std::is_signed_v<T> ? 'i' : 'u';
  constexpr char kind = std::is_floating_point_v<T> ? 'f' : whole;
  constexpr char name[] = {std::is_same_v<T, bool> ? 'b' : kind, '0' + sizeof(T), 0};
  static PyObject* dtype = nullptr;  // NumPy takes longer to read a name than to make a small array.
  if (dtype == nullptr) {
    PyObject* sample = call.hold([&] { return PyObject_CallFunction(make_empty_array, "is", 0, name); });
    dtype = Py_NewRef(call.hold([=] { return PyObject_GetAttrString(sample, "dtype"); }));
  }
  PyObject* array = call.hold([=] { return PyObject_CallFunctionObjArgs(make_empty_array, shape, dtype, nullptr); });
  return {array, static_cast<T*>(call.view(array, PyBUF_WRITABLE).buf)};
}

template <Number T>
PyObject* array_of(Call& call, PyObject* shape, Span<T> values) {
  constexpr size_t worth_unlocking = 1 << 16;
  const auto array = new_array<std::remove_const_t<T>>(call, shape);
  if (values.size_bytes() > worth_unlocking) {
    call.unlock();
  }
  std::copy(values.begin(), values.end(), array.items);
  call.lock();
  return Py_NewRef(array.object);
}

template <Number T>
PyObject* to_python(Call& call, Span<T> values) {
  return array_of(call, call.hold([&] { return PyLong_FromSize_t(values.size()); }), values);
}

template <Number T>
PyObject* to_python(Call& call, Matrix<T> matrix) {
  const auto rows = static_cast<Py_ssize_t>(matrix.rows);
  const auto columns = static_cast<Py_ssize_t>(matrix.columns);
  return array_of(call, call.hold([&] { return Py_BuildValue("nn", rows, columns); }), matrix.flat());
}

inline PyObject* to_python(Call& call, Bounds bounds) { return to_python(call, bounds.offsets); }

template <Capsule T>
PyObject* to_python(Call& call, T* kept) {
  return call.keep_for(kept, Layout<std::remove_const_t<T>>::capsule_name);
}

template <Struct T>
PyObject* to_python(Call& call, T value) {
  return std::apply(
      [&](const auto&... fields) {
        PyObject* tuple = call.hold([] { return PyTuple_New(sizeof...(fields)); });
        Py_ssize_t place = 0;
        const auto put = [&](PyObject* item) { return item != nullptr && PyTuple_SetItem(tuple, place++, item) == 0; };
        return (put(to_python(call, fields)) && ...) ? Py_NewRef(tuple) : nullptr;
      },
      Layout<T>::fields(value));
}

}  // namespace shallows::python
