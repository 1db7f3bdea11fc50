// Equations are explicit: one side is an unknown by itself. So an equation has at most two
// candidates, and matching needs no search. Those with one candidate go first. Each variable that
// gets its equation then forces the direction of every "a = b" that it stands in.
#include <fmt/format.h>

#include <unordered_map>
#include <utility>

#include "modelica/analysis.hpp"

namespace saltus::modelica {
namespace {

using Role = Variable::Role;
using Use = Demand::Use;

constexpr std::string_view explicit_forms = "der(x) = ... or y = ...";

struct Equality {
  Place place;
  NodeId left = no_node;
  NodeId right = no_node;
};

struct Definition {
  VariableId variable = no_variable;
  NodeId value = no_node;
  Place place;
  bool in_when = false;
};

using Definitions = std::vector<Definition>;

// What the if-equations and when-equations around an equation add to it.
struct Scope {
  NodeId active = no_node;  // None means always.
  Context context;
  bool at_start = false;  // In a branch that initial() fires.
};

struct Alternative {
  NodeId condition = no_node;
  Place place;
  Definitions definitions;
};

class Matcher {
 public:
  explicit Matcher(FlatModel& model)
      : model_(model), tree_(model.tree), waiting_(model.variables.size()) {}

  void match(const Class& syntax) {
    for (VariableId id = 0; id < syntax.declarations.size(); ++id) {
      const Declaration& declaration = syntax.declarations[id];
      if (declaration.binding == no_node || declaration.variability <= Variability::parameter) {
        continue;
      }
      const NodeId name = tree_.add({Kind::variable, declaration.place, id});
      sort_in({declaration.place, name, declaration.binding});
    }
    for (const Equation& equation : syntax.equations) {
      if (equation.form == Equation::Form::equality) {
        sort_in({equation.place, equation.left, equation.right});
      } else if (equation.form != Equation::Form::if_equation) {
        define_all(convert(equation, {}));
      }
    }
    for (const Equality& equality : reversed_) define_reversed(equality);
    propagate();
    for (const Equation& equation : syntax.equations) {
      if (equation.form == Equation::Form::if_equation) define_all(convert(equation, {}));
    }
    for (std::size_t i = 0; i < aliases_.size(); ++i) {
      propagate();
      orient(i);
    }
    require_definitions();
  }

 private:
  // The variable that an equation defines if this is one of its sides.
  VariableId unknown(NodeId side) const {
    const Node& node = tree_[side];
    if (node.kind == Kind::der) return node.index;
    if (node.kind != Kind::variable) return no_variable;
    const Role role = model_.variables[node.index].role;
    return role == Role::algebraic || role == Role::discrete ? node.index : no_variable;
  }

  bool is_open(VariableId id) const {
    return id != no_variable && model_.variables[id].definition == no_node;
  }

  void sort_in(const Equality& equality) {
    const VariableId left = unknown(equality.left);
    const VariableId right = unknown(equality.right);
    if (left != no_variable && right != no_variable) {
      waiting_[left].push_back(aliases_.size());
      waiting_[right].push_back(aliases_.size());
      aliases_.push_back(equality);
    } else if (right != no_variable) {
      reversed_.push_back(equality);
    } else {
      define(solve(equality, {}));
    }
  }

  void define_reversed(const Equality& equality) {
    if (!is_open(unknown(equality.right))) refuse_equality(equality);
    define(solve(equality, {}));
  }

  void orient(std::size_t alias) {
    const Equality equality = std::exchange(aliases_[alias], {});
    if (equality.left != no_node) define(solve(equality, {}));
  }

  void propagate() {
    while (!newly_defined_.empty()) {
      const VariableId id = newly_defined_.back();
      newly_defined_.pop_back();
      for (const std::size_t alias : waiting_[id]) orient(alias);
    }
  }

