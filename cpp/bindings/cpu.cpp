// Says which instruction sets the processor and the operating system support. A module of its own,
// so that asking doesn't load a core that won't be used.
#include <Python.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace {

// 1 for the baseline, or the x86-64 level, 3 or 4, whose features CMakeLists.txt turns on.
long processor_level() {
#if defined(__x86_64__)
  const auto has = [](unsigned flags, unsigned wanted) { return (flags & wanted) == wanted; };
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return 1;
  unsigned saved_registers;
  __asm__("xgetbv" : "=a"(saved_registers), "=d"(d) : "c"(0));
  if (!has(saved_registers, 0x06) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) ||
      !has(b, bit_AVX2 | bit_BMI | bit_BMI2)) {
    return 1;
  }
  const unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL;
  return has(saved_registers, 0xe6) && has(b, avx512) ? 4 : 3;
#else
  return 1;
#endif
}

PyModuleDef definition{
    PyModuleDef_HEAD_INIT, "_cpu", nullptr, -1, nullptr, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__cpu() {
  PyObject* module = PyModule_Create(&definition);
  if (module && PyModule_AddIntConstant(module, "level", processor_level()) < 0) Py_CLEAR(module);
  return module;
}
