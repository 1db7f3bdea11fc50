// Finds each expression's type and variability, and whether it makes events.
#include <fmt/format.h>

#include <algorithm>

#include "modelica/analysis.hpp"

namespace saltus::modelica {
namespace {

using Role = Variable::Role;
using Use = Demand::Use;

std::string_view type_name(Type type) {
  switch (type) {
    case Type::real:
      return "Real";
    case Type::integer:
      return "Integer";
    case Type::boolean:
      return "Boolean";
    default:
      return "a string";
  }
}

bool is_number(Type type) { return type == Type::real || type == Type::integer; }

class Checker {
 public:
  explicit Checker(FlatModel& model) : model_(model), tree_(model.tree), facts_(model.facts) {}

  void check() {
    facts_.assign(tree_.size(), {});
    for (auto id = model_.order.rbegin(); id != model_.order.rend(); ++id) hand_down_context(*id);
    for (const NodeId id : model_.order) {
      Facts& facts = facts_[id];
      for (const NodeId operand : tree_.operands(id)) {
        facts.variability = std::max(facts.variability, facts_[operand].variability);
        check_place_of_initial(operand, id);
      }
      facts.type = infer(id);
    }
  }

 private:
  void hand_down_context(NodeId id) {
    // Nodes that the analysis added stand above the demands, and have no context of their own.
    if (tree_[id].kind == Kind::demand)
      facts_[id].context = model_.demands[tree_[id].index].context;
    Context inner = facts_[id].context;
    inner.literal = inner.literal || model_.is_call(id, Builtin::no_event);
    for (const NodeId operand : tree_.operands(id)) facts_[operand].context = inner;
    // The past is recorded all the time, wherever it is read.
    if (model_.is_call(id, Builtin::delay)) facts_[tree_.operands(id)[0]].context = {};
  }

  // Tools differ on whether "when initial() or x > 0" fires at the start, so neither is assumed.
  void check_place_of_initial(NodeId operand, NodeId user) const {
    if (model_.is_call(operand, Builtin::initial) && facts_[operand].context.when_condition &&
        tree_[user].kind != Kind::demand && tree_[user].kind != Kind::logical_not) {
      tree_.fail(operand,
                 "initial() fires a when-equation only as a condition by itself; write "
                 "when {initial(), CONDITION}");
    }
  }

  Type type(NodeId id) const { return facts_[id].type; }

  void require_boolean(NodeId id) const {
    if (type(id) == Type::boolean) return;
    tree_.fail(id, fmt::format("'{}' is {}, but a Boolean is needed here; write a comparison, such "
                               "as x > 0",
                               tree_.excerpt(id), type_name(type(id))));
  }

  void require_number(NodeId id) const {
    if (is_number(type(id))) return;
    tree_.fail(id, fmt::format("'{}' is {}, but a number is needed here; {}", tree_.excerpt(id),
                               type_name(type(id)),
                               type(id) == Type::boolean ? "write (if ... then 1 else 0)"
                                                         : "remove the quotes"));
  }

  // Integer if they all are.
  Type require_numbers(std::span<const NodeId> operands) const {
    Type result = Type::integer;
    for (const NodeId operand : operands) {
      require_number(operand);
      if (type(operand) == Type::real) result = Type::real;
    }
    return result;
  }

  Type require_alike(std::span<const NodeId> pair) const {
    if (type(pair[0]) != Type::boolean) return require_numbers(pair);
    require_boolean(pair[1]);
    return Type::boolean;
  }

  void require_at_most(NodeId id, Variability most, std::string_view what) const {
    if (facts_[id].variability <= most) return;
    tree_.fail(id, fmt::format("{} may use only {}, and '{}' uses more; take the rest out", what,
                               most == Variability::constant ? "numbers and constants"
                                                             : "parameters and constants",
                               tree_.excerpt(id)));
  }

  // A jump in a continuous operand is found by an event, unless events are off.
  void note_jump(NodeId id, bool then_discrete) {
    Facts& facts = facts_[id];
    facts.makes_events =
        facts.variability == Variability::continuous && !facts.context.literal && !tree_[id].quiet;
    if (facts.makes_events && then_discrete) facts.variability = Variability::discrete;
  }