  // Takes the left side, unless only the right one still needs an equation.
  Definition solve(const Equality& equality, const Scope& scope) {
    const VariableId left = unknown(equality.left);
    const VariableId right = unknown(equality.right);
    const bool reversed =
        right != no_variable && (left == no_variable || (!is_open(left) && is_open(right)));
    const VariableId id = reversed ? right : left;
    if (id == no_variable) refuse_equality(equality);
    return assign(id, reversed ? equality.left : equality.right, equality.place, scope);
  }

  Definition assign(VariableId id, NodeId value, Place place, const Scope& scope) {
    const NodeId checked = model_.demand(value, {Use::value, id, scope.context});
    tree_[checked].place = place;
    return {id, checked, place, scope.context.when_body};
  }

  [[noreturn]] void refuse_equality(const Equality& equality) const {
    if (const Node& left = tree_[equality.left]; left.kind == Kind::variable) {
      const Variable& variable = model_.variables[left.index];
      if (variable.role == Role::state) {
        tree_.fail(equality.place,
                   fmt::format("'{0}' is a state, because der({0}) appears on line {1}, so an "
                               "equation cannot give its value; write der({0}) = ..., and "
                               "{0}(start = ...) in its declaration",
                               variable.name, variable.first_der.line));
      }
      if (variable.role != Role::algebraic && variable.role != Role::discrete) {
        tree_.fail(
            equality.place,
            fmt::format("'{}' is {}, so it cannot have an equation; remove the equation, or "
                        "the prefix in the declaration on line {}",
                        variable.name, variable.role == Role::input ? "an input" : "fixed in time",
                        variable.place.line));
      }
    }
    std::string second;
    if (const VariableId right = unknown(equality.right); right != no_variable) {
      const Variable& variable = model_.variables[right];
      second = fmt::format(" ({} has its equation on line {})", unknown_name(variable),
                           tree_[variable.definition].place.line);
    }
    tree_.fail(equality.place,
               fmt::format("'{} = {}' is an implicit equation{}, which is not supported; solve it "
                           "for its unknown: {}",
                           tree_.excerpt(equality.left), tree_.excerpt(equality.right), second,
                           explicit_forms));
  }

  [[noreturn]] void refuse_second(VariableId id, Place one, Place other, bool in_when) const {
    if (other.line < one.line) std::swap(one, other);
    tree_.fail(other, fmt::format("{} has two equations, on lines {} and {}; {}",
                                  unknown_name(model_.variables[id]), one.line, other.line,
                                  in_when ? "set it in one when-equation, joining cases by elsewhen"
                                          : "remove one, or solve it for another variable"));
  }

  void define(const Definition& definition) {
    Variable& variable = model_.variables[definition.variable];
    if (variable.definition != no_node) {
      refuse_second(definition.variable, tree_[variable.definition].place, definition.place,
                    definition.in_when && variable.set_in_when);
    }
    variable.definition = definition.value;
    variable.set_in_when = definition.in_when;
    if (definition.in_when) variable.role = Role::discrete;
    newly_defined_.push_back(definition.variable);
  }

  void define_all(const Definitions& definitions) {
    for (const Definition& definition : definitions) define(definition);
  }

  void require_definitions() const {
    for (const Variable& variable : model_.variables) {
      if (variable.definition != no_node || variable.role == Role::parameter ||
          variable.role == Role::input) {
        continue;
      }
      tree_.fail(variable.place,
                 variable.role == Role::state
                     ? fmt::format("der({0}) is used on line {1}, but has no equation; add one of "
                                   "the form der({0}) = ...",
                                   variable.name, variable.first_der.line)
                     : fmt::format("'{0}' has no equation; add one of the form {0} = ..., or "
                                   "declare it a parameter or an input",
                                   variable.name));
    }
  }

  Definitions convert(const Equation& equation, const Scope& scope) {
    switch (equation.form) {
      case Equation::Form::equality:
        if (scope.context.when_body) return {assign_in_when(equation, scope)};
        return {solve({equation.place, equation.left, equation.right}, scope)};
      case Equation::Form::call:
        convert_call(equation.left, scope);
        return {};
      default:
        return convert_branches(equation, scope);
    }
  }

