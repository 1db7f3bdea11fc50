// How the equations see the past of a delayed expression: as one polynomial, held in slots.
//
// The window is the span of past time for which that polynomial holds. It is moved between steps,
// and no step reads beyond it. So the methods see an ordinary ODE, and its derivatives by the past
// are derivatives by slots. A jump in the past is a bound that no window crosses; two relations
// watch the nearest ones, and make each arrival an ordinary event.
#pragma once

#include <array>
#include <cstddef>

namespace saltus::ode::window {

constexpr std::size_t nodes = 8;
using Nodal = std::array<double, nodes>;

/// Chebyshev's extreme points on [0, 1].
constexpr Nodal fractions = {0,
                             0.04951556604879043,
                             0.18825509907063323,
                             0.3887395330218428,
                             0.6112604669781572,
                             0.8117449009293668,
                             0.9504844339512096,
                             1};

/// A delay's held values, in their order.
enum Slot : std::size_t {
  coefficients = 0,  ///< Of Newton's form on the fractions.
  /// The times of the jumps on both sides: that of even number, then that of odd number. The one
  /// just passed then stays with its relation, which keeps its truth although it lies right on it.
  bounds = nodes,
  begin = bounds + 2,  ///< From here on, none has a derivative.
  per_length,          ///< 0 for a constant.
  end,
  renewal,      ///< Once this is read, a window that reaches further is sought.
  stretch,      ///< The number of jumps before it.
  first_piece,  ///< Of those in the history that it was fitted to.
  places,       ///< Per node: twice its piece, counted from the first, plus its fraction of that.
  slot_count = places + nodes,
};

/// Stands for the time of a jump that does not exist.
constexpr double never = 1e300;

}  // namespace saltus::ode::window
