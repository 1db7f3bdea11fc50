#include "modelica/structure/selection.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "expr/derivatives.hpp"
#include "modelica/structure/tearing.hpp"

namespace saltus::modelica::structure {
namespace {

using expr::Expr;

// How often each member is differentiated further.
template <class Member>
std::vector<int> levels_of(const std::vector<Member>& members) {
  std::vector<int> levels(members.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    for (Index k = members[i].derivative; k != none; k = members[k].derivative) ++levels[i];
  }
  return levels;
}

// A number that stands for a coefficient, and is the same wherever that is.
double sample_of(const expr::Graph& graph, Expr slope) {
  const expr::Node& node = graph[slope];
  if (node.op == expr::Op::neg) return -sample_of(graph, node.a);
  return node.op == expr::Op::constant ? node.value : 2 + std::sin(static_cast<double>(slope.id));
}

bool has_full_rank(std::vector<std::vector<double>> rows) {
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const std::span rest = std::span(rows).subspan(k);
    std::swap(rest[0], *std::ranges::max_element(
                           rest, {}, [&](const auto& row) { return std::abs(row[k]); }));
    if (rest[0][k] == 0) return false;
    for (std::vector<double>& row : rest.subspan(1)) {
      const double factor = row[k] / rest[0][k];
      for (std::size_t j = k; j < row.size() && factor != 0; ++j) {
        const double term = factor * rest[0][j];
        row[j] = std::abs(row[j] - term) <= 1e-12 * std::abs(term) ? 0 : row[j] - term;
      }
    }
  }
  return true;
}

class Selector {
 public:
  Selector(const Dae& dae, std::span<const Expr> changing)
      : dae_(dae), rows_(dae.rows()), levels_(levels_of(dae.unknowns)), roles_(levels_.size()) {
    // The constraints are block triangular by level, so each level chooses for itself.
    const std::vector<int> of_equation = levels_of(dae.equations);
    for (Index i = 0; i < rows_.size(); ++i) {
      std::erase_if(rows_[i], [&](const Term& term) {
        return of_equation[i] == 0 || levels_[term.unknown] != of_equation[i] ||
               term.slope == Expr{};
      });
    }
    std::vector<Expr> symbols = dae.symbols();
    symbols.insert(symbols.end(), changing.begin(), changing.end());
    changes_ = find_users(dae.graph, symbols);
    columns_ = transposed(solvable(rows_), dae.unknowns.size());
  }

  Selection run() {
    Matching matching(columns_, rows_.size());
    matching.extend_by(keys());
    row_of_ = matching.of_source;
    dummy_of_ = matching.of_target;
    std::map<int, Lists> by_level;
    for (std::vector<Index>& block : blocks_in_doubt()) {
      by_level[levels_[dummy_of_[block[0]]]].push_back(std::move(block));
    }
    for (const auto& [level, blocks] : by_level) reduce(blocks, level);
    for (Index i = 0; i < columns_.size(); ++i) {
      if (levels_[i] > 0 && row_of_[i] == none && roles_[i] != Role::free) {
        selection_.states.push_back(i);
      }
    }
    std::ranges::sort(selection_.states, {}, [&](Index i) { return dae_.unknowns[i].variable; });
    return std::move(selection_);
  }

 private:
  // Of a column of the reduced constraints, in their order.
  enum class Role : std::uint8_t { absent, forced, doubtful, free, pinned };

  // Among equals, those that follow from the others without a division are the dummies.
  std::vector<Index> keys() const {
    std::vector<bool> divides(columns_.size());
    for (const Row& row : rows_) {
      for (const Term& term : row) {
        if (dae_.graph[term.slope].op != expr::Op::constant) divides[term.unknown] = true;
      }
    }
    std::vector<Index> result(columns_.size(), none);
    for (Index i = 0; i < columns_.size(); ++i) {
      if (columns_[i].empty()) continue;
      result[i] = 4 * dae_.rank(i) + (divides[i] ? 2 : 0) + (dae_.unknowns[i].has_guess ? 1 : 0);
    }
    return result;
  }

  std::vector<Index> dummies_of(std::span<const Index> block) const {
    std::vector<Index> dummies(block.size());
    std::ranges::transform(block, dummies.begin(), [&](Index i) { return dummy_of_[i]; });
    std::ranges::sort(dummies);
    return dummies;
  }

  // For any values of its coefficients, as a = x - y and b = x - y are for x and y.
  bool is_singular(std::span<const Index> block) const {
    constexpr std::size_t largest_tested = 200;
    const std::size_t n = block.size();
    if (n == 1 || n > largest_tested) return false;
    std::vector<std::vector<double>> matrix(n, std::vector<double>(n));
    for (std::size_t i = 0; i < n; ++i) {
      for (const Term& term : rows_[block[i]]) {
        const auto column = std::ranges::lower_bound(block, row_of_[term.unknown]);
        if (column == block.end() || *column != row_of_[term.unknown]) continue;
        matrix[i][static_cast<std::size_t>(column - block.begin())] =
            sample_of(dae_.graph, term.slope);
      }
    }
    return !has_full_rank(std::move(matrix));
  }

  // The dummies of a block are determined unless its own coefficients make it singular.
  bool is_doubtful(std::span<const Index> block) const {
    return is_singular(block) || std::ranges::any_of(block, [&](Index i) {
             return std::ranges::any_of(rows_[i], [&](const Term& term) {
               return changes_[term.slope.id] &&
                      std::ranges::binary_search(block, row_of_[term.unknown]);
             });
           });
  }

