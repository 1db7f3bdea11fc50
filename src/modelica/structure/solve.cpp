#include "modelica/structure/solve.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "expr/derivatives.hpp"
#include "modelica/structure/tearing.hpp"

namespace saltus::modelica::structure {
namespace {

using expr::Expr;
using expr::Op;

constexpr const char* singular_remedy =
    "look for a parameter that is 0, for ideal parts that leave something undetermined, or for "
    "equations that repeat each other";

class Solver {
 public:
  Solver(const Dae& dae, expr::Search search, const std::function<Expr(Index)>& guess)
      : dae_(dae), graph_(dae.graph), search_(search), guess_(guess), solved_(graph_) {
    solution_.values.resize(dae.unknowns.size());
  }

  Solution run(const std::string& what) {
    rows_ = dae_.rows();
    const Lists edges = solvable(rows_);
    Matching matching(edges, dae_.unknowns.size());
    matching.extend_all();
    require_perfect(dae_, edges, matching, {}, what);
    Lists needs(rows_.size());
    for (Index i = 0; i < rows_.size(); ++i) {
      for (const Term& term : rows_[i]) needs[i].push_back(matching.of_target[term.unknown]);
    }
    for (std::vector<Index>& block : strong_components(needs)) {
      equations_ = std::move(block);
      unknowns_.clear();
      for (const Index i : equations_) unknowns_.push_back(matching.of_source[i]);
      std::ranges::sort(unknowns_);
      solve_block();
    }
    return std::move(solution_);
  }

 private:
  Expr symbol(Index unknown) const { return dae_.unknowns[unknown].symbol; }
  Place place() const { return dae_.equations[equations_[0]].place; }

  void assign(Index unknown, Expr value) {
    solved_.set(symbol(unknown), solution_.values[unknown] = solved_(value));
  }

  void solve_block() {
    if (equations_.size() == 1) {
      const Expr residual = dae_.equations[equations_[0]].residual;
      if (const auto line = as_line(graph_, residual, symbol(unknowns_[0]))) {
        return divide(unknowns_[0], *line, {});
      }
    }
    const Torn torn = tear(dae_, rows_, equations_, unknowns_);
    Rewriter composed(graph_);
    for (const Torn::Step& step : torn.steps) {
      if (!step.is_tear) composed.set(symbol(step.unknown), composed(step.value));
    }
    std::vector<Expr> residuals;
    residuals.reserve(torn.residuals.size());
    for (const Index i : torn.residuals) residuals.push_back(composed(dae_.equations[i].residual));

    const std::size_t risks = solution_.risks.size();
    if (torn.is_linear && torn.tears.size() == 1) {
      const Expr tear = symbol(torn.tears[0]);
      const Line line = as_line(graph_, residuals[0], tear).value();
      divide(torn.tears[0], line, noise_of(line.slope));
    } else {
      iterate(torn, residuals);
    }
    // A loop that cannot fail is still listed.
    if (solution_.risks.size() == risks) {
      solution_.risks.push_back({{{}, {}, dae_.model.tree.locate(place()), graph_.constant(1)}});
    }
    describe(torn, solution_.risks.back().loop);
    for (const Torn::Step& step : torn.steps) {
      if (!step.is_tear) assign(step.unknown, step.value);
    }
    if (torn.can_amplify) require_accuracy(torn);
  }

  // Each step holds to rounding, so an error that they have multiplied shows in what is left.
  void require_accuracy(const Torn& torn) {
    constexpr double allowed = 1e-6;
    const auto size = [&](Index unknown) {
      const Expr nominal = graph_.constant(dae_.unknowns[unknown].nominal);
      return graph_.div(graph_.apply(Op::abs, symbol(unknown)), nominal);
    };
    Expr largest = graph_.constant(1), fails;
    for (const Index tear : torn.tears) largest = graph_.apply(Op::max, largest, size(tear));
    for (const Index i : torn.residuals) {
      Expr room;
      for (const auto& [unknown, slope] : rows_[i]) {
        const Expr weight = graph_.mul(graph_.constant(allowed * dae_.unknowns[unknown].nominal),
                                       graph_.apply(Op::abs, slope));
        room = graph_.add(room, graph_.mul(weight, graph_.add(size(unknown), largest)));
      }
      const Expr miss = graph_.apply(Op::abs, dae_.equations[i].residual);
      fails = graph_.apply(Op::logical_or, fails, graph_.apply(Op::less, room, miss));
    }
    solution_.risks.push_back(
        {{fmt::format("the loop of {} loses its digits to rounding, with the equations {}",
                      dae_.names(unknowns_), dae_.texts(equations_)),
          "its coefficients span too many orders of magnitude; make the extreme ones milder, or "
          "give its unknowns nominal values",
          dae_.model.tree.locate(place()), solved_(graph_.apply(Op::logical_not, fails))},
         solution_.values[torn.tears[0]]});
  }

  void describe(const Torn& torn, ode::System::Loop& loop) const {
    for (const Index unknown : unknowns_) {
      const std::string name = dae_.name(unknown);
      loop.unknowns.push_back(name.starts_with('\'') ? name.substr(1, name.size() - 2) : name);
    }
    loop.iterated = torn.tears.size();
    loop.linear = torn.is_linear;
  }

