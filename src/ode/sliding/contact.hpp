// Which of several surfaces hold the state, and to which side it leaves the others.
//
// With shares mu of the far sides, the gaps' rates are slopes + matrix * mu. Either a share lies
// inside (0, 1) and its rate is 0, or it is at a bound and its rate points to that side. This
// complementarity problem is solved by principal pivoting.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace saltus::ode {

struct Contact {
  double slope = 0;
  std::vector<double> row;  ///< Of the matrix.
  double weakest = 0;       ///< A diagonal entry up to this is no more than noise.
  double edge = 0;          ///< A share this close to a bound counts as on it.
  bool far = false;         ///< Its side; at first, the one to keep if either will do.
  bool slides = false;
  bool redundant = false;  ///< It is held by those that slide.
};

/// False if no consistent choice was found.
bool resolve(std::span<Contact> contacts);

}  // namespace saltus::ode
