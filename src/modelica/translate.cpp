#include "modelica/translate.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>
#include <utility>

#include "modelica/column.hpp"

namespace saltus::modelica {
namespace {

using expr::Expr;
using expr::Op;

class Translator {
 public:
  Translator(const FlatModel& model, std::span<const Symbols> symbols, expr::Graph& graph,
             Switches& switches)
      : model_(model),
        tree_(model.tree),
        symbols_(symbols),
        graph_(graph),
        switches_(switches),
        values_(tree_.size()) {}

  std::vector<Expr> run() {
    for (const NodeId id : model_.order) {
      if (model_.facts[id].type == Type::string) continue;
      values_[id] = translate(id);
      if (model_.facts[id].lags) values_[id] = switches_.frozen(values_[id]);
    }
    return std::move(values_);
  }

  // Nothing here may add a switch, so relations are taken as written and memories stay as they are.
  std::vector<Expr> blend(std::span<const Expr> actual, Expr lambda) {
    lambda_ = lambda;
    values_.assign(actual.begin(), actual.end());
    const auto differs = [&](NodeId id) { return id != no_node && values_[id] != actual[id]; };
    for (const NodeId id : model_.order) {
      const Node& node = tree_[id];
      const bool remembers = model_.facts[id].lags || node.kind == Kind::fires ||
                             model_.is_call(id, Builtin::delay) ||
                             model_.is_call(id, Builtin::sample);
      const bool is_reached =
          model_.is_call(id, Builtin::homotopy) ||
          std::ranges::any_of(tree_.operands(id), differs) ||
          (node.kind == Kind::variable && differs(model_.variables[node.index].definition));
      if (is_reached && !remembers && model_.facts[id].type != Type::string)
        values_[id] = translate(id);
    }
    return std::move(values_);
  }

 private:
  using Operands = std::array<Expr, 3>;

  bool makes_events(NodeId id) const { return model_.facts[id].makes_events && !lambda_; }

  Expr negate(Expr x) { return graph_.apply(Op::neg, x); }
  Expr invert(Expr truth) { return graph_.apply(Op::logical_not, truth); }
  Origin origin(NodeId id) const { return {tree_.excerpt(id), tree_.locate(tree_[id].place)}; }

  // These take the node that they serve, which says whether they make events.
  Expr exceeds(NodeId id, Expr left, Expr right, bool strict) {
    if (makes_events(id)) return switches_.relation(left, right, strict, origin(id));
    return graph_.apply(strict ? Op::less : Op::less_equal, right, left);
  }
  Expr floor(NodeId id, Expr x) {
    if (makes_events(id)) return switches_.floor(x, origin(id));
    return graph_.apply(Op::floor, x);
  }
  Expr ceil(NodeId id, Expr x) {
    if (!makes_events(id)) return graph_.apply(Op::ceil, x);
    return graph_.sub(Expr{}, floor(id, negate(x)));
  }
  // Each half stays at 0 on the other side, so one of them moves at a time.
  Expr truncate(NodeId id, Expr x) {
    const Expr down = graph_.apply(Op::max, floor(id, x), Expr{});
    return graph_.add(down, graph_.apply(Op::min, ceil(id, x), Expr{}));
  }

  Expr variable(VariableId id) {
    const Variable& named = model_.variables[id];
    if (is_inlined(named)) return values_[named.definition];
    // A parameter is set by a number, and all but 0 count as true.
    const bool any_number =
        named.role == Variable::Role::parameter && !named.solved && named.type == Type::boolean;
    return any_number ? invert(invert(symbols_[id].now)) : symbols_[id].now;
  }

  Expr translate(NodeId id) {
    const Node& node = tree_[id];
    const std::span<const NodeId> operands = tree_.operands(id);
    Operands x;
    for (std::size_t i = 0; i < operands.size() && i < x.size(); ++i) x[i] = values_[operands[i]];
    switch (node.kind) {
      case Kind::real:
      case Kind::integer:
      case Kind::boolean:
        return graph_.constant(node.number);
      case Kind::time:
        return switches_.time();
      case Kind::variable:
        return variable(node.index);
      case Kind::der:
        if (model_.implicit) return symbols_[node.index].der;
        return values_[model_.variables[node.index].definition];
      case Kind::pre:
        return symbols_[node.index].pre;
      case Kind::edge:
        return graph_.apply(Op::logical_and, variable(node.index),
                            invert(symbols_[node.index].pre));
      case Kind::change:
        return invert(graph_.apply(Op::equal, variable(node.index), symbols_[node.index].pre));
      case Kind::negate:
        return negate(x[0]);
      case Kind::add:
        return graph_.add(x[0], x[1]);
      case Kind::subtract:
        return graph_.sub(x[0], x[1]);
      case Kind::multiply:
        return graph_.mul(x[0], x[1]);
      case Kind::divide:
        // As for a product, so that a part that is switched off drops out of the pattern.
        if (model_.implicit && x[0] == Expr{} && graph_[x[1]].op != Op::constant) return x[0];
        return graph_.div(x[0], x[1]);
      case Kind::power:
        return graph_.apply(Op::pow, x[0], x[1]);
      case Kind::less:
      case Kind::less_equal:
        return exceeds(id, x[1], x[0], node.kind == Kind::less);
      case Kind::greater:
      case Kind::greater_equal:
        return exceeds(id, x[0], x[1], node.kind == Kind::greater);
      case Kind::equal:
        return graph_.apply(Op::equal, x[0], x[1]);
      case Kind::not_equal:
        return invert(graph_.apply(Op::equal, x[0], x[1]));
      case Kind::logical_not:
        return invert(x[0]);
      case Kind::logical_and:
        return graph_.apply(Op::logical_and, x[0], x[1]);
      case Kind::logical_or:
        return graph_.apply(Op::logical_or, x[0], x[1]);
      case Kind::choose:
        return graph_.select(x[0], x[1], x[2]);
      case Kind::demand:
        return x[0];
      case Kind::fires:
        return fires(operands);
      case Kind::builtin:
        return call(id, x);
      default:
        throw std::logic_error("an unchecked Modelica expression reached translation");
    }
  }

