// Finds the first time inside a step at which a guard crosses.
//
// The signs at the step's ends would miss a guard that crosses twice. So the step is covered by
// windows, and each guard is sampled at five Chebyshev points of a window on the step's
// interpolant. The quartic through them lies within its Bernstein coefficients, and its last two
// Chebyshev coefficients estimate how far the guard strays from it. A window settles a guard if
// these show it clear of zero, or monotone. Otherwise the window shrinks. Windows also grow only
// gradually, so a guard that oscillates faster than the states is still followed.
#pragma once

#include <array>
#include <optional>

#include "ode/events/consequence.hpp"
#include "ode/methods/method.hpp"

namespace saltus::ode {

struct Crossing {
  double offset = 0;  ///< From the start of the step.
  /// Absent if the scan ran out of effort here; the step must then end here all the same.
  std::optional<std::size_t> guard;
  bool is_pole = false;  ///< The step is to end short of it.
  bool passed = false;   ///< A watcher crossed somewhere in the step, which stays whole.
};

class Scanner {
 public:
  Scanner(Functions& functions, Guards& guards, Consequence& consequence, double start);

  bool needed() const { return !functions_.equations.scanned_guards.empty(); }
  void reset() {
    window_ = 0;
    scans_ = 0;
    warned_ = false;
    resting_.clear();
  }
  /// Scans the method's last attempt. Warns of guards that touch zero without crossing.
  /// A kink does not end a `brief` step.
  std::optional<Crossing> scan(const State& from, double step, Method& method, bool brief,
                               march::Journal& journal);
  /// The relations that the parameters reach, and that lay still on their surfaces in that step.
  std::span<const std::size_t> resting() const { return resting_; }

  void save(march::Record& snapshot) const {
    snapshot.push(window_);
    snapshot.push(scans_);
  }
  void restore(march::Record& snapshot) {
    scans_ = static_cast<int>(snapshot.pop());
    window_ = snapshot.pop();
  }

  static constexpr std::size_t nodes = 5;
  using Samples = std::array<double, nodes>;

 private:
  Point point_at(double offset);
  const double* gaps_at(double offset) { return guards_.gaps(point_at(offset)); }
  double distance(const double* gaps, std::size_t guard) const;
  void sample(double offset, std::size_t node);
  bool is_removable(std::size_t guard, double before, double after);
  std::optional<std::size_t> let_pass(bool brief);
  bool settles_all() const;
  std::optional<Crossing> first_crossing(const Samples& offsets);
  double find_root(std::size_t guard, double low, double at_low, double high, double at_high);
  void watch(const Samples& offsets, double until, march::Journal& journal);

  Functions& functions_;
  Guards& guards_;
  Consequence& consequence_;
  std::span<const std::size_t> scanned_;
  std::vector<std::size_t> resting_;
  double start_;
  double window_ = 0;
  int scans_ = 0;  // Since the guards' tolerances were last brought up to date.
  bool warned_ = false;

  const State* from_ = nullptr;
  Method* method_ = nullptr;
  double step_ = 0;
  Array x_, quotients_;
  std::vector<Samples> distances_;  // Per scanned guard; negative once it has crossed.
  std::vector<double> noise_;
  std::vector<char> passing_;  // Watchers that cross in this step without ending it.
};

}  // namespace saltus::ode
