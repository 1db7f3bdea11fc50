#include "modelica/structure/tearing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace saltus::modelica::structure {
namespace {

using expr::Expr;
using expr::Op;

// Steps are elimination without pivoting, and along a ladder of resistors each one multiplies the
// rounding of those before it. So a chain may have only this many factors that may be large,
// and its other factors may enlarge a sample error only this much. A mechanism is exempt: its
// chains are long, but they turn and add.
constexpr int longest_chain = 4;
constexpr double most_growth = 1e4;

// Past this, the matrix is factored as a sparse one, which long steps would only fill.
constexpr std::size_t most_distant_tears = 100;
constexpr std::size_t most_pruned_tears = 400;
constexpr Index widest_local_step = 2;

// Between -1 and 1, with no pattern.
double scatter(std::uint32_t seed) { return std::sin(1.0 + seed * 12.9898); }

class Tearer {
 public:
  Tearer(const Dae& dae, std::span<const Row> rows, std::span<const Index> equations,
         std::span<const Index> unknowns, bool fewest)
      : dae_(dae),
        graph_(dae.graph),
        equations_(equations),
        unknowns_(unknowns),
        fewest_(fewest),
        members_(unknowns.size()),
        rows_(equations.size()) {
    for (Index i = 0; i < equations.size(); ++i) add_row(i, rows[equations[i]]);
  }

  Torn run() {
    std::vector<Index> order(members_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](Index j) { return merit(j); });
    is_exempt_ = fewest_ || std::ranges::any_of(order, [&](Index j) { return is_coordinate(j); });
    sweep(order, Mode::pattern);
    if (fewest_ || cuts_.size() <= most_pruned_tears) {
      std::vector<Index> first = without_needless(cuts_);
      first.insert(first.end(), order.begin(), order.end());
      sweep(first, Mode::distant);
    }
    if (!fewest_ && cuts_.size() > most_distant_tears) {
      // In a network, the nodes.
      std::ranges::stable_sort(order, std::greater{}, [&](Index j) {
        return std::pair(is_real(j), members_[j].rows.size());
      });
      sweep(order, Mode::local);
    }
    return finish();
  }

 private:
  enum class Mode { pattern, distant, local };

  struct Member {
    std::vector<Index> rows;
    bool has_plain_slope = false;
    bool has_other_slope = false;
    bool is_curved = false;
  };

  // How a known member follows from the tears.
  struct Descent {
    bool is_known = false;
    int chain = 0;
    double error = 0;  // If each tear has one of about 1.
    Index width = 0;   // At most this many tears.
  };

  void add_row(Index i, const Row& whole) {
    std::vector<Expr> symbols;
    for (const Term& term : whole) {
      const auto found = std::ranges::lower_bound(unknowns_, term.unknown);
      if (found == unknowns_.end() || *found != term.unknown) continue;
      rows_[i].push_back({static_cast<Index>(found - unknowns_.begin()), term.slope});
      symbols.push_back(dae_.unknowns[term.unknown].symbol);
    }
    const bool linear = is_linear(graph_, residual(i), symbols);
    torn_.is_linear = torn_.is_linear && linear;
    for (const Term& term : rows_[i]) {
      Member& member = members_[term.unknown];
      member.rows.push_back(i);
      (is_plain(term.slope) ? member.has_plain_slope : member.has_other_slope) = true;
      member.is_curved = member.is_curved || (!linear && !is_plain(term.slope));
    }
  }

  Expr residual(Index i) const { return dae_.equations[equations_[i]].residual; }
  const Unknown& unknown(Index j) const { return dae_.unknowns[unknowns_[j]]; }
  const Variable& variable(Index j) const { return dae_.model.variables[unknown(j).variable]; }
  bool is_plain(Expr slope) const { return std::isnormal(graph_[slope].value); }
  bool is_real(Index j) const { return variable(j).type == Type::real; }
  bool is_guessed(Index j) const { return !torn_.is_linear && unknown(j).guess != Expr{}; }

  // Such as the angle of a joint, or its derivatives, from which a whole mechanism follows.
  bool is_coordinate(Index j) const { return variable(j).state_select >= StateSelect::prefer; }

  // Where there can be several solutions, only the guesses of the tears choose among them.
  std::tuple<bool, bool, bool, bool, bool, bool, bool, bool, std::size_t> merit(Index j) const {
    const Member& member = members_[j];
    return {is_real(j),         !member.has_plain_slope, is_guessed(j) && member.is_curved,
            is_guessed(j),      is_coordinate(j),        member.is_curved,
            unknown(j).is_rate, member.has_other_slope,  member.rows.size()};
  }

