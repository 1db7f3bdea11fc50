// What `saltus inspect` finds out about a model, without running it.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "saltus/base/error.hpp"
#include "saltus/march/model.hpp"

namespace saltus::report {

struct Inspection {
  struct Parameter {
    march::Parameter declared;
    std::string type = "Real";
    /// Absent where only flattening the model again can tell.
    std::optional<bool> can_set = true, can_free = true;
    std::string reason;     ///< Why it cannot be free.
    bool is_free = false;   ///< In the case.
    bool is_bound = false;  ///< The model gives it a number or a formula.
  };
  struct State {
    march::Variable variable;
    std::optional<double> start;
  };
  struct Loop {
    std::vector<std::string> unknowns;
    std::size_t iterated = 0;
    bool linear = false;
    Location where;
  };
  struct Event {
    std::string condition;
    Location where;
    std::size_t count = 1;  ///< The elements of an array equation share one text.
    bool timed = false;
  };
  /// Only an equation model has these.
  struct Structure {
    std::size_t unknowns = 0;
    std::vector<State> states;
    std::vector<std::string> discrete;
    std::vector<Loop> loops;
    std::vector<Event> events;
    /// Of the Jacobian. Both are absent if it is too dense to form, and the colours for a full row.
    std::optional<std::size_t> nonzeros, colours;
  };

  std::string kind;
  march::Signature signature;  ///< Without its parameters.
  std::vector<Parameter> parameters;
  std::optional<Structure> structure;
  std::string flat_file;  ///< If OpenModelica has made one.
  std::string starter;    ///< The starter case, if one was written.
  std::vector<std::string> notes;
};

/// Long lists are cut short here, and whole in the JSON.
std::string to_text(const Inspection& inspection);
std::string to_json(const Inspection& inspection);

}  // namespace saltus::report