  // The doubtful blocks and those that they need, in order.
  Lists blocks_in_doubt() const {
    const Lists needs = needs_of(solvable(rows_), row_of_);
    Lists blocks = strong_components(needs);
    std::vector<bool> is_needed(rows_.size());
    for (auto block = blocks.rbegin(); block != blocks.rend(); ++block) {
      const bool stays =
          std::ranges::any_of(*block, [&](Index i) { return is_needed[i]; }) || is_doubtful(*block);
      if (!stays || dummy_of_[block->front()] == none) block->clear();
      for (const Index i : *block) {
        for (const Index needed : needs[i]) is_needed[needed] = true;
      }
    }
    std::erase_if(blocks, [](const std::vector<Index>& block) { return block.empty(); });
    return blocks;
  }

  // What follows by a formula can always be a dummy. That leaves the tears, such as the angles in a
  // closed chain of joints, and the states.
  void reduce(const Lists& blocks, int level) {
    Rewriter composed(dae_.graph);
    Choice all;
    std::vector<Expr> residuals, symbols;
    for (const std::vector<Index>& block : blocks) {
      const bool doubtful = is_doubtful(block);
      const std::vector<Index> dummies = dummies_of(block);
      const Expr symbol = dae_.unknowns[dummies[0]].symbol;
      if (const auto line = block.size() > 1 || doubtful
                                ? std::nullopt
                                : as_line(dae_.graph, dae_.equations[block[0]].residual, symbol)) {
        composed.set(symbol, composed(root_of(dae_.graph, *line)));
        continue;
      }
      const Torn torn = tear(dae_, rows_, block, dummies, true);
      for (const Torn::Step& step : torn.steps) {
        composed.set(dae_.unknowns[step.unknown].symbol, composed(step.value));
      }
      for (const Index i : torn.tears) roles_[i] = doubtful ? Role::doubtful : Role::forced;
      for (const Index i : torn.residuals)
        residuals.push_back(composed(dae_.equations[i].residual));
      all.equations.insert(all.equations.end(), torn.residuals.begin(), torn.residuals.end());
      all.unknowns.insert(all.unknowns.end(), torn.tears.begin(), torn.tears.end());
    }
    for (Index i = 0; i < levels_.size(); ++i) {
      if (levels_[i] == level && row_of_[i] == none) all.unknowns.push_back(i);
    }
    symbols.reserve(all.unknowns.size());
    for (const Index i : all.unknowns) symbols.push_back(dae_.unknowns[i].symbol);
    split(all, expr::jacobian(dae_.graph, residuals, symbols));
  }

  // Into groups that share no column but pinned ones. Row k of `all` goes with column k.
  void split(const Choice& all, const expr::Jacobian& slopes) {
    const auto is_pinned = [&](std::size_t column) {
      return column >= all.equations.size() && dae_.rank(all.unknowns[column]) >= Dae::always_rank;
    };
    Lists links(all.unknowns.size()), entries(all.equations.size());
    for (Index k = 0; k < slopes.entry.size(); ++k) {
      const auto row = static_cast<Index>(slopes.row[k]);
      entries[row].push_back(k);
      if (is_pinned(slopes.column[k])) continue;
      links[row].push_back(static_cast<Index>(slopes.column[k]));
      links[slopes.column[k]].push_back(row);
    }
    for (const std::vector<Index>& group : strong_components(links)) {
      const auto is_in_doubt = [&](Index j) { return roles_[all.unknowns[j]] == Role::doubtful; };
      if (std::ranges::none_of(group, is_in_doubt)) continue;
      Choice choice;
      for (const Index j : group) {
        choice.unknowns.push_back(all.unknowns[j]);
        if (j >= entries.size()) {
          roles_[all.unknowns[j]] = Role::free;
          continue;
        }
        for (const Index k : entries[j]) {
          const Index unknown = all.unknowns[slopes.column[k]];
          choice.entries.push_back(
              {static_cast<Index>(choice.equations.size()), unknown, slopes.entry[k]});
          if (!is_pinned(slopes.column[k])) continue;
          roles_[unknown] = Role::pinned;
          choice.unknowns.push_back(unknown);
        }
        choice.equations.push_back(all.equations[j]);
      }
      if (choice.unknowns.size() > choice.equations.size()) add(std::move(choice));
    }
  }

  // The entries name unknowns, not yet columns, and the unknowns come in any order and may repeat.
  void add(Choice choice) {
    std::vector<Index>& unknowns = choice.unknowns;
    const auto key = [&](Index i) { return std::pair(roles_[i], i); };
    const auto place = [&](std::pair<Role, Index> sought) {
      return static_cast<Index>(std::ranges::lower_bound(unknowns, sought, {}, key) -
                                unknowns.begin());
    };
    std::ranges::sort(unknowns, {}, key);
    unknowns.erase(std::ranges::unique(unknowns).begin(), unknowns.end());
    choice.first_candidate = place({Role::doubtful, 0});
    choice.first_pinned = place({Role::pinned, 0});
    for (Choice::Entry& entry : choice.entries) entry.column = place(key(entry.column));
    selection_.choices.push_back(std::move(choice));
  }

  const Dae& dae_;
  std::vector<Row> rows_;
  Lists columns_;
  std::vector<bool> changes_;    // By node.
  std::vector<Index> dummy_of_;  // By equation.
  // By unknown.
  std::vector<int> levels_;
  std::vector<Role> roles_;
  std::vector<Index> row_of_;  // The constraint that makes it a dummy.
  Selection selection_;
};

}  // namespace

Selection select_states(const Dae& dae, std::span<const Expr> changing) {
  return Selector(dae, changing).run();
}

}  // namespace saltus::modelica::structure
