// Each number that the continuous equations use gets an image, and each condition a weight from 0
// to 1. The original nodes stay for all else: discrete variables, when-equations and assertions.
#include "modelica/smoothing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "modelica/analysis.hpp"
#include "modelica/lower.hpp"
#include "modelica/survey.hpp"

namespace saltus::modelica {
namespace {

bool is_relation(Kind kind) { return kind >= Kind::less && kind <= Kind::greater_equal; }

class Smoother {
 public:
  Smoother(FlatModel& model, double width)
      : model_(model), tree_(model.tree), width_(width), images_(tree_.size()) {}

  Smoothed run(const Pilot& pilot) {
    std::vector<NodeId*> roots;
    for (Variable& variable : model_.variables) {
      if (variable.is_continuous() && variable.definition != no_node) {
        roots.push_back(&variable.definition);
      }
    }
    for (std::size_t i = 0; i < model_.equations.size() && model_.implicit; ++i) {
      roots.insert(roots.end(), {&model_.equations[i].left, &model_.equations[i].right});
    }
    for (const NodeId* root : roots) visit(*root);
    for (const FlatModel::Extra& extra : model_.extras) {
      if (extra.integrate) visit(extra.value);
    }
    survey_.emplace(model_, find_surveyed(), pilot);
    for (const NodeId id : sequence_) transform(id);
    for (NodeId* root : roots) *root = image(*root);

    if (!sort_nodes(model_)) throw std::logic_error("smoothing has made an algebraic loop");
    check_types(model_);
    check_event_loops(model_);
    result_.system = lower(model_);
    return std::move(result_);
  }

 private:
  struct Image {
    NodeId node = no_node;  // For a condition, its weight, if that is smooth.
    bool seen = false;
    bool in_branch = false;
    bool is_wild = false;  // Has a pole or no value somewhere in the pilot's runs.
  };

  bool is_condition(NodeId id) const { return model_.facts[id].type == Type::boolean; }
  bool moves(NodeId id) const { return model_.facts[id].variability == Variability::continuous; }
  bool is(NodeId id, Builtin builtin) const { return model_.is_call(id, builtin); }
  bool is_root(NodeId id) const { return is(id, Builtin::sqrt) || tree_[id].kind == Kind::power; }
  bool is_kink(NodeId id) const {
    return is(id, Builtin::abs) || is(id, Builtin::min) || is(id, Builtin::max);
  }

  // The nodes through which smoothing reaches this one. A Boolean without a memory is followed.
  std::vector<NodeId> parts(NodeId id) const {
    const Node& node = tree_[id];
    if (node.kind == Kind::variable) {
      const Variable& named = model_.variables[node.index];
      const bool names_condition = named.role == Variable::Role::discrete && is_condition(id) &&
                                   !named.set_in_when && !model_.facts[named.definition].momentary;
      return names_condition ? std::vector{named.definition} : std::vector<NodeId>{};
    }
    const std::span<const NodeId> operands = tree_.operands(id);
    const bool passes =
        node.kind == Kind::builtin
            ? static_cast<Builtin>(node.index) <= Builtin::sign || is(id, Builtin::no_event) ||
                  is(id, Builtin::smooth) || is(id, Builtin::homotopy)
            : node.kind != Kind::equal && node.kind != Kind::not_equal && node.kind != Kind::fires;
    const bool compares = is_relation(node.kind) || is_kink(id);
    if (!passes || (compares && is_condition(operands[0]))) return {};
    return {operands.begin(), operands.end()};
  }

  void visit(NodeId root) {
    std::vector<std::pair<NodeId, bool>> open = {{root, false}};
    while (!open.empty()) {
      const auto [id, is_complete] = open.back();
      open.pop_back();
      if (is_complete) sequence_.push_back(id);
      if (std::exchange(images_[id].seen, true)) continue;
      // It may get users outside its noEvent().
      if (model_.facts[id].context.literal) tree_[id].quiet = true;
      open.emplace_back(id, true);
      for (const NodeId part : parts(id)) open.emplace_back(part, false);
    }
  }

  std::vector<NodeId> find_surveyed() {
    std::vector<NodeId> nodes;
    for (auto at = sequence_.rbegin(); at != sequence_.rend(); ++at) {
      const NodeId id = *at;
      const Kind kind = tree_[id].kind;
      const std::vector<NodeId> x = parts(id);
      const bool in_branch = images_[id].in_branch;
      for (const NodeId part : x) images_[part].in_branch |= in_branch || kind == Kind::choose;
      const bool is_partial = kind == Kind::divide || is_root(id) || kind == Kind::builtin;
      if (is_relation(kind) || kind == Kind::choose || is_kink(id) || is(id, Builtin::sign) ||
          (in_branch && is_partial)) {
        nodes.push_back(id);
        nodes.insert(nodes.end(), x.begin(), x.end());
      }
    }
    return nodes;
  }

