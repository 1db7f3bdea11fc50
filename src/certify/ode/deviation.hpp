// How far the states may be from their polynomials. It is kept as a box, and as a box that turns
// with the flow, which is Lohner's QR method against the wrapping effect.
#pragma once

#include "certify/tape.hpp"

namespace saltus::certify {

class Deviation {
 public:
  explicit Deviation(std::vector<double> radii = {});

  /// After a step with this Jacobian, by rows, that adds `errors`. False if it is unbounded.
  bool advance(const Box& jacobian, std::span<const double> errors);
  const std::vector<double>& radii() const { return radii_; }

 private:
  std::vector<double> radii_;
  std::vector<double> axes_, lengths_;  // The turned box. The axes are columns.
};

}  // namespace saltus::certify
