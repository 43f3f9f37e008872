// Where Python enters: the choice of an instruction set. This file is compiled for the oldest processor.
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

extern "C" const std::uint32_t shallows_unicode_table[] = {
#include "unicode_table.inc"
};

// The compiler names this for abstract classes. It would otherwise come from C++'s library, which is not linked.
extern "C" void __cxa_pure_virtual() { std::abort(); }  // NOLINT(bugprone-reserved-identifier)

namespace shallows_baseline::python {
int fill_module(PyObject* module);
}

namespace shallows_avx2::python {
int fill_module(PyObject* module);
}

namespace {

#if defined(__x86_64__)
// Asked directly, since `__builtin_cpu_supports` says no to everything under some toolchains.
bool has_avx2() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  constexpr unsigned basic = bit_POPCNT | bit_OSXSAVE | bit_AVX;
  if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) == 0 || (ecx & basic) != basic) {
    return false;
  }
  constexpr unsigned wide_registers = 0b110;  // The system must save them when it switches threads.
  __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
  if ((eax & wide_registers) != wide_registers) {
    return false;
  }
  constexpr unsigned extended = bit_AVX2 | bit_BMI | bit_BMI2;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ebx & extended) == extended;
}
#endif

int fill_module(PyObject* module) {
#if defined(__x86_64__)
  if (has_avx2() && std::getenv("SHALLOWS_NO_AVX2") == nullptr) {
    return shallows_avx2::python::fill_module(module);
  }
#endif
  return shallows_baseline::python::fill_module(module);
}

}  // namespace

PyMODINIT_FUNC PyInit_core() {
  static PyModuleDef_Slot slots[] = {{Py_mod_exec, reinterpret_cast<void*>(fill_module)}, {0, nullptr}};
  static PyModuleDef definition = {
      PyModuleDef_HEAD_INIT, "shallows.core", "The compiled loops.", 0, nullptr, slots, nullptr, nullptr, nullptr,
  };
  return PyModuleDef_Init(&definition);
}
