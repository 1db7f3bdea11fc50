// Finds what lies on the two sides of a switching surface, by taking copies of the state across.
//
// Whatever the passes change on the way counts as part of the switch: other relations, and the
// discrete variables that follow them. It can be slid along only if coming back undoes all that.
#pragma once

#include <optional>
#include <vector>

#include "ode/events/passes.hpp"
#include "ode/sliding/filippov.hpp"

namespace saltus::ode {

class Sides {
 public:
  struct Member {
    std::size_t relation = 0;
    bool near_truth = true;
  };
  using Members = std::vector<Member>;

  /// `plain` is the system as it was before any sliding.
  Sides(Functions& functions, const System& plain, Guards& guards, Passes& passes, double span);

  /// Takes two directions of every gap's gradient, for `members_with` and `lean`.
  void probe(const Point& at);
  /// Those of `touching` that lie along the relation, itself included.
  Members members_with(std::size_t relation, std::span<const std::size_t> touching) const;
  /// The gap's slope in one fixed direction.
  double lean(std::size_t relation) const { return changes_[4 * relation]; }
  static Members members_of(const Surface& surface);

  /// Adds to `flips` what it takes to bring `q` to one side.
  void add_flips(const Members& members, const double* q, bool far,
                 std::vector<std::size_t>& flips) const;
  /// Sets `near` and `far`. Nothing if switching for ever would do more than mix the two.
  std::optional<Surface> explore(const Members& members, const Point& at);
  /// Sets `far` to the far side of all the surfaces at once.
  void cross(std::span<const Members> surfaces, const Point& at);
  const State& near() const { return near_; }
  const State& far() const { return far_; }

 private:
  bool move(std::span<const Members> surfaces, const Point& from, bool far, State& to);

  Functions& functions_;
  const System& plain_;
  Guards& guards_;
  Passes& passes_;
  double span_;
  State near_;
  State far_;
  State back_;
  Jump jump_;
  std::vector<std::size_t> flips_;
  Array changes_;  // [guard][lane]
};

}  // namespace saltus::ode
