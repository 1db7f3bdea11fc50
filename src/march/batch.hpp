// Many runs of one small model side by side, one in each lane of the vector unit.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "saltus/base/control.hpp"
#include "saltus/march/model.hpp"

namespace saltus::march {

/// One thread's workspace. A member's numbers do not depend on those beside it.
class Batch {
 public:
  virtual ~Batch() = default;
  /// `parameters` is [member][parameter], and `outputs` [member][stop][output]. Returns which
  /// members are finished. The others have met something that only a Stepper can judge.
  virtual std::vector<bool> run(std::size_t members, std::span<const double> parameters,
                                std::span<double> outputs, const Control& control) = 0;
};

/// A model also derives from this if some of its kind can run in batches.
class Batchable {
 public:
  virtual ~Batchable() = default;
  virtual bool has_batches(const Setup& setup) const = 0;
  /// Null if batches lack the method. `stops` increase, and end with the stop time. `most_steps` is
  /// per member, and `method` is what a Stepper took for one of them.
  virtual std::unique_ptr<Batch> batch(const Setup& setup, std::vector<double> stops,
                                       std::size_t most_steps, const std::string& method) const = 0;
};

}  // namespace saltus::march
