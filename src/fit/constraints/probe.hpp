// Reads constraints off a run: at chosen instants with their derivatives, or everywhere without.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "fit/constraints/constraints.hpp"
#include "fit/objective.hpp"

namespace saltus::fit {

/// An instant of a run. One that the run does not reach stands for its end.
struct Instant {
  std::optional<Moment> time;
  std::optional<std::size_t> event;  ///< Among those that the run lists.
  bool before = false;               ///< Of what happens at that instant.
};

struct Reading {
  std::size_t constraint = 0;
  std::size_t experiment = 0;
  Instant instant;
};

/// When an event happens, and the gradient of that.
struct Timing {
  double time = 0;
  Vector slopes;
};

struct Readings {
  Point point;
  Vector gaps;
  Matrix slopes;               ///< Column i is the gradient of gaps[i].
  std::vector<Timing> events;  ///< The first that the run lists, if there are controls.
};

/// A local maximum of a constraint's excess.
struct Peak {
  double time = 0;
  double excess = 0;
  double left = 0;
  double right = 0;
  bool jumped = false;
  bool before = false;
  std::optional<std::size_t> event;
};

/// One constraint over one run.
struct Course {
  std::vector<Peak> peaks;  ///< The highest, in falling order. Never empty.
  double size = 0;          ///< The largest that either side gets.
};

class Probe {
 public:
  /// The constraints must outlive it.
  Probe(const march::Problem& problem, const Constraints& constraints, const Control& control);
  ~Probe();

  /// Both are empty if the point cannot be simulated, and throw Interrupted.
  std::optional<Readings> read(const Vector& values, std::span<const Reading> readings);
  /// [experiment * constraints + constraint]
  std::optional<std::vector<Course>> survey(const Vector& values);

  const Objective& objective() const { return objective_; }
  const std::string& failure() const { return failure_; }

 private:
  class Model;
  std::shared_ptr<Model> model_;
  Objective objective_;
  std::string failure_;
};

/// The place of an output that is known to exist.
std::size_t output_index(const march::Signature& signature, const std::string& name);

}  // namespace saltus::fit