  NodeId image(NodeId id) const { return images_[id].node != no_node ? images_[id].node : id; }
  NodeId weight(NodeId id) {
    return images_[id].node != no_node ? images_[id].node : choose(id, number(1), number(0));
  }

  NodeId make(Kind kind, std::initializer_list<NodeId> operands, std::uint32_t index = 0) {
    const Node origin = tree_[origin_];
    return tree_.add(
        {.kind = kind, .place = origin.place, .index = index, .text = origin.text, .quiet = true},
        operands);
  }
  NodeId number(double value) {
    const NodeId id = make(Kind::real, {});
    tree_[id].number = value;
    return id;
  }
  NodeId call(Builtin builtin, NodeId x) {
    return make(Kind::builtin, {x}, static_cast<std::uint32_t>(builtin));
  }
  NodeId plus(NodeId a, NodeId b) { return make(Kind::add, {a, b}); }
  NodeId minus(NodeId a, NodeId b) { return make(Kind::subtract, {a, b}); }
  NodeId times(NodeId a, NodeId b) { return make(Kind::multiply, {a, b}); }
  NodeId choose(NodeId test, NodeId a, NodeId b) { return make(Kind::choose, {test, a, b}); }
  NodeId is_negative(NodeId x) { return make(Kind::less, {x, number(0)}); }
  NodeId radius(NodeId x, double delta) {
    return call(Builtin::sqrt, plus(times(x, x), number(delta * delta)));
  }
  NodeId blend(NodeId share, NodeId a, NodeId b) {
    return plus(times(share, a), times(minus(number(1), share), b));
  }

  // tanh(z), spelt with a relation, since steps end there and so cannot pass over a narrow window.
  NodeId sigmoid(NodeId z) {
    const NodeId value = call(Builtin::tanh, z);
    return choose(is_negative(z), value, times(times(value, number(2)), number(0.5)));
  }

  // (a + b +- sqrt((a - b)^2 + delta^2)) / 2, in a form that does not cancel.
  NodeId extreme(NodeId a, NodeId b, double delta, bool is_max) {
    const NodeId gap = minus(a, b), below = is_negative(gap);
    const NodeId sum = plus(radius(gap, delta), choose(below, minus(b, a), gap));
    const NodeId margin = make(Kind::divide, {number(delta * delta / 2), sum});
    return is_max ? plus(choose(below, b, a), margin) : minus(choose(below, a, b), margin);
  }

  // The width for the guard a - b, or 0 if it stands still. A power of 2, so that a small change of
  // the parameters leaves the smoothed model as it is.
  double delta(NodeId a, NodeId b, double scale_at_zero = 0) const {
    const Survey::Range range = survey_->range(a, b);
    const double length = range.length();
    if (range.size() == 0) return width_ * scale_at_zero;
    if (!std::isfinite(length) ||
        length <= 1e-12 * std::max(range.size(), survey_->range(a).size())) {
      return 0;
    }
    return width_ * std::exp2(std::round(std::log2(length)));
  }

  NodeId keep_exact(NodeId id, std::string_view reason) {
    result_.exact.push_back(
        fmt::format("'{}' (line {}), {}", tree_.excerpt(id), tree_[id].place.line, reason));
    return no_node;
  }

  void transform(NodeId id) {
    origin_ = id;
    const std::vector<NodeId> x = parts(id);
    if (x.empty()) return;
    const NodeId result = is_condition(id) ? weigh(id, x) : smoothen(id, x);
    images_[id].node = result;
  }

  NodeId weigh(NodeId id, const std::vector<NodeId>& x) {
    const Kind kind = tree_[id].kind;
    if (is_relation(kind)) return weigh_relation(id, x[0], x[1]);
    if (std::ranges::all_of(x, [&](NodeId part) { return image(part) == part; })) return no_node;
    if (kind == Kind::logical_not) return minus(number(1), weight(x[0]));
    if (kind == Kind::logical_and) return times(weight(x[0]), weight(x[1]));
    if (kind == Kind::logical_or) return blend(weight(x[0]), number(1), weight(x[1]));
    if (kind == Kind::choose) return blend(weight(x[0]), weight(x[1]), weight(x[2]));
    return images_[x.back()].node;
  }

