// One thread's way to run members of a sweep.
#pragma once

#include "march/batch.hpp"
#include "march/plan.hpp"
#include "study/sweep/plan.hpp"

namespace saltus::study::sweep {

/// What a run in the middle of the ranges shows of whether members should run in lanes.
struct Pilot {
  std::string method;
  std::size_t steps = 0;
};

class Runner {
 public:
  /// Throws InputError.
  Runner(const Plan& plan, const Control& control);

  /// Nothing, and no run, if the model has no lanes.
  std::optional<Pilot> pilot();
  /// Returns whether it will use lanes.
  bool follow(const Pilot& pilot);

  /// How many members are best run together.
  std::size_t stride() const;
  /// Appends the next `count` members. A cancellation leaves fewer.
  void extend(Members& members, std::size_t count);

 private:
  std::vector<bool> run_in_lanes(double* rows, std::size_t count);
  /// Returns its remark.
  std::optional<std::string> run_alone(double* row);
  const march::Evaluation& evaluate(const double* row, const march::Request& request);
  void read(const march::Run& run, const Plan::Reading& reading, double* row) const;

  const Plan& plan_;
  const report::Ensemble& layout_;
  const march::Problem& problem_;
  const Control control_;
  march::Evaluator evaluator_;
  std::vector<double> values_;

  std::unique_ptr<march::Batch> batch_;
  march::Plan run_;
  std::size_t stops_ = 0;
  std::vector<std::size_t> time_stops_, reading_stops_, factor_places_;
  std::vector<double> parameters_, outputs_;
};

}  // namespace saltus::study::sweep
