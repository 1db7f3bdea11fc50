// Keeps each step within the delays' windows, and enters it into their histories.
//
// A step's piece is the delayed expression at the window's fractions, and has error control of its
// own. Values come from the step's interpolant. That has no derivatives, so in a run with tangents
// the nodes are reached by a chain of short steps instead, which the adjoint reverses.
//
// A step may be much longer than a delay. The newest window is then continued into it, and the step
// stands only if its own piece bears that out.
#pragma once

#include <memory>
#include <optional>

#include "ode/delay/past.hpp"
#include "ode/methods/method.hpp"

namespace saltus::ode {

class Recorder {
 public:
  Recorder(Functions& functions, const march::Setup& setup, Past& past);

  bool needed() const { return past_.size() > 0; }
  void reset();
  /// Call when the functions have changed.
  void forget_method() { side_method_.reset(); }

  /// Moves the windows to where the next step reads. True if any moved.
  bool aim(State& state, march::Record* record);
  /// How far that step may go, `limit` at most.
  double bound(const State& state, double limit);
  /// Samples the method's last attempt. If it cannot stand, returns an earlier time to end at.
  std::optional<double> review(const State& from, double step, Method& method, Scheme scheme,
                               bool recording);
  /// Enters the step that passed `review`.
  void enter(const State& from, double end, march::Journal& journal);
  /// Pushes what `reverse_entry` needs of it.
  void record(march::Record& record);

  /// Takes back `enter`. Call it before the step itself is reversed.
  void reverse_entry(march::Record& record, const Point& from, double step, Scheme scheme,
                     Costate& costate);
  /// Takes back `aim`. Call it afterwards.
  void reverse_aim(march::Record& record, State& state, Costate& costate);

  void save(march::Record& snapshot) const;
  void restore(march::Record& snapshot);

 private:
  struct Reader {
    bool steady = true;  // Its delay time changes only at events.
    // Of the present step.
    double moment = 0;
    double speed = 1;
    double margin = 0;
    double low = 0;  // What it may read.
    double high = 0;
    bool leads = false;  // `high` lies beyond the history.
    double tolerance = 0;
  };

  double shortest(double time) const;
  void set_range(const State& state, std::size_t d);
  Method& side_method(Scheme scheme, Lanes lanes);
  Point interpolated(const State& from, double step, double fraction, Method& method);
  std::optional<double> find_exit(const State& from, double step, Method& method);
  bool sample(const State& from, double step, Method& method, Scheme scheme, bool recording);
  const double* column(std::size_t d, std::size_t c) const {
    return numbers_.data() + (d * past_.columns() + c) * window::nodes;
  }
  double allowed(std::size_t d, std::size_t c) const;
  double piece_error(const State& from, double step);
  double lead_error(const State& from, double step, std::size_t d) const;
  bool hides_jump(std::size_t d) const;

  Functions& functions_;
  const march::Setup& setup_;
  Past& past_;
  std::vector<Reader> readers_;
  bool uses_states_ = false;  // Some delayed expression does.
  bool all_steady_ = true;

  double tangent_noise_ = 0;
  double reach_ = 0;  // The longest step that one piece is expected to follow.
  double lead_ = 0;   // The furthest that a window is expected to hold beyond the history.
  bool doubted_ = false;

  std::unique_ptr<Method> side_method_;
  Scheme side_scheme_ = Scheme::automatic;
  State side_;
  march::Record side_record_;
  double step_ = 0;
  Array numbers_;  // [delay][column][node]
  Array last_;     // Past::evaluate at the step's end.
  Array weights_;  // [node][entry of Map::past]
  Array pull_;     // The nodes' share of the adjoint of the step's first state.
  Array x_;
};

}  // namespace saltus::ode
