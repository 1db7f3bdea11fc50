// Everything that changes only at events, built from the system's held values and relations.
// All expressions here belong to the draft.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "modelica/draft.hpp"
#include "ode/system.hpp"

namespace saltus::modelica {

class Column;

/// What the user wrote that makes an event.
struct Origin {
  std::string text;
  Location where;
};

class Switches {
 public:
  /// A held value.
  struct Memory {
    std::size_t index = 0;
    expr::Expr now;
    expr::Expr pre;
  };

  /// `value` as it was `lag` earlier.
  struct Delay {
    expr::Expr value, lag;
    expr::Expr most;     ///< That the lag may be.
    expr::Expr longest;  ///< That it can get.
    Origin origin;
    std::size_t first_held = 0, first_relation = 0;
  };

  Switches(Draft& draft, ode::System& system);

  expr::Expr time() const { return time_; }
  expr::Expr initial() const { return initial_; }

  /// To be completed by `set`.
  Memory hold(std::string name, bool real);
  /// `start` is the first value of `pre`, and `next` gives `now` in each pass.
  void set(const Memory& memory, expr::Expr start, expr::Expr next);
  /// Gives the held value another first value, and leaves the meaning of `pre` at the start.
  void restart(const Memory& memory, expr::Expr start) { held_[memory.index].start = start; }

  /// left > right, or left >= right, with an event at each change.
  expr::Expr relation(expr::Expr left, expr::Expr right, bool strict, const Origin& origin);
  /// floor(x), with an event at each change.
  expr::Expr floor(expr::Expr x, const Origin& origin);
  /// The same for Column::rank.
  expr::Expr rank(const Column& bounds, expr::Expr x, const Origin& origin);
  /// True for one pass at start + k * interval.
  expr::Expr sample(expr::Expr start, expr::Expr interval, const Origin& origin);
  /// True in the pass in which `condition` becomes true.
  expr::Expr rises(expr::Expr condition);
  /// True once the run has ended.
  expr::Expr terminal(const Origin& origin);
  expr::Expr delay(Delay delay);
  /// A symbol per delay, which each use of it depends on.
  std::vector<expr::Expr> delays() const;
  /// `value` as it is when a pass begins.
  expr::Expr frozen(expr::Expr value);

  bool any() const { return !held_.empty() || !relations_.empty(); }
  /// The time, and the symbols of all that changes at events.
  std::vector<expr::Expr> symbols() const;
  /// The relations whose truths are marked, by node, keep them throughout a pass.
  void lag(const std::vector<bool>& marked);

  /// Writes the held values and relations. Call it last, since it looks at what has been read.
  void finish();

 private:
  struct Held {
    std::string name;
    bool real = false;
    expr::Expr symbol;  // In the system.
    expr::Expr start, next;
    Memory memory;
    bool triggers = false;
  };
  struct Relation {
    Origin origin;
    expr::Expr symbol, copy;  // In the system. The copy keeps the truth of the last pass.
    expr::Expr truth, left, right;
    bool strict = true;
    bool lags = false;
  };

  /// The n for which x lies from bound n up to bound n + 1. Without `bounds`, bound n is n.
  expr::Expr interval_of(expr::Expr literal, expr::Expr x, const Column* bounds,
                         const Origin& origin);
  void set_window(const Delay& delay, expr::Expr moment);
  void finish_delays();

  Draft& draft_;
  expr::Graph& graph_;
  ode::System& system_;
  expr::Expr time_, initial_;
  std::vector<Held> held_;
  std::vector<Relation> relations_;
  std::vector<std::pair<expr::Expr, Origin>> intervals_;
  std::vector<Delay> delays_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, expr::Expr> known_delays_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, bool>, expr::Expr> known_relations_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, expr::Expr> known_samples_;
  std::map<std::uint32_t, expr::Expr> known_floors_, known_rises_;
};

}  // namespace saltus::modelica