  Definition assign_in_when(const Equation& equation, const Scope& scope) {
    const Node left = tree_[equation.left];
    if (left.kind != Kind::variable) {
      tree_.fail(equation.place, fmt::format("'{}' cannot be set inside 'when'; put a variable by "
                                             "itself on the left",
                                             tree_.excerpt(equation.left)));
    }
    Variable& variable = model_.variables[left.index];
    if (variable.role == Role::state) {
      tree_.fail(equation.place,
                 fmt::format("'{0}' is a state, so 'when' cannot assign it; write reinit({0}, ...)",
                             variable.name));
    }
    if (unknown(equation.left) == no_variable) {
      refuse_equality({equation.place, equation.left, equation.right});
    }
    variable.set_when_initial = variable.set_when_initial || scope.at_start;
    return assign(left.index, equation.right, equation.place, scope);
  }

  void convert_call(NodeId call, const Scope& scope) {
    if (model_.is_call(call, Builtin::assertion)) {
      add_assertion(model_, call, scope.active, scope.context);
    } else if (model_.is_call(call, Builtin::terminate)) {
      const NodeId active =
          scope.active != no_node
              ? scope.active
              : tree_.add({.kind = Kind::boolean, .place = tree_[call].place, .number = 1});
      model_.endings.push_back(
          {model_.demand(active, {Use::around_terminate}),
           model_.demand(tree_.operands(call)[0], {Use::message, no_variable, {.literal = true}})});
    } else if (model_.is_call(call, Builtin::reinit)) {
      add_reset(call, scope);
    } else {
      tree_.fail(call, fmt::format("'{}' is not an equation; write {}", tree_.excerpt(call),
                                   explicit_forms));
    }
  }

  void add_reset(NodeId call, const Scope& scope) {
    const NodeId target = tree_.operands(call)[0];
    const VariableId id = tree_[target].index;
    if (!scope.context.when_body) {
      tree_.fail(call, fmt::format("reinit({}, ...) stands outside 'when'; put it in a "
                                   "when-equation",
                                   tree_.excerpt(target)));
    }
    if (tree_[target].kind != Kind::variable || model_.variables[id].role != Role::state) {
      tree_.fail(call, fmt::format("reinit() needs a state, and '{0}' is not one; set a discrete "
                                   "variable by an equation, or give '{0}' an equation in der()",
                                   tree_.excerpt(target)));
    }
    const NodeId value = assign(id, tree_.operands(call)[1], tree_[call].place, scope).value;
    model_.variables[id].resets.push_back({scope.active, value});
  }

  NodeId both(NodeId one, NodeId other) {
    if (one == no_node) return other;
    if (other == no_node) return one;
    return tree_.add(like(other, Kind::logical_and), {one, other});
  }

  Node like(NodeId original, Kind kind) const {
    return {.kind = kind, .place = tree_[original].place, .text = tree_[original].text};
  }

  NodeId when_condition(NodeId condition, Scope& inner) {
    std::vector<NodeId> elements = {condition};
    if (tree_[condition].kind == Kind::list) {
      elements.assign(tree_.operands(condition).begin(), tree_.operands(condition).end());
    }
    for (NodeId& element : elements) {
      inner.at_start = inner.at_start || model_.is_call(element, Builtin::initial);
      element =
          model_.demand(element, {Use::when_condition, no_variable, {.when_condition = true}});
    }
    inner.context = {.literal = true, .when_body = true};
    return tree_.add(like(condition, Kind::fires), elements);
  }

