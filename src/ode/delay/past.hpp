// The histories of all delays, and their way into and out of the slots.
//
// A window's slots say which pieces they were made from, so their tangents follow from the history
// and their adjoints can be handed back to it. Each piece's adjoint then waits until the step that
// made it is reversed. A jump keeps the tangent of its time, which the event of its arrival takes
// up through its guard.
#pragma once

#include <unordered_map>
#include <vector>

#include "ode/delay/track.hpp"
#include "ode/functions.hpp"

namespace saltus::ode {

struct Jump;

/// Fills in the system's `past` and `past_scales`. Throws InputError for fixed steps.
void prepare_delays(System& system, const Options& options);

class Past {
 public:
  Past(Functions& functions, const march::Setup& setup);

  std::size_t size() const { return tracks_.size(); }
  std::size_t columns() const { return 1 + lanes_.count(); }
  Track& track(std::size_t d) { return tracks_[d]; }
  /// The first of a delay's slots.
  std::size_t slot(std::size_t d) const {
    return functions_.equations.first_held + functions_.system.delays[d].first_held;
  }
  /// Each delayed expression, then the moment that each delay reads. Lasts until the next call.
  const double* evaluate(const Point& at);
  /// Writes the state's values and tangents to one node of `numbers`: [delay][column][node].
  void sample(const State& state, std::size_t node, double* numbers);
  /// Brings `tolerance` and `longest` up to date.
  void weigh(const Point& at);
  /// What a delayed expression of this size may be off by.
  double tolerance(std::size_t d, double size) const;
  double longest(std::size_t d) const { return scales_[2 * size() + d]; }
  void note_size(double size) { peak_ = std::max(peak_, size); }
  double peak() const { return peak_; }

  void reset(Lanes lanes, bool recording);
  /// Moves a window within its stretch. False if `renewing` finds none that reaches further.
  bool move(State& state, std::size_t d, double moment, bool forward, bool renewing);

  /// Call before the passes of an event, and then `follow` before each.
  void open(const State& state);
  /// Moves the windows whose relations have flipped, or whose delay times have jumped. Values only.
  void follow(State& state);
  /// Gives the state the tangents of the windows in `q` that differ from those in `old_q`.
  void carry(const double* old_q, const double* q, State& state) const;
  /// Whether a delayed expression jumps between `jump.before` and the state.
  bool jumps(const Jump& jump, const State& state);
  /// Enters a jump that the state has taken into the histories.
  void note(const Jump& jump, State& state, march::Journal& journal, march::Record* record);

  /// Hands the adjoints of the windows in `q` back to the histories.
  void flush(const double* q, Costate& costate);
  /// Takes a piece's adjoint out.
  window::Nodal take_adjoint(std::size_t d, std::size_t piece);
  void reverse_note(march::Record& record, const State& state, Costate& costate);

  void save(march::Record& snapshot) const;
  void restore(march::Record& snapshot);

 private:
  struct Adjoints {
    std::unordered_map<std::size_t, window::Nodal> pieces;
    std::unordered_map<std::size_t, double> stretches;
  };

  void fill(double* q, std::size_t d, std::size_t stretch, double moment, bool forward) const;
  void fill_bounds(double* q, std::size_t d) const;
  void fill_tangents(const double* q, std::size_t d, State& state) const;
  bool differs(std::size_t d) const;
  void begin(const State& state);
  bool begin_stretch(std::size_t d, const Jump& jump, const State& state, march::Journal& journal);

  Functions& functions_;
  const march::Setup& setup_;
  std::vector<Track> tracks_;
  std::vector<Adjoints> adjoints_;
  Lanes lanes_;
  double peak_ = 0;  // Of all delayed expressions so far.
  bool doubted_ = false;

  Array values_;
  Array before_;
  Array seen_;  // `values_` when the windows last followed them.
  Array scales_;
  Array changes_;
  Array numbers_;
  Array shifts_;
  Array of_x_;
};

}  // namespace saltus::ode
