// One call from Python: its memory, the arrays and objects that it holds, and the way out when something is wrong.
//
// The core is built without C++'s exceptions, whose library would take minutes to compile on each install. A failed
// check jumps straight back to `Call::run` instead. That is safe because the call owns all that needs freeing.
#pragma once

#define Py_LIMITED_API 0x030B0000  // One build serves Python 3.11 and every later one.
#include <Python.h>

#include <csetjmp>
#include <utility>

#include "base/arena.hpp"

#if defined(_WIN32)
#define SHALLOWS_SET_JUMP setjmp
#define SHALLOWS_JUMP longjmp
#else  // These leave the signal mask alone, which saves macOS a system call.
#define SHALLOWS_SET_JUMP _setjmp
#define SHALLOWS_JUMP _longjmp
#endif

namespace shallows::python {

class Call : Memory {
 public:
  Arena arena{*this};

  // Gives body(call), or null with Python's error set. The call ends with it, unless the body has kept it.
  template <class Body>
  SHALLOWS_INLINE static PyObject* run(Body body, bool may_be_kept = false) {
    return run_erased(&body, [](void* erased, Call& call) { return (*static_cast<Body*>(erased))(call); }, may_be_kept);
  }

  void require(bool condition, const char* expectation) {
    if (!condition) [[unlikely]] {
      fail(PyExc_ValueError, expectation);
    }
  }

  [[noreturn]] void fail(PyObject* error, const char* expectation) {
    lock();
    PyErr_Format(error, "the core expected %s", expectation);
    propagate();
  }

  // For an error that Python has already set.
  [[noreturn]] void propagate() { SHALLOWS_JUMP(exit_, 1); }

  // Lets other threads run Python. Until `lock`, this one must touch no Python object.
  void unlock() { thread_ = PyEval_SaveThread(); }

  void lock() {
    if (thread_ != nullptr) {
      PyEval_RestoreThread(std::exchange(thread_, nullptr));
    }
  }

  // The memory of an array, or of any such object, which stays valid until the call ends.
  const Py_buffer& view(PyObject* object, int flags) {
    Held& held = hold_nothing();
    if (PyObject_GetBuffer(object, &held.buffer, flags) != 0) {
      propagate();
    }
    return held.buffer;
  }

  // Keeps what make() gives, a new reference, until the call ends.
  template <class Make>
  PyObject* hold(Make make) {
    Held& held = hold_nothing();
    held.object = make();
    if (held.object == nullptr) {
      propagate();
    }
    return held.object;
  }

  // A capsule of something in the arena. The call then lasts as long as the capsule does.
  PyObject* keep_for(const void* kept, const char* name) {
    PyObject* capsule = PyCapsule_New(const_cast<void*>(kept), name,
                                      [](PyObject* dying) { static_cast<Call*>(PyCapsule_GetContext(dying))->end(); });
    is_kept_ = capsule != nullptr && PyCapsule_SetContext(capsule, this) == 0;
    return capsule;
  }

 private:
  static constexpr size_t kept_bytes = 16 << 20;  // Memory that is new to a process is slow to touch.
  static constexpr size_t most_spares = 8;

  struct Held {
    Py_buffer buffer;
    PyObject* object;
    Held* next;
  };

  // Ended calls, ready for use again. The interpreter's lock guards them.
  static inline Call* spares[most_spares];
  static inline size_t spare_count = 0;

  Call() {
    on_exhausted = [](Memory& memory) {
      static_cast<Call&>(memory).fail(PyExc_MemoryError, "more free memory, or a smaller input");
    };
  }

  [[gnu::noinline]] static PyObject* run_erased(void* body, PyObject* (*invoke)(void*, Call&), bool may_be_kept) {
    Call* const call = start(may_be_kept);
    if (call == nullptr) {
      return PyErr_NoMemory();
    }
    if (SHALLOWS_SET_JUMP(call->exit_) != 0) {
      call->end();
      return nullptr;
    }
    PyObject* result = invoke(body, *call);
    if (!call->is_kept_) {
      call->end();
    }
    return result;
  }

  // A call that may be kept starts afresh, or it would keep a spare's large blocks too.
  static Call* start(bool may_be_kept) {
    if (spare_count != 0 && !may_be_kept) {
      return spares[--spare_count];
    }
    void* room = std::malloc(sizeof(Call));
    return room == nullptr ? nullptr : new (room) Call;
  }

  Held& hold_nothing() {
    held_ = arena.keep(Held{.buffer = {}, .object = nullptr, .next = held_});
    return *held_;
  }

  void end() {
    for (; held_ != nullptr; held_ = held_->next) {
      PyBuffer_Release(&held_->buffer);
      Py_DecRef(held_->object);
    }
    if (spare_count == most_spares) {
      trim(0);
      std::free(this);
      return;
    }
    trim(kept_bytes);
    arena = Arena(*this);
    is_kept_ = false;
    spares[spare_count++] = this;
  }

  std::jmp_buf exit_;
  PyThreadState* thread_ = nullptr;
  Held* held_ = nullptr;
  bool is_kept_ = false;
};

}  // namespace shallows::python