  Definitions convert_branches(const Equation& equation, const Scope& scope) {
    const bool is_when = equation.form == Equation::Form::when_equation;
    if (is_when && scope.context.when_body) {
      tree_.fail(equation.place, "'when' cannot stand inside 'when'; use 'if' for the inner one");
    }
    if (is_when && scope.active != no_node) model_.demand(scope.active, {Use::around_when});

    std::vector<Alternative> alternatives;
    NodeId reached = scope.active;
    for (const Equation::Branch& branch : equation.branches) {
      Scope inner = scope;
      Alternative alternative{.place = branch.place};
      if (is_when) {
        alternative.condition = when_condition(branch.condition, inner);
      } else if (branch.condition != no_node) {
        alternative.condition =
            model_.demand(branch.condition, {Use::condition, no_variable, scope.context});
      }
      inner.active = both(reached, alternative.condition);
      for (const Equation& member : branch.body) {
        const Definitions found = convert(member, inner);
        alternative.definitions.insert(alternative.definitions.end(), found.begin(), found.end());
      }
      if (const NodeId taken = alternative.condition; taken != no_node) {
        reached = both(reached, tree_.add(like(taken, Kind::logical_not), {taken}));
      }
      alternatives.push_back(std::move(alternative));
    }
    if (alternatives.back().condition != no_node) {
      alternatives.push_back(otherwise(alternatives.front(), is_when));
    }
    return merge(alternatives, is_when ? "when" : "if");
  }

  // The branch that is not written: 'when' keeps its variables, and 'if' has no equations.
  Alternative otherwise(const Alternative& first, bool is_when) {
    if (!is_when && !first.definitions.empty()) {
      tree_.fail(first.place,
                 fmt::format("{} has no equation when this 'if' is false; add an 'else' branch",
                             unknown_name(model_.variables[first.definitions[0].variable])));
    }
    Alternative result{no_node, first.place, first.definitions};
    for (Definition& definition : result.definitions) {
      definition.value = tree_.add({Kind::pre, first.place, definition.variable});
    }
    return result;
  }

  // One conditional expression per variable, built from the last branch to the first.
  Definitions merge(const std::vector<Alternative>& alternatives, std::string_view keyword) {
    Definitions result = alternatives.front().definitions;
    std::unordered_map<VariableId, std::size_t> positions;
    for (std::size_t i = 0; i < result.size(); ++i) positions.emplace(result[i].variable, i);
    const auto refuse_missing = [&](VariableId id, const Alternative& lacking) {
      tree_.fail(lacking.place,
                 fmt::format("this branch has no equation for {}, but another one has; every "
                             "branch of '{}' must set the same variables",
                             unknown_name(model_.variables[id]), keyword));
    };
    for (auto branch = alternatives.rbegin(); branch != alternatives.rend(); ++branch) {
      std::vector<const Definition*> seen(result.size());
      for (const Definition& definition : branch->definitions) {
        const auto position = positions.find(definition.variable);
        if (position == positions.end()) refuse_missing(definition.variable, alternatives.front());
        if (const Definition* earlier = std::exchange(seen[position->second], &definition)) {
          refuse_second(definition.variable, earlier->place, definition.place, false);
        }
        join(result[position->second], definition, branch->condition);
      }
      for (std::size_t i = 0; i < result.size(); ++i) {
        if (seen[i] == nullptr) refuse_missing(result[i].variable, *branch);
      }
    }
    return result;
  }

  void join(Definition& merged, const Definition& part, NodeId condition) {
    if (merged.in_when != part.in_when) {
      tree_.fail(part.place, fmt::format("'{}' is set inside 'when' in one branch and outside in "
                                         "another; move the 'if' into the 'when'",
                                         model_.variables[part.variable].name));
    }
    merged.value = condition == no_node ? part.value
                                        : tree_.add(like(part.value, Kind::choose),
                                                    {condition, part.value, merged.value});
  }

  FlatModel& model_;
  Tree& tree_;
  std::vector<Equality> reversed_;                 // "expression = unknown"
  std::vector<Equality> aliases_;                  // "unknown = unknown"; emptied once used.
  std::vector<std::vector<std::size_t>> waiting_;  // Per variable, the aliases it stands in.
  std::vector<VariableId> newly_defined_;
};

}  // namespace

void match_equations(FlatModel& model, const Class& syntax) { Matcher(model).match(syntax); }

}  // namespace saltus::modelica
