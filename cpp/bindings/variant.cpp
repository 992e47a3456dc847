// Gives the module the name of the instruction set that it is linked with.
#include <Python.h>

extern const char kInstructionSet[] = ROBUSTELM_ISA;

PyMODINIT_FUNC PyInit__core();
PyMODINIT_FUNC ROBUSTELM_INIT() { return PyInit__core(); }