  Type infer(NodeId id) {
    const std::span<const NodeId> operands = tree_.operands(id);
    switch (tree_[id].kind) {
      case Kind::real:
        return Type::real;
      case Kind::integer:
        return Type::integer;
      case Kind::boolean:
        return Type::boolean;
      case Kind::string:
        return Type::string;
      case Kind::time:
        facts_[id].variability = Variability::continuous;
        return Type::real;
      case Kind::variable:
      case Kind::der:
        return infer_variable(id);
      case Kind::pre:
      case Kind::edge:
      case Kind::change:
        return infer_past(id);
      case Kind::add:
        if (type(operands[0]) == Type::string && type(operands[1]) == Type::string) {
          return Type::string;
        }
        [[fallthrough]];
      case Kind::negate:
      case Kind::subtract:
      case Kind::multiply:
        return require_numbers(operands);
      case Kind::divide:
      case Kind::power:
        require_numbers(operands);
        return Type::real;
      case Kind::equal:
      case Kind::not_equal:
        if (require_alike(operands) == Type::real) {
          tree_.fail(id,
                     fmt::format("'{}' tests Real numbers for equality, which Modelica forbids; "
                                 "use <= or >=, or abs(a - b) < tolerance",
                                 tree_.excerpt(id)));
        }
        return Type::boolean;
      case Kind::less:
      case Kind::less_equal:
      case Kind::greater:
      case Kind::greater_equal:
        require_alike(operands);
        note_jump(id, true);
        return Type::boolean;
      case Kind::fires:
        facts_[id].variability = Variability::discrete;
        [[fallthrough]];
      case Kind::logical_not:
      case Kind::logical_and:
      case Kind::logical_or:
        for (const NodeId operand : operands) require_boolean(operand);
        return Type::boolean;
      case Kind::choose:
        require_boolean(operands[0]);
        return require_alike(operands.subspan(1));
      case Kind::builtin:
        return infer_builtin(id);
      case Kind::demand:
        return meet_demand(id);
      case Kind::list:
        tree_.fail(id, fmt::format("'{}' is an array, and arrays are not supported outside "
                                   "when-conditions; use scalars",
                                   tree_.excerpt(id)));
      default:
        tree_.fail(id, fmt::format("'{}' has no value here; remove it", tree_.excerpt(id)));
    }
  }

  Type infer_variable(NodeId id) {
    const Variable& variable = model_.variables[tree_[id].index];
    Variability& variability = facts_[id].variability;
    if (!model_.implicit && (variable.role == Role::algebraic || tree_[id].kind == Kind::der)) {
      // One that is made of parameters and discrete values needs no events of its own.
      variability = std::max(Variability::discrete, facts_[variable.definition].variability);
    } else if (variable.role == Role::constant) {
      variability = Variability::constant;
    } else if (variable.role == Role::parameter) {
      variability = Variability::parameter;
    } else {
      variability =
          variable.role == Role::discrete ? Variability::discrete : Variability::continuous;
    }
    return variable.type;
  }

  Type infer_past(NodeId id) {
    const Node& node = tree_[id];
    const Variable& variable = model_.variables[node.index];
    Facts& facts = facts_[id];
    if (variable.role == Role::constant || variable.role == Role::parameter) {
      tree_.fail(id, fmt::format("'{0}' never changes, so {1} has no use; write {0} alone",
                                 variable.name, tree_.excerpt(id)));
    }
    if (variable.role != Role::discrete && !facts.context.when_body) {
      tree_.fail(id, fmt::format("'{}' is continuous, so {} is allowed only inside 'when'; move it "
                                 "there, or use a discrete variable",
                                 variable.name, tree_.excerpt(id)));
    }
    if (node.kind == Kind::edge && variable.type != Type::boolean) {
      tree_.fail(id, fmt::format("edge() needs a Boolean, and '{0}' is {1}; write change({0})",
                                 variable.name, type_name(variable.type)));
    }
    facts.variability = Variability::discrete;
    facts.momentary = true;
    return node.kind == Kind::pre ? variable.type : Type::boolean;
  }

