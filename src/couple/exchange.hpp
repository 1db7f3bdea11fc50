// Takes all members through the start or one macro step, forwards or backwards.
//
// Going forwards, a loop is x = H(x) for the guessed connections. Its tangents solve
// dx = H' dx + (the rest), and its adjoint solves the transposed equation, both by repeating the
// members' own linearised steps. So no Jacobian across parts is formed, and the derivatives do not
// depend on how the values converged.
#pragma once

#include "couple/fixed_point.hpp"
#include "couple/member.hpp"
#include "couple/schedule.hpp"

namespace saltus::couple {

/// The start has no length.
struct Window {
  double from = 0, to = 0;
  bool is_start() const { return to == from; }
};

struct Outcome {
  std::size_t rounds = 1;  ///< Of the loop that took most.
  double relaxation = 1;
  double residual = 0;
  bool stalled = false;
};

class Exchange {
 public:
  /// `sizes` are those of the free parameters.
  Exchange(const Wiring& wiring, const Schedule& schedule, const Options& options,
           std::vector<Member>& members, std::vector<double> sizes);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  /// Forgets all guesses. The next are the members' present outputs, or with none, the links' own.
  void reset(std::size_t lanes, std::optional<double> time);
  /// Members that may be rolled back must be marked. Throws NumericalError.
  Outcome advance(Window window, bool records, march::Journal& journal);
  /// The last `advance` stands.
  void accept();

  /// `late` holds each member's weights on its outputs at the window's end, and is used up. Those
  /// at its start are added to `early`. False as in Stepper::reverse_step.
  using Weights = std::vector<std::vector<double>>;
  bool reverse(Window window, Weights& late, Weights& early);

 private:
  struct Loop {
    std::vector<FixedPoint> lanes;
    std::optional<FixedPoint> adjoint;
  };

  FixedPoint make_solver(const Group& group, bool is_value) const;
  void feed(std::size_t p, Loop& loop, Window window, std::size_t lanes, bool repeats);
  void run(const Group& group, Loop& loop, Window window, bool is_trial, bool repeats);
  void solve_values(const Group& group, Loop& loop, Window window, Outcome& outcome,
                    march::Journal& journal);
  void solve_tangents(const Group& group, Loop& loop, Window window);
  bool run_back(const Group& group, Loop& loop, Window window, const Weights& late);
  bool solve_adjoint(const Group& group, Loop& loop, Window window, const Weights& late);
  bool settles(const Group& group, FixedPoint& solver, Window window) const;
  const std::string& worst(const Group& group, const FixedPoint& solver) const;
  std::string remedy(Window window) const;

  const Wiring& wiring_;
  const Schedule& schedule_;
  const Options options_;
  Options linear_options_;
  std::vector<Member>& members_;
  const std::vector<double> sizes_;
  std::vector<std::vector<std::size_t>> arriving_;  // Per part: links.
  std::vector<std::size_t> field_of_, group_of_;    // Per guessed link, and per part.
  std::vector<Loop> loops_;                         // Per group.
  std::size_t lanes_ = 1;
  bool records_ = false;
  bool warned_ = false;
};

}  // namespace saltus::couple
