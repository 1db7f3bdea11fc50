#pragma once

#include <string>

#include "saltus/base/error.hpp"

namespace saltus {

/// The text of the InputError that `action` throws, or "accepted".
template <class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace saltus
