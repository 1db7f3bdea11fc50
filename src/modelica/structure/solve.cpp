#include "modelica/structure/solve.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "modelica/structure/tearing.hpp"

namespace saltus::modelica::structure {
namespace {

using expr::Expr;
using expr::Op;

// The iteration is dense, so its memory grows with the square of this, and its time with the cube.
constexpr std::size_t most_tears = 500;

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
    Expr bulk;
    std::vector<Expr> open = {slope};
    for (int count = 0; !open.empty(); ++count) {
      constexpr int most_terms = 32;
      const Expr e = open.back();
      const expr::Node node = graph_[e];
      open.pop_back();
      if ((node.op == Op::add || node.op == Op::sub || node.op == Op::neg) && count < most_terms) {
        open.insert(open.end(), {node.a, node.b});
      } else {
        bulk = graph_.add(bulk, graph_.apply(Op::abs, e));
      }
    }
    return graph_.mul(graph_.constant(4 * std::numeric_limits<double>::epsilon()), bulk);
  }

  std::string singular() const {
    if (equations_.size() == 1) {
      return fmt::format("{} cannot give {}, whose coefficient is 0", dae_.text(equations_[0]),
                         dae_.name(unknowns_[0]));
    }
    return fmt::format("the loop of {} is singular, with the equations {}", dae_.names(unknowns_),
                       dae_.texts(equations_));
  }

  // A slope that is NaN is another equation's fault, and passes.
  void divide(Index unknown, const Line& line, Expr noise) {
    assign(unknown, root_of(graph_, line));
    const Expr size = graph_.apply(Op::abs, line.slope);
    const Expr holds =
        solved_(graph_.apply(Op::logical_not, graph_.apply(Op::less_equal, size, noise)));
    if (holds == Expr{}) dae_.model.tree.fail(place(), singular() + "; " + singular_remedy);
    if (graph_[holds].op == Op::constant) return;
    solution_.risks.push_back(
        {{singular(), singular_remedy, dae_.model.tree.locate(place()), holds},
         solution_.values[unknown]});
  }

  void require_iterable(const Torn& torn) const {
    if (torn.tears.size() > most_tears) {
      dae_.model.tree.fail(
          place(),
          fmt::format("the loop of {} needs iteration on {} unknowns, and the limit is {}; "
                      "break it with a state, such as a small capacity",
                      dae_.names(unknowns_), torn.tears.size(), most_tears));
    }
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
    require_iterable(torn);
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

    ode::System::Loop loop{singular(), singular_remedy, dae_.model.tree.locate(place()),
                           solved_(roots.found)};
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
