// A switching ODE as an expression graph: what a front end hands to the integrators.
//
// Between events the states follow their derivatives, and the held values and the truth of each
// relation are frozen. When a relation's two sides cross, its truth flips and the event runs in
// passes. One pass replaces every state and held value by its `after_event`, all at once, so inside
// `after_event` a symbol means the value before the pass: Modelica's pre(). Then each relation
// whose sides moved is evaluated afresh. Passes repeat until nothing changes.
//
// A run begins with the `start` values and all relations evaluated as written, then takes passes
// with `initial` at 1 until nothing changes, then again with `initial` at 0. A relation whose sides
// are equal to within rounding counts as exactly equal at the start; if it is about to change, that
// is an ordinary event at the start time. A relation that is linear in time, with no state or input
// in it, is a time event and is met exactly.
//
// Unless said otherwise, an expression may use every symbol named here.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "expr/graph.hpp"
#include "saltus/base/error.hpp"
#include "saltus/march/model.hpp"
#include "saltus/ode/options.hpp"

namespace saltus::ode {

struct System {
  struct Parameter {
    expr::Expr symbol;
    /// The value unless it is given. May use other parameters' symbols, with no cycle.
    std::optional<expr::Expr> binding;
  };

  struct State {
    std::string name;
    Location where;  ///< Of its equation.
    expr::Expr symbol;
    expr::Expr start;  ///< Over parameters, inputs and time.
    expr::Expr derivative;
    expr::Expr after_event;  ///< `symbol` if nothing resets it.
    double nominal = 1;      ///< If 1, a small start value takes its place.
  };

  /// A value that changes only at events.
  struct Held {
    std::string name;  ///< Empty for the front end's bookkeeping, whose changes are no news.
    expr::Expr symbol;
    expr::Expr start;  ///< Over parameters, inputs and time.
    expr::Expr after_event;
    bool real = true;       ///< False for integers and truth values, which have no derivative.
    bool triggers = false;  ///< Remembers the condition of a when-equation.
  };

  /// left > right, or left >= right.
  struct Relation {
    std::string text;  ///< As the user wrote it.
    Location where;
    expr::Expr symbol;  ///< Its frozen truth.
    expr::Expr left;
    expr::Expr right;
    bool strict = true;
    /// All but `event` are the integrator's own; see watchers.hpp.
    enum class Role { event, kink, pole } role = Role::event;
    bool entangled = false;  ///< Sliding changes its sides; see sliding/filippov.hpp.
    /// The truth under which the sides are first evaluated. Over parameters, inputs and time.
    expr::Expr start;
    bool quiet = false;    ///< It moves an input on, which is listed only if that switches more.
    bool in_loop = false;  ///< Its sides depend on its own truth through an algebraic loop.
  };

  /// Tested once the start or an event has settled, and after each step if it can change in one.
  struct Assertion {
    std::string message;
    Location where;
    expr::Expr holds;
    bool warning = false;  ///< Warn and go on, rather than fail.
    bool in_pass = false;  ///< Tested in each pass instead, with symbols as in `after_event`.
  };

  /// If `fires` is true in a pass, the run ends once that event has settled.
  struct Ending {
    std::string message;
    expr::Expr fires;
  };

  /// Equations that the graph solves, and what to say if it cannot.
  struct Loop {
    struct Residual {
      std::string text;
      expr::Expr value;
    };
    std::string failure;
    std::string remedy;
    Location where;
    expr::Expr solved;
    std::vector<Residual> residuals;
    std::vector<std::string> unknowns;  ///< Empty for one equation that a formula solves.
    std::size_t iterated = 0;
    bool linear = true;
    expr::Expr is_open;  ///< It has many solutions, and the run goes on with one.
  };

  /// Where a loop begins its search. It takes the value of the solution after each step, so the
  /// loop stays on one branch, and any step can be repeated exactly.
  struct Guess {
    expr::Expr symbol;
    expr::Expr start;  ///< Over parameters, inputs and time.
    expr::Expr solution;
  };

  /// An expression as it was `lag` earlier. The equations read it as delay/window.hpp says.
  struct Delay {
    std::string text;
    Location where;
    expr::Expr value;
    expr::Expr lag;
    expr::Expr longest;              ///< That the lag gets. Over parameters.
    std::size_t first_held = 0;      ///< Of its window.
    std::size_t first_relation = 0;  ///< Of the two that watch its bounds.
  };

  expr::Graph graph;
  march::Signature signature;
  expr::Expr time = graph.symbol();
  expr::Expr initial = graph.symbol();
  std::vector<Parameter> parameters;  ///< As in the signature.
  std::vector<expr::Expr> inputs;     ///< Symbols, as in the signature.
  std::vector<expr::Expr> outputs;    ///< As in the signature.
  std::vector<State> states;
  std::vector<Held> held;
  std::vector<Relation> relations;
  std::vector<Assertion> assertions;
  std::vector<Ending> endings;
  std::vector<Loop> loops;        ///< Each follows those that it uses.
  std::vector<Loop> start_loops;  ///< Over parameters, inputs and time.
  std::vector<Guess> guesses;
  std::vector<Delay> delays;
  std::optional<std::size_t> terminal;  ///< The relation that turns true as the run ends.
  /// If true after a step, passes run as at an event, to describe the same motion by other states.
  expr::Expr reselects;

  // The integrator's own, for the maps of those names.
  std::vector<expr::Expr> past, past_scales, projection;
  std::vector<expr::Expr> input_slopes;  ///< Symbols, as `inputs`; or none.
};

/// Fills in the signature's parameter values from the bindings, and its `timeless`.
std::shared_ptr<const march::Model> make_model(System system, const Options& options);

}  // namespace saltus::ode