  Type infer_builtin(NodeId id) {
    const std::span<const NodeId> operands = tree_.operands(id);
    const auto builtin = static_cast<Builtin>(tree_[id].index);
    switch (builtin) {
      case Builtin::abs:
        return require_numbers(operands);
      case Builtin::min:
      case Builtin::max:
        return require_alike(operands);
      case Builtin::sign:
      case Builtin::rank:
      case Builtin::integer:
      case Builtin::floor:
      case Builtin::ceil:
        require_numbers(operands);
        note_jump(id, true);
        return builtin == Builtin::floor || builtin == Builtin::ceil ? Type::real : Type::integer;
      case Builtin::div:
      case Builtin::mod:
      case Builtin::rem:
        note_jump(id, builtin == Builtin::div);
        return require_numbers(operands);
      case Builtin::semi_linear:
        require_numbers(operands);
        if (facts_[operands[0]].variability == Variability::continuous) note_jump(id, false);
        return Type::real;
      case Builtin::sample:
      case Builtin::initial:
      case Builtin::terminal:
        require_numbers(operands);
        for (const NodeId operand : operands) {
          require_at_most(operand, Variability::parameter, "sample()");
        }
        facts_[id].variability = Variability::discrete;
        facts_[id].momentary = true;
        return Type::boolean;
      case Builtin::delay:
        require_numbers(operands);
        if (operands.size() == 2 && facts_[operands[1]].variability > Variability::parameter) {
          tree_.fail(id, fmt::format("the delay time '{}' varies, so delay() needs its largest "
                                     "value as a third argument",
                                     tree_.excerpt(operands[1])));
        }
        require_at_most(operands.back(), Variability::parameter, "the largest time of delay()");
        facts_[id].variability = Variability::continuous;
        return Type::real;
      case Builtin::smooth:
        require_number(operands[0]);
        require_at_most(operands[0], Variability::parameter, "the order of smooth()");
        return type(operands[1]);
      case Builtin::no_event:
        return type(operands[0]);
      case Builtin::string:
        return Type::string;
      case Builtin::reinit:
      case Builtin::assertion:
      case Builtin::terminate:
        tree_.fail(id, fmt::format("{}() has no value; write it as an equation by itself",
                                   info(builtin).name));
      default:
        require_numbers(operands);
        return Type::real;
    }
  }

  Type meet_demand(NodeId id) {
    const Demand& demand = model_.demands[tree_[id].index];
    const NodeId operand = tree_.operands(id)[0];
    Variability& variability = facts_[id].variability;
    if (demand.context.when_body) variability = std::min(variability, Variability::discrete);
    switch (demand.use) {
      case Use::value:
        return meet_value(id, model_.variables[demand.variable]);
      case Use::side:
        require_number(operand);
        break;
      case Use::attribute:
        require_number(operand);
        require_at_most(
            id, Variability::parameter,
            fmt::format("an attribute of '{}'", model_.variables[demand.variable].name));
        break;
      case Use::condition:
        require_boolean(operand);
        break;
      case Use::when_condition:
      case Use::around_terminate:
        require_boolean(operand);
        if (variability == Variability::continuous) {
          tree_.fail(id, fmt::format("the condition '{}' makes no events, so the moment when it "
                                     "becomes true cannot be found; remove noEvent()",
                                     tree_.excerpt(id)));
        }
        break;
      case Use::around_when:
        if (variability > Variability::parameter) {
          tree_.fail(id,
                     "this 'if' holds a 'when', so its conditions may use only parameters; "
                     "move the 'if' into the 'when'");
        }
        break;
      case Use::message:
        if (type(operand) != Type::string) {
          tree_.fail(id, fmt::format("'{}' is not a message; write a text in double quotes",
                                     tree_.excerpt(id)));
        }
        break;
      case Use::experiment_time:
        require_number(operand);
        require_at_most(id, Variability::constant, "a time of the experiment");
        break;
      case Use::output:
      case Use::integrand:
        if (type(operand) != Type::boolean) require_number(operand);
        break;
    }
    return type(operand);
  }

  Type meet_value(NodeId id, const Variable& variable) const {
    const Type given = type(tree_.operands(id)[0]);
    if (given != variable.type && !(variable.type == Type::real && given == Type::integer)) {
      const char* const remedy = given == Type::string ? "remove the quotes"
                                 : variable.type == Type::boolean
                                     ? "use true, false or a comparison"
                                 : given == Type::boolean ? "write (if ... then 1 else 0)"
                                                          : "round it with integer(), or use Real";
      tree_.fail(
          id, fmt::format("'{}' is {}, but its value '{}' is {}; {}", variable.name,
                          type_name(variable.type), tree_.excerpt(id), type_name(given), remedy));
    }
    if (variable.role == Role::constant || variable.role == Role::parameter) {
      const Variability most =
          variable.role == Role::constant ? Variability::constant : Variability::parameter;
      if (facts_[id].variability > most) {
        require_at_most(id, most, fmt::format("the value of '{}'", variable.name));
      }
    }
    return variable.type;
  }

  FlatModel& model_;
  const Tree& tree_;
  std::vector<Facts>& facts_;
};

}  // namespace

void check_types(FlatModel& model) {
  Checker(model).check();
  for (const Variable& variable : model.variables) {
    if (variable.role == Role::discrete &&
        model.facts[variable.definition].variability == Variability::continuous) {
      model.tree.fail(variable.definition,
                      fmt::format("'{}' is discrete, but its equation can change between events; "
                                  "set it inside 'when', remove noEvent(), or make it a plain Real",
                                  variable.name));
    }
  }
}

}  // namespace saltus::modelica
