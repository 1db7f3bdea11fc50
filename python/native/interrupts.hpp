// Python sees Ctrl-C only between its own instructions, so the engine's calls catch it themselves.
#pragma once

#include "saltus/base/control.hpp"

namespace saltus::python {

/// While any of these lives, Ctrl-C cancels all work. Make and end it with the GIL.
class Interrupts {
 public:
  Interrupts();
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  /// Hands a Ctrl-C on to Python, unless it was reported.
  ~Interrupts();

  static void set_main_thread(unsigned long identifier);
  static Control control();
  /// Says that the caller will raise KeyboardInterrupt.
  void report() { is_reported_ = true; }

 private:
  bool is_reported_ = false;
};

}  // namespace saltus::python