  // During the start only initial() fires, while the other conditions note their first values.
  Expr fires(std::span<const NodeId> conditions) {
    Expr at_start;
    Expr later;
    for (const NodeId condition : conditions) {
      const bool is_initial = model_.is_call(tree_.operands(condition)[0], Builtin::initial);
      Expr& any = is_initial ? at_start : later;
      any = graph_.apply(Op::logical_or, any, switches_.rises(values_[condition]));
    }
    return graph_.select(switches_.initial(), at_start, later);
  }

  Expr call(NodeId id, const Operands& x) {
    const auto builtin = static_cast<Builtin>(tree_[id].index);
    if (const auto op = info(builtin).op) return graph_.apply(*op, x[0], x[1]);
    switch (builtin) {
      case Builtin::asinh:
        return asinh(x[0]);
      case Builtin::acosh:
        return acosh(x[0]);
      case Builtin::sign:
        return sign(id, x[0]);
      case Builtin::floor:
      case Builtin::integer:
        return floor(id, x[0]);
      case Builtin::ceil:
        return ceil(id, x[0]);
      case Builtin::div:
        return truncate(id, graph_.div(x[0], x[1]));
      case Builtin::mod:
        return graph_.sub(x[0], graph_.mul(floor(id, graph_.div(x[0], x[1])), x[1]));
      case Builtin::rem:
        return graph_.sub(x[0], graph_.mul(truncate(id, graph_.div(x[0], x[1])), x[1]));
      case Builtin::semi_linear:
        return graph_.mul(x[0], graph_.select(exceeds(id, x[0], Expr{}, false), x[1], x[2]));
      case Builtin::rank:
        if (makes_events(id)) return switches_.rank(column(id), x[1], origin(id));
        return column(id).rank(graph_, x[1]);
      case Builtin::cell:
        return column(id).cell(graph_, x[1]);
      case Builtin::initial:
        return switches_.initial();
      case Builtin::terminal:
        return switches_.terminal(origin(id));
      case Builtin::delay: {
        const std::span<const NodeId> operands = tree_.operands(id);
        const bool varies = model_.facts[operands[1]].variability > Variability::parameter;
        const Expr most = values_[operands.back()];
        return switches_.delay({x[0], x[1], most, varies ? most : x[1], origin(id)});
      }
      case Builtin::sample:
        return switches_.sample(x[0], x[1], origin(id));
      case Builtin::smooth:
        return x[1];
      case Builtin::homotopy:
        if (!lambda_) return x[0];
        return graph_.add(
            graph_.apply(Op::strong_mul, *lambda_, x[0]),
            graph_.apply(Op::strong_mul, graph_.sub(graph_.constant(1), *lambda_), x[1]));
      case Builtin::no_event:
        return x[0];
      default:
        throw std::logic_error("an unchecked Modelica call reached translation");
    }
  }

  const Column& column(NodeId id) const {
    const double number = tree_[tree_.operands(id)[0]].number;
    if (number >= static_cast<double>(tree_.columns.size()))
      tree_.fail(id, "there is no such table");
    return *tree_.columns[static_cast<std::size_t>(number)];
  }

  Expr sign(NodeId id, Expr x) {
    if (!makes_events(id)) return graph_.apply(Op::sign, x);
    const Expr positive = exceeds(id, x, Expr{}, true);
    return graph_.sub(positive, exceeds(id, Expr{}, x, true));
  }

  // Taken on the positive side, where the sum does not cancel.
  Expr asinh(Expr x) {
    const Expr root = graph_.apply(Op::hypot, x, graph_.constant(1));
    const Expr right = graph_.apply(Op::log, graph_.add(root, x));
    const Expr left = negate(graph_.apply(Op::log, graph_.sub(root, x)));
    return graph_.select(graph_.apply(Op::less, x, Expr{}), left, right);
  }

  Expr acosh(Expr x) {
    const Expr one = graph_.constant(1);
    const Expr below = graph_.apply(Op::sqrt, graph_.sub(x, one));
    const Expr above = graph_.apply(Op::sqrt, graph_.add(x, one));
    return graph_.apply(Op::log, graph_.add(x, graph_.mul(below, above)));
  }

  const FlatModel& model_;
  const Tree& tree_;
  std::span<const Symbols> symbols_;
  expr::Graph& graph_;
  Switches& switches_;
  std::optional<Expr> lambda_;
  std::vector<Expr> values_;
};

}  // namespace

bool is_inlined(const Variable& variable) {
  if (variable.definition == no_node) return false;
  return variable.role == Variable::Role::constant || variable.role == Variable::Role::algebraic ||
         (variable.role == Variable::Role::parameter && variable.final);
}

std::vector<Expr> translate(const FlatModel& model, std::span<const Symbols> symbols,
                            expr::Graph& draft, Switches& switches) {
  return Translator(model, symbols, draft, switches).run();
}

std::vector<Expr> blend_homotopies(const FlatModel& model, std::span<const Symbols> symbols,
                                   expr::Graph& draft, Switches& switches,
                                   std::span<const Expr> actual, Expr lambda) {
  return Translator(model, symbols, draft, switches).blend(actual, lambda);
}

}  // namespace saltus::modelica