  // An early tear may follow from later ones.
  std::vector<Index> without_needless(std::vector<Index> tears) {
    for (std::size_t k = tears.size() <= most_pruned_tears ? tears.size() : 0; k-- > 0;) {
      const Member& member = members_[tears[k]];
      if (!member.has_plain_slope || member.is_curved || is_guessed(tears[k])) continue;
      std::vector<Index> others = tears;
      others.erase(others.begin() + static_cast<std::ptrdiff_t>(k));
      sweep(others, Mode::pattern);
      if (descents_[tears[k]].is_known) tears = std::move(others);
    }
    return tears;
  }

  // Tears, in this order, each member that does not follow from the earlier ones.
  void sweep(std::span<const Index> order, Mode mode) {
    descents_.assign(members_.size(), {});
    is_used_.assign(rows_.size(), false);
    open_.clear();
    for (const Row& row : rows_) open_.push_back(static_cast<Index>(row.size()));
    cuts_.clear();
    torn_.steps.clear();
    torn_.can_amplify = false;
    for (const Index j : order) {
      if (descents_[j].is_known) continue;
      ready_.clear();
      cut(j);
      // Oldest first, which keeps the chains short.
      for (std::size_t next = 0; next < ready_.size();) try_step(ready_[next++], mode);
    }
  }

  void settle(Index j, const Descent& descent) {
    descents_[j] = descent;
    for (const Index i : members_[j].rows) {
      if (--open_[i] == 1) ready_.push_back(i);
    }
  }

  void cut(Index j) {
    cuts_.push_back(j);
    settle(j, {true, 0, scatter(j), 1});
  }

  Descent descend(Index i, const Term& sought) const {
    Descent result{true};
    for (const Term& term : rows_[i]) {
      if (term.unknown == sought.unknown) continue;
      const Descent& from = descents_[term.unknown];
      const double factor = graph_[term.slope].value / graph_[sought.slope].value;
      const bool is_tame = is_plain(term.slope) && std::abs(factor) <= 1;
      result.chain = std::max(result.chain, from.chain + (is_tame ? 0 : 1));
      result.error -= from.error * (is_tame ? factor : 1);
      result.width += std::min(from.width, widest_local_step + 1);
    }
    return result;
  }

  void try_step(Index i, Mode mode) {
    if (open_[i] != 1) return;
    const Term sought = *std::ranges::find_if(
        rows_[i], [&](const Term& term) { return !descents_[term.unknown].is_known; });
    const Index j = sought.unknown;
    if (!is_plain(sought.slope)) return;
    if (mode == Mode::pattern) return settle(j, {true});

    const Descent descent = descend(i, sought);
    if (mode == Mode::local && descent.width > widest_local_step && is_real(j)) return;
    const auto line = as_line(graph_, residual(i), unknown(j).symbol);
    if (!line || !is_plain(line->slope)) return;
    const bool is_long = descent.chain > longest_chain || std::abs(descent.error) > most_growth;
    const bool is_tear = is_long && is_real(j) && (mode == Mode::local || !is_exempt_);
    torn_.steps.push_back({unknowns_[j], root_of(graph_, *line), is_tear});
    if (is_tear) return cut(j);
    torn_.can_amplify = torn_.can_amplify || descent.chain > 2 || is_long;
    is_used_[i] = true;
    settle(j, descent);
  }

  Torn finish() {
    std::ranges::sort(cuts_);
    for (const Index j : cuts_) torn_.tears.push_back(unknowns_[j]);
    for (Index i = 0; i < rows_.size(); ++i) {
      if (!is_used_[i]) torn_.residuals.push_back(equations_[i]);
    }
    return std::move(torn_);
  }

  const Dae& dae_;
  expr::Graph& graph_;
  std::span<const Index> equations_, unknowns_;
  bool fewest_;
  bool is_exempt_ = false;  // From the limits on chains.
  // All below are numbered within the loop.
  std::vector<Member> members_;
  std::vector<Row> rows_;
  // Of the last sweep.
  std::vector<Descent> descents_;
  std::vector<Index> open_;  // Per row, its unknowns that are not known yet.
  std::vector<bool> is_used_;
  std::vector<Index> ready_, cuts_;
  Torn torn_;
};

}  // namespace

Torn tear(const Dae& dae, std::span<const Row> rows, std::span<const Index> equations,
          std::span<const Index> unknowns, bool fewest) {
  return Tearer(dae, rows, equations, unknowns, fewest).run();
}

}  // namespace saltus::modelica::structure
