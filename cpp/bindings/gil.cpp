#include "bindings/gil.hpp"

#include <thread>

namespace robustelm::bindings {
namespace {

thread_local PyThreadState* released_state = nullptr;

// Before Python 3.14, a thread that asks for the GIL during shutdown is ended by pthread_exit. That
// unwinds the stack, and aborts the process at the first destructor or OpenMP region in its way.
// So the thread sleeps here until the process ends, as it does in later Pythons.
template <class Body>
void sleep_if_ended(const Body& body) {
  struct Guard {
    bool returned = false;
    ~Guard() {
      while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  body();
  guard.returned = true;
}

}  // namespace

GilReleased::GilReleased() { released_state = PyEval_SaveThread(); }

GilReleased::~GilReleased() {
  sleep_if_ended([] { PyEval_RestoreThread(released_state); });
}

void with_gil(Callback<void()> body) {
  std::exception_ptr failure;
  sleep_if_ended([&] {
    PyEval_RestoreThread(released_state);
    try {
      body();
    } catch (const std::exception&) {  // not `...`, which would catch pthread_exit's unwinding
      failure = std::current_exception();
    }
    released_state = PyEval_SaveThread();
  });
  if (failure) std::rethrow_exception(failure);
}

void check_signals() {
  with_gil([] {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
}

}  // namespace robustelm::bindings
