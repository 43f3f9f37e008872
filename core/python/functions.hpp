// From a C++ function of a `Call` and some values to a function of the module.
#pragma once

#include "python/results.hpp"

namespace shallows::python {

template <auto Bound, class Result, class... Argument>
PyObject* invoke(Result (* /*signature*/)(Call&, Argument...), PyObject* const* given, Py_ssize_t count) {
  // A function that gives an object itself decides when other threads may run. A capsule points into its arguments.
  constexpr bool uses_python = std::is_same_v<Result, PyObject*>;
  constexpr bool gives_capsule = std::is_pointer_v<Result> && !uses_python;
  const auto body = [=](Call& call) {
    if (count != sizeof...(Argument)) {
      call.fail(PyExc_TypeError, "another number of arguments");
    }
    for (Py_ssize_t place = 0; gives_capsule && place < count; ++place) {
      call.hold([=] { return Py_NewRef(given[place]); });
    }
    PyObject* const* next = given;
    // Braces read them in order.
    const std::tuple<Call&, std::decay_t<Argument>...> arguments{call, read<std::decay_t<Argument>>(call, *next++)...};
    if constexpr (uses_python) {
      return std::apply(Bound, arguments);
    } else if constexpr (std::is_void_v<Result>) {
      call.unlock();
      std::apply(Bound, arguments);
      call.lock();
      return Py_NewRef(Py_None);
    } else {
      call.unlock();
      const Result result = std::apply(Bound, arguments);
      call.lock();
      return to_python(call, result);
    }
  };
  return Call::run(body, gives_capsule);
}

// Python holds every kind of function as one type, and flags say which each is.
template <class Signature>
PyCFunction as_python_function(Signature* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

struct Function {
  const char* name;
  PyObject* (*entry)(PyObject* module, PyObject* const* given, Py_ssize_t count);
};

template <auto Bound>
constexpr Function function(const char* name) {
  return {name, [](PyObject* /*module*/, PyObject* const* given, Py_ssize_t count) {
            return invoke<Bound>(Bound, given, count);
          }};
}

}  // namespace shallows::python
