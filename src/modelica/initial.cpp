#include <fmt/format.h>

#include "modelica/analysis.hpp"

namespace saltus::modelica {
namespace {

using Role = Variable::Role;

class InitialMatcher {
 public:
  explicit InitialMatcher(FlatModel& model)
      : model_(model), tree_(model.tree), lines_(model.variables.size()) {}

  void match(const Class& syntax) {
    for (const Equation& equation : syntax.initial_equations) {
      if (equation.form == Equation::Form::equality) {
        add_equality(equation);
      } else if (equation.form == Equation::Form::call &&
                 model_.is_call(equation.left, Builtin::assertion)) {
        const NodeId initial = tree_.add(
            {Kind::builtin, equation.place, static_cast<std::uint32_t>(Builtin::initial)});
        add_assertion(model_, equation.left, initial, {.literal = true, .when_body = true});
      } else {
        tree_.fail(equation.place,
                   "an initial equation must read x = ... or assert(...); for a choice, write "
                   "x = if ... then ... else ...");
      }
    }
    for (const Variable& variable : model_.variables) check_start(variable);
  }

 private:
  // The variable whose start an equation gives if this is one of its sides.
  VariableId unknown(NodeId side) const {
    const Node& node = tree_[side];
    if (node.kind != Kind::variable && node.kind != Kind::pre) return no_variable;
    const Variable& variable = model_.variables[node.index];
    const bool free =
        node.kind == Kind::pre
            ? variable.role == Role::discrete
            : variable.role == Role::state || (variable.set_in_when && !variable.set_when_initial);
    return free ? node.index : no_variable;
  }

  bool is_open(VariableId id) const {
    return id != no_variable && lines_[id] == 0 && !model_.variables[id].fixed;
  }

  void add_equality(const Equation& equation) {
    const VariableId left = unknown(equation.left);
    const VariableId right = unknown(equation.right);
    const bool reversed = !is_open(left) && is_open(right);
    const VariableId id = reversed ? right : left;
    if (id == no_variable) refuse(equation);
    Variable& variable = model_.variables[id];
    if (variable.fixed) {
      tree_.fail(equation.place, fmt::format("'{}' has both fixed = true, on line {}, and an "
                                             "initial equation; remove one",
                                             variable.name, variable.place.line));
    }
    if (lines_[id] != 0) {
      tree_.fail(equation.place,
                 fmt::format("'{}' has two initial equations, on lines {} and {}; remove one",
                             variable.name, lines_[id], equation.place.line));
    }
    lines_[id] = equation.place.line;
    variable.start = model_.demand(reversed ? equation.left : equation.right,
                                   {Demand::Use::value, id, {.literal = true}});
  }

  [[noreturn]] void refuse(const Equation& equation) const {
    tree_.fail(equation.place,
               fmt::format("an initial equation cannot set '{}', because that takes solving or it "
                           "has a value already; put a state, or pre() of a discrete variable, by "
                           "itself on the left",
                           tree_.excerpt(equation.left)));
  }

  void check_start(const Variable& variable) const {
    if (variable.fixed && (variable.role == Role::algebraic || variable.role == Role::input)) {
      tree_.fail(variable.place,
                 fmt::format("'{}' has fixed = true, but it is not a state, so its start value "
                             "cannot be imposed; remove 'fixed', and give the states their starts",
                             variable.name));
    }
    // The library gives some types a start other than 0, such as 288.15 for a temperature.
    const bool needs_start =
        variable.role == Role::state || (variable.set_in_when && !variable.set_when_initial);
    if (variable.library_type && needs_start && variable.start == no_node) {
      tree_.fail(variable.place, fmt::format("'{0}' has a library type, whose default start is not "
                                             "known; write {0}(start = ...)",
                                             variable.name));
    }
  }

  FlatModel& model_;
  Tree& tree_;
  std::vector<int> lines_;  // Per variable, that of its initial equation, or 0.
};

}  // namespace

void match_initial_equations(FlatModel& model, const Class& syntax) {
  InitialMatcher(model).match(syntax);
}

}  // namespace saltus::modelica