  // The slope of a torn loop is a sum, which may cancel and leave only rounding.
  Expr noise_of(Expr slope) {
    return graph_.mul(graph_.constant(4 * std::numeric_limits<double>::epsilon()),
                      expr::bulk_of(graph_, slope));
  }

  std::string singular() const {
    if (equations_.size() == 1) {
      return fmt::format("{} cannot give {}, whose coefficient is 0", dae_.text(equations_[0]),
                         dae_.name(unknowns_[0]));
    }
    return fmt::format("the loop of {} is singular, with the equations {}", dae_.names(unknowns_),
                       dae_.texts(equations_));
  }

  bool is_switched(Expr slope) const {
    return graph_[graph_[slope].op == Op::neg ? graph_[slope].a : slope].op == Op::select;
  }

  bool has_switched_slopes() const {
    return std::ranges::any_of(equations_, [&](Index i) {
      return std::ranges::any_of(rows_[i], [&](const Term& term) {
        return is_switched(term.slope) && std::ranges::binary_search(unknowns_, term.unknown);
      });
    });
  }

  // A slope that is NaN is another equation's fault, and passes.
  void divide(Index unknown, const Line& line, Expr noise) {
    const Expr size = graph_.apply(Op::abs, line.slope);
    Expr fails = graph_.apply(Op::less_equal, size, noise), root = root_of(graph_, line);
    // A friction element that starts stuck and at rest leaves its force open.
    if (search_ == expr::Search::far && is_switched(line.slope)) {
      const Expr is_open =
          graph_.apply(Op::logical_and, fails, graph_.apply(Op::equal, line.rest, {}));
      root = graph_.select(is_open, {}, root);
      fails = graph_.select(is_open, {}, fails);
    }
    assign(unknown, root);
    const Expr holds = solved_(graph_.apply(Op::logical_not, fails));
    if (holds == Expr{}) dae_.model.tree.fail(place(), singular() + "; " + singular_remedy);
    if (graph_[holds].op == Op::constant) return;
    solution_.risks.push_back(
        {{singular(), singular_remedy, dae_.model.tree.locate(place()), holds},
         solution_.values[unknown]});
  }

  void require_real(const Torn& torn) const {
    for (const Index tear : torn.tears) {
      if (dae_.model.variables[dae_.unknowns[tear].variable].type == Type::real) continue;
      dae_.model.tree.fail(place(),
                           fmt::format("{} is not Real, so it cannot be found by iterating "
                                       "on {}; give it by itself on one side",
                                       dae_.name(tear), dae_.texts(equations_)));
    }
  }

  // A tear that merely shortens a chain seldom has a start value, but follows from those that do.
  void estimate(const Torn& torn, std::span<expr::Sought> sought) {
    Rewriter guessed(graph_);
    for (const expr::Sought& tear : sought) guessed.set(tear.symbol, tear.guess);
    for (const Torn::Step& step : torn.steps) {
      if (step.is_tear && guessed(symbol(step.unknown)) != Expr{}) continue;
      guessed.set(symbol(step.unknown), guessed(step.value));
    }
    for (expr::Sought& tear : sought) tear.guess = guessed(tear.symbol);
  }

  void iterate(const Torn& torn, std::span<const Expr> residuals) {
    require_real(torn);
    std::vector<expr::Sought> sought;
    sought.reserve(torn.tears.size());
    for (const Index tear : torn.tears) {
      sought.push_back(
          {symbol(tear), torn.is_linear ? Expr{} : guess_(tear), dae_.unknowns[tear].nominal});
    }
    if (!torn.is_linear && search_ == expr::Search::far) estimate(torn, sought);
    const expr::Roots roots = expr::find_roots(graph_, residuals, sought,
                                               torn.is_linear ? expr::Search::linear : search_);
    for (std::size_t k = 0; k < sought.size(); ++k) assign(torn.tears[k], roots.values[k]);

    // Switches may pass through a mode that leaves forces open, as when two brakes hold one shaft.
    const bool may_be_open = torn.is_linear && has_switched_slopes();
    const Expr holds = torn.is_linear && !may_be_open
                           ? graph_.apply(Op::logical_and, roots.found, roots.is_unique)
                           : roots.found;
    ode::System::Loop loop{singular(), singular_remedy, dae_.model.tree.locate(place()),
                           solved_(holds)};
    if (may_be_open) loop.is_open = solved_(graph_.apply(Op::logical_not, roots.is_unique));
    if (!torn.is_linear) {
      loop.failure = "no solution is found for " + dae_.names(unknowns_);
      loop.remedy = fmt::format("check that there is one, and give {} a start value near it",
                                dae_.names(torn.tears));
      for (std::size_t k = 0; k < sought.size(); ++k) {
        loop.residuals.push_back({dae_.text(torn.residuals[k]), solved_(roots.residuals[k])});
      }
    }
    solution_.risks.push_back({std::move(loop), solved_(roots.call)});
  }

  const Dae& dae_;
  expr::Graph& graph_;
  expr::Search search_;
  const std::function<Expr(Index)>& guess_;
  Rewriter solved_;
  std::vector<Row> rows_;
  std::vector<Index> equations_, unknowns_;  // Of the block at hand.
  Solution solution_;
};

}  // namespace

Solution solve(const Dae& dae, expr::Search search, const std::function<Expr(Index)>& guess,
               const std::string& what) {
  return Solver(dae, search, guess).run(what);
}

}  // namespace saltus::modelica::structure
