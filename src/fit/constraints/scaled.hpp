// A constrained fit as Ipopt sees it: scaled to unit size, and with second derivatives.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "fit/constraints/ipopt.hpp"
#include "fit/constraints/probe.hpp"

namespace saltus::fit {

struct Scales {
  Vector values;  ///< Powers of two, so that a bound stays exact.
  double objective = 1;
  Vector readings;
};

/// `rest` + `weight` times the time of an event, if there is one.
struct Order {
  Moment rest;
  std::optional<std::size_t> event;
  double weight = 0;
};

/// Its rows are the `orders`, which must not be negative, and then the readings' gaps.
class ScaledProgram final : public DenseProgram {
 public:
  /// `go_on` is given each iterate.
  ScaledProgram(Probe& probe, std::function<bool(const Readings&)> go_on);

  /// Before each solve. `readings` must last until it ends, and `noise` is each one's error.
  /// The curvature is kept unless the scales of the values or the objective change.
  void pose(std::vector<Order> orders, std::span<const Reading> readings, Scales scales,
            Vector noise);
  /// From now on the curvature comes from differences, for one sweep per parameter.
  void measure_curvature() { measures_ = true; }
  bool measures_curvature() const { return measures_; }

  std::size_t orders() const { return orders_.size(); }
  const Scales& scales() const { return scales_; }
  Vector scaled(Vector values) const;
  Vector unscaled(Vector x) const;

  const Linearisation* at(const Vector& x) override;
  const Matrix& curvature(const Vector& x, const Vector& multipliers) override;
  bool stepped() override;

 private:
  struct Place {
    Vector x;
    Linearisation linear;
    Readings found;
  };

  std::optional<Place> evaluate(const Vector& x);
  void smooth(Place& place) const;
  bool breaks_order(std::size_t j, double step) const;
  void differences(const Vector& multipliers);
  void first_curvature();
  void update(const Vector& multipliers);

  Probe& probe_;
  std::function<bool(const Readings&)> go_on_;
  Box box_;
  std::vector<Order> orders_;
  std::span<const Reading> readings_;
  Scales scales_;
  Vector noise_;

  Vector asked_;
  std::optional<Place> last_;      ///< At `asked_`.
  std::optional<Place> previous_;  ///< The iterate that the curvature was last asked for.
  Matrix curvature_;
  bool measures_ = false;
  bool updated_ = false;
  int standstill_ = 0;
};

/// Of the objective + multipliers . rows.
Vector lagrangian_gradient(const Linearisation& at, const Vector& multipliers);

}  // namespace saltus::fit
