// The order in which the parts run, and which connections are iterated.
#pragma once

#include "couple/wiring.hpp"

namespace saltus::couple {

enum class Role {
  held,     ///< It keeps its value from the start of the macro step.
  fresh,    ///< Its source runs first.
  guessed,  ///< It closes a loop.
};

/// Parts that depend on each other within a macro step, or one that stands alone.
struct Group {
  std::vector<std::size_t> parts;    ///< In the order of running.
  std::vector<std::size_t> guessed;  ///< Links.
};

struct Schedule {
  std::vector<Group> groups;  ///< Each follows those that it needs.
  std::vector<Role> roles;    ///< Per link.
};

/// At the start nothing can be held, so every loop is iterated.
Schedule schedule_start(const Wiring& wiring);
/// Throws InputError if a part cannot do what the options ask of it.
Schedule schedule_steps(const Wiring& wiring, const Options& options);

}  // namespace saltus::couple