  NodeId weigh_relation(NodeId id, NodeId a, NodeId b) {
    if (!moves(a) && !moves(b)) return no_node;
    if (survey_->is_in_loop(a, b)) return keep_exact(id, "which stands in an algebraic loop");
    const double width = delta(a, b, 1);
    if (width == 0) return keep_exact(id, "whose sides do not move");
    ++result_.count;
    const double slope = (tree_[id].kind >= Kind::greater ? 1 : -1) / width;
    // Sides that rest on the threshold would keep the weight 1/2, however narrow the transition.
    const double shift = survey_->lean(id, a, b) * (1 + std::log1p(1 / width_) / 2);
    const NodeId z = plus(times(minus(image(a), image(b)), number(slope)), number(shift));
    return times(plus(sigmoid(z), number(1)), number(0.5));
  }

  NodeId smoothen(NodeId id, std::vector<NodeId> x) {
    if (tree_[id].kind == Kind::choose) return smoothen_choice(id, x[0], x[1], x[2]);
    images_[id].is_wild =
        std::ranges::any_of(x, [&](NodeId part) { return images_[part].is_wild; }) ||
        has_pole(id, x);
    const bool any_moves = std::ranges::any_of(x, [&](NodeId part) { return moves(part); });
    if (any_moves && (is_kink(id) || is(id, Builtin::sign))) {
      const double width = delta(x[0], x.size() > 1 ? x[1] : no_node, is_kink(id) ? 0 : 1);
      if (width > 0) {
        ++result_.count;
        if (is(id, Builtin::abs)) return radius(image(x[0]), width);
        if (is(id, Builtin::sign)) return sigmoid(times(image(x[0]), number(1 / width)));
        return extreme(image(x[0]), image(x[1]), width, is(id, Builtin::max));
      }
      keep_exact(id, "whose arguments do not move");
    }
    const double rounding = needs_positive_base(id, x) ? delta(x[0], no_node) : 0;
    for (NodeId& part : x) part = image(part);
    if (rounding > 0) x[0] = extreme(x[0], number(0), rounding, true);
    if (is(id, Builtin::no_event)) return x[0];
    if (std::ranges::equal(x, tree_.operands(id))) return no_node;
    // The analysis starts from every demand, so an old one would keep its events.
    if (tree_[id].kind == Kind::demand) {
      tree_.operands(id)[0] = x[0];
      return no_node;
    }
    return tree_.add(tree_[id], x);
  }

  // Both branches are evaluated on both sides now, where a root may have a negative argument.
  bool needs_positive_base(NodeId id, const std::vector<NodeId>& x) const {
    if (!images_[id].in_branch || !is_root(id) || !moves(x[0])) return false;
    const Survey::Range power = x.size() > 1 ? survey_->range(x[1]) : Survey::Range{0.5, 0.5};
    const Survey::Range base = survey_->range(x[0]);
    return power.low != std::floor(power.low) && base.low <= base.length() / 2;
  }

  bool has_pole(NodeId id, const std::vector<NodeId>& x) const {
    if (!images_[id].in_branch) return false;
    const auto range = [&](std::size_t i) { return survey_->range(x[i]); };
    if (tree_[id].kind == Kind::divide) return range(1).holds_zero();
    if (is_root(id) && !moves(x[0])) return range(0).low < 0 && is(id, Builtin::sqrt);
    if (tree_[id].kind == Kind::power) return range(1).low < 0 && range(0).holds_zero();
    if (is(id, Builtin::log) || is(id, Builtin::log10)) return range(0).low <= 0;
    if (is(id, Builtin::asin) || is(id, Builtin::acos)) return range(0).size() >= 1;
    if (is(id, Builtin::acosh)) return range(0).low <= 1;
    return is(id, Builtin::tan) && range(0).size() >= std::acos(0);
  }

  NodeId smoothen_choice(NodeId id, NodeId test, NodeId a, NodeId b) {
    // A branch that explodes on the other side, as an exponential does, outgrows its weight's
    // decay.
    const auto is_tame = [&](NodeId branch) {
      const Survey::Range own = survey_->range(branch), taken = survey_->range(id);
      return !images_[branch].is_wild && std::isfinite(own.size()) && own.low <= own.high &&
             (taken.size() == 0 || own.length() <= 1e3 * taken.size());
    };
    if (const NodeId share = images_[test].node; share != no_node) {
      if (is_tame(a) && is_tame(b)) return blend(share, image(a), image(b));
      keep_exact(test, "as a branch has no value, or explodes, on the other side");
    }
    return image(a) == a && image(b) == b ? no_node : choose(test, image(a), image(b));
  }

  FlatModel& model_;
  Tree& tree_;
  double width_;
  std::vector<Image> images_;     // By original node.
  std::vector<NodeId> sequence_;  // Each follows its parts.
  std::optional<Survey> survey_;
  NodeId origin_ = no_node;  // New nodes have its place and text.
  Smoothed result_;
};

}  // namespace

Smoothed smooth(FlatModel model, double width, const Pilot& pilot) {
  return Smoother(model, width).run(pilot);
}

}  // namespace saltus::modelica
