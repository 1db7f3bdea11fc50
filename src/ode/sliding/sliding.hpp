// Decides, within each event, which surfaces the state slides along afterwards.
//
// The candidates are those that it slid along before, and those whose relations chatter. They are
// explored afresh each time, since any event may change what they switch. The event then ends by
// projecting the state onto the chosen ones, along the differences of their two sides. For the
// tangents this is the saltation of an entry, from whichever side.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ode/sliding/contact.hpp"
#include "ode/sliding/sides.hpp"

namespace saltus::ode {

class Sliding {
 public:
  /// Has the functions changed to those of a system that can slide along these surfaces.
  using Switcher = std::function<void(std::span<const Surface>)>;

  Sliding(Functions& functions, const march::Setup& setup, Guards& guards, Passes& passes,
          Switcher switcher);

  /// The functions must be the plain ones again.
  void reset(bool differentiating);
  /// Makes a relation a candidate until the next `adopt`.
  void suspect(std::size_t relation) { suspects_.push_back(relation); }
  /// Suspects those that rest on their surfaces, and could be held there. The guards must have been
  /// surveyed. True if there are any.
  bool suspect_resting(const State& state);
  /// Passes::fire, and then the decision. The state may be a copy.
  void fire(State& state, std::span<const std::size_t> flips, bool new_inputs, Jump& jump);
  /// Says that the last `fire` was for real. Returns what began or ended: relation and text.
  std::vector<std::pair<std::size_t, std::string>> adopt(const State& state,
                                                         march::Journal& journal);

  bool slides(const double* q) const { return !known_.empty() && guards_.any_slides(q); }
  /// Call after each step of sliding. Throws NumericalError if the motion is not unique.
  void watch(const State& state, march::Journal& journal);
  /// Whether the state has strayed from its surfaces by a good part of its tolerance.
  bool has_drifted(const State& state);
  /// Adds the projection to a jump, as its last pass. Unless it `moves`, only tangents feel it.
  void project(State& state, Jump& jump, bool moves);

  void save(march::Record& snapshot) const { snapshot.push(static_cast<double>(known_.size())); }
  void restore(march::Record& snapshot);

 private:
  struct Candidate {
    Sides::Members members;
    Surface surface;
  };

  std::vector<const Surface*> active(const double* q) const;
  void untag(State& state) const;
  void refire(State& state, std::span<const std::size_t> flips, Jump& jump);
  std::vector<std::size_t> release(State& state, Jump& jump);
  void explore(const State& state, std::span<const std::size_t> seeds,
               std::span<const std::size_t> touching, std::span<const std::size_t> leaving);
  void decide(State& state, std::span<const std::size_t> leaving, Jump& jump);
  void engage(State& state, Jump& jump);
  double displacement(const State& state);
  void check_uniqueness(const State& state, march::Journal& journal);
  void warn_if_curved(const Surface& surface, march::Journal& journal);
  void warn(const std::string& text, double time, march::Journal& journal);

  Functions& functions_;
  const System& plain_;
  Guards& guards_;
  Passes& passes_;
  Switcher switcher_;
  double span_;
  Sides sides_;
  std::vector<Surface> known_;  // What the functions can slide along, in the order of discovery.
  std::map<double, std::optional<std::string>> curved_;  // By tag.
  std::vector<std::size_t> suspects_;
  std::size_t steps_ = 0;  // Since the last decision.
  bool differentiating_ = false;
  bool warned_ = false;

  // Of the last `fire`.
  std::vector<std::size_t> slid_;  // The relations that had tags before it.
  std::vector<Candidate> candidates_;
  std::vector<Contact> contacts_;  // As `candidates_`.

  State copy_;
  Jump jump_;
  Array x_;
};

}  // namespace saltus::ode
