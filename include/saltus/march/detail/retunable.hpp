// What a model and its stepper add so that other parts of a coupled model can drive them.
//
// A port is a number that changes between steps. Ports come last in Setup::free, so they have
// derivatives as free parameters do. There, with P parameters, P + 2 i stands for input i at the
// time `since`, and P + 2 i + 1 for its slope. The table of such an input is ignored.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "saltus/march/model.hpp"

namespace saltus::march::detail {

/// The coupling writes it, and the stepper reads it. As made, it has no ports, and one direction
/// for each free parameter.
struct Tuning {
  explicit Tuning(const Setup& setup) : sizes(setup.scale), directions(setup.free.size()) {
    sizes.resize(directions.size(), 1);
    std::iota(directions.begin(), directions.end(), 0);
  }

  std::size_t first_port() const { return directions.size(); }
  std::size_t count() const { return sizes.size(); }
  /// Of an entry of Setup::free.
  double change(std::size_t direction, std::size_t entry) const {
    if (entry < first_port()) return directions[entry] == direction ? 1 : 0;
    return port_changes[direction * ports.size() + entry - first_port()];
  }
  void write_change(std::size_t direction, std::span<double> entries) const {
    for (std::size_t e = 0; e < entries.size(); ++e) entries[e] = change(direction, e);
  }
  /// Moves the ports' entries of a gradient by Setup::free to `by_ports`, and leaves zeros.
  void collect(std::span<double> gradient, std::span<double> by_ports) const {
    std::ranges::copy(gradient.last(ports.size()), by_ports.begin());
    std::ranges::fill(gradient.last(ports.size()), 0.0);
  }

  std::vector<double> sizes;            ///< Per direction of a tangent sweep, as Setup::scale.
  std::vector<std::size_t> directions;  ///< Per free parameter: the one that changes it.
  std::vector<double> ports;
  std::vector<double> port_changes;  ///< [direction][port]
  double since = 0;
  bool is_trial = false;  ///< The steps will be rolled back, and their tangents are not read.
};

/// Its `save` keeps the tangents too, and its `reverse_start` may be repeated.
class Retunable {
 public:
  explicit Retunable(const Setup& setup) : tuning(setup) {}
  virtual ~Retunable() = default;

  /// The ports have new values, from now on. `start` reads them by itself.
  virtual void retune(Journal& journal, Record* record) = 0;
  /// Takes that back, with the ports at their earlier values. Writes the derivative by the later.
  virtual void reverse_retune(Record& record, std::span<double> by_ports) = 0;
  /// All that is needed to reverse the same steps again.
  virtual void save_adjoint(Record& snapshot) = 0;
  /// With the ports as they were then.
  virtual void restore_adjoint(Record& snapshot) = 0;
  /// For a stepper whose steps pass over events: whether the output jumped in the last step, at a
  /// time that the free parameters move.
  virtual bool has_jumped_within(std::size_t /*output*/) const { return false; }
  /// The step stands, and will not be rolled back. Only a stepper with ports is told so.
  virtual void confirm(Journal& /*journal*/) {}

  Tuning tuning;
};

/// Part of a body's boundary, with the ports NAME.displacement, NAME.velocity and NAME.force.
struct Boundary {
  std::string name;
  std::vector<std::array<double, 3>> nodes;
  std::vector<std::vector<std::size_t>> faces;  ///< Each a flat polygon.
};

/// A model whose steppers are Retunable. A `port` is an entry of Setup::free.
class Couplable {
 public:
  struct Habits {
    double step = 0;           ///< 0 if it has no fixed one.
    bool whole_steps = false;  ///< It cannot take a part of its step.
    bool rolls_back = true;
    bool repeats_adjoint = true;  ///< False if `save_adjoint` cannot keep all that it should.
    double tangent_noise = 0;     ///< Relative, where tangents are differences.
  };

  virtual ~Couplable() = default;
  virtual Habits habits() const = 0;
  /// Why this cannot be a port, with a remedy. Empty if it can.
  virtual std::string refusal(std::size_t /*port*/) const { return {}; }
  /// Whether it has no values between those that it is given, and so is held.
  virtual bool is_discrete(std::size_t /*port*/) const { return false; }
  /// Whether any of the outputs is known to follow any of the ports with no state between them.
  virtual bool feeds_through(std::span<const std::size_t> /*ports*/,
                             std::span<const std::size_t> /*outputs*/) const {
    return false;
  }
  virtual std::vector<Boundary> boundaries() const { return {}; }
};

}  // namespace saltus::march::detail
