#include "interrupts.hpp"

#include <Python.h>

#include <csignal>

namespace saltus::python {
namespace {

std::atomic<bool> cancelled = false;
std::atomic<int> main_depth = 0;  // How many of the calls are the main thread's.
unsigned long main_thread = 0;
int calls = 0;
struct sigaction previous{};

bool is_main() { return PyThread_get_thread_ident() == main_thread; }

void on_interrupt(int /*signal*/) {
  cancelled = true;
  if (main_depth == 0) PyErr_SetInterrupt();
}

}  // namespace

void Interrupts::set_main_thread(unsigned long identifier) { main_thread = identifier; }

Control Interrupts::control() { return {&cancelled}; }

Interrupts::Interrupts() {
  if (is_main()) ++main_depth;
  if (calls++ > 0) return;
  cancelled = false;
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &previous);
  // A program that ignores Ctrl-C, or dies of it, goes on doing so.
  if (previous.sa_handler == SIG_IGN || previous.sa_handler == SIG_DFL)
    sigaction(SIGINT, &previous, nullptr);
}

Interrupts::~Interrupts() {
  if (--calls == 0) sigaction(SIGINT, &previous, nullptr);
  if (is_main() && --main_depth == 0 && cancelled && !is_reported_) PyErr_SetInterrupt();
}

}  // namespace saltus::python
