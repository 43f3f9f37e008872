// A way into `Model.predict` that skips Python for one string, as a Python frame costs half of what scoring it does.
#pragma once

#include "python/bind_answers.hpp"

namespace shallows::python {

// The method stays the definition of what happens. Any call that is not a plain success goes to it.
class Shortcut {
 public:
  // A method of `owner` that stands in for `method`. It looks in an instance's own dictionary for a `Predictor` under
  // `attribute`. `description` is the method's signature and docstring, as built-in functions give them.
  static PyObject* install(Call& call, PyObject* owner, PyObject* method, PyObject* attribute, PyObject* description) {
    if (!PyType_Check(owner) || !PyUnicode_Check(attribute) || !PyUnicode_Check(description)) {
      call.fail(PyExc_TypeError, "a class, a method and two strings");
    }
    static PyMethodDef definition{"predict", as_python_function(enter), METH_FASTCALL | METH_KEYWORDS, nullptr};
    definition.ml_doc = PyUnicode_AsUTF8AndSize(Py_NewRef(description), nullptr);  // It must never be freed.
    python_method = Py_NewRef(method);
    predictor_attribute = Py_NewRef(attribute);
    return definition.ml_doc == nullptr ? nullptr
                                        : PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(owner), &definition);
  }

 private:
  static PyObject* enter(PyObject* model, PyObject* const* given, Py_ssize_t count, PyObject* keywords) {
    if (count == 1 && keywords == nullptr && PyUnicode_CheckExact(given[0])) {
      if (const Predictor* predictor = predictor_of(model)) {
        if (PyObject* answer = Call::run([=](Call& call) { return bound::answer_one(call, predictor, given[0]); })) {
          return answer;
        }
      }
      PyErr_Clear();
    }
    return Call::run([=](Call& call) { return call_method(call, model, given, count, keywords); });
  }

  // The model keeps its predictor for as long as it lives.
  static const Predictor* predictor_of(PyObject* model) {
    PyObject* attributes = PyObject_GenericGetDict(model, nullptr);
    PyObject* capsule = attributes == nullptr ? nullptr : PyDict_GetItemWithError(attributes, predictor_attribute);
    Py_XDECREF(attributes);
    if (capsule == nullptr || capsule == Py_None) {
      return nullptr;
    }
    return static_cast<const Predictor*>(PyCapsule_GetPointer(capsule, Layout<Predictor>::capsule_name));
  }

  // The keywords' values follow the other arguments.
  static PyObject* call_method(Call& call, PyObject* model, PyObject* const* given, Py_ssize_t count,
                               PyObject* keywords) {
    PyObject* arguments = call.hold([=] { return PyTuple_New(count + 1); });
    for (Py_ssize_t place = 0; place <= count; ++place) {
      PyTuple_SetItem(arguments, place, Py_NewRef(place == 0 ? model : given[place - 1]));
    }
    PyObject* named = call.hold(PyDict_New);
    for (Py_ssize_t place = 0; keywords != nullptr && place < PyTuple_Size(keywords); ++place) {
      if (PyDict_SetItem(named, PyTuple_GetItem(keywords, place), given[count + place]) != 0) {
        return nullptr;
      }
    }
    return PyObject_Call(python_method, arguments, named);
  }

  static inline PyObject* python_method = nullptr;
  static inline PyObject* predictor_attribute = nullptr;
};

}  // namespace shallows::python
