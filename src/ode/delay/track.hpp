// The history of one delayed expression: a polynomial piece per step, with its tangents.
//
// Jumps divide it into stretches. Kinks need no bookkeeping: they lie between two pieces, and a
// window takes in further pieces only while one polynomial still fits them all. So a kink ends a
// window, and with it a step, until it has become too smooth to matter.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "ode/delay/window.hpp"
#include "saltus/march/record.hpp"

namespace saltus::ode {

/// The weights of the nodes' values in their polynomial at a fraction.
window::Nodal lagrange_weights(double fraction);
/// Exact for a constant.
double weighted(const window::Nodal& weights, const double* values);
/// What a tangent of this size may be off by, where its value may be off by `tolerance`.
double tangent_tolerance(double tolerance, double rtol, const double* tangents);

class Track {
 public:
  struct Piece {
    double begin = 0;
    double length = 0;  ///< 0 for a constant: the value before the start, or just after a jump.
    double end = 0;     ///< Where the next begins.
    double tolerance = 0;
  };

  /// Column 0 is the value, and each further one a tangent.
  void reset(std::size_t columns, double rtol);
  /// `numbers` is [column][node].
  void add_piece(const Piece& piece, const double* numbers);
  /// The next piece begins a stretch. `shifts` are the tangents of its time.
  void add_stretch(double time, std::span<const double> shifts);
  void forget_before(double time);

  /// Pieces and stretches keep their numbers when earlier ones are forgotten.
  std::size_t pieces() const { return dropped_pieces_ + pieces_.size() / piece_size(); }
  std::size_t stretches() const { return dropped_stretches_ + stretches_.size() / stretch_size(); }
  std::size_t oldest_stretch() const { return dropped_stretches_; }
  Piece piece(std::size_t i) const;
  const double* column(std::size_t piece, std::size_t column) const {
    return piece_at(piece) + 4 + column * window::nodes;
  }
  double time_of(std::size_t stretch) const { return stretch_at(stretch)[0]; }
  const double* shifts_of(std::size_t stretch) const { return stretch_at(stretch) + 2; }

  /// Fills a window's slots, bounds aside, for reading on from `moment`, forward or backward.
  void open(std::size_t stretch, double moment, bool forward, double* slots) const;
  /// A column at a window's nodes.
  window::Nodal read(const double* slots, std::size_t column) const;

  void save(march::Record& snapshot) const;
  void restore(march::Record& snapshot);

 private:
  std::size_t piece_size() const { return 4 + columns_ * window::nodes; }
  std::size_t stretch_size() const { return 1 + columns_; }
  const double* piece_at(std::size_t i) const {
    return pieces_.data() + (i - dropped_pieces_) * piece_size();
  }
  const double* stretch_at(std::size_t i) const {
    return stretches_.data() + (i - dropped_stretches_) * stretch_size();
  }
  std::size_t first_of(std::size_t stretch) const;
  std::size_t find(double time, std::size_t first, std::size_t last) const;
  void lay(std::size_t first, std::size_t last, double* slots) const;
  bool fits(std::size_t first, std::size_t last, double share) const;

  std::size_t columns_ = 1;
  double rtol_ = 0;
  std::size_t dropped_pieces_ = 0;
  std::size_t dropped_stretches_ = 0;
  std::vector<double> pieces_;     // Each: the Piece, then its numbers.
  std::vector<double> stretches_;  // Each: its time, its first piece, its shifts.
};

}  // namespace saltus::ode
