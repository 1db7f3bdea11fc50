// The one time loop: an experiment run forward, and for an adjoint, backward.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "march/checkpoints.hpp"
#include "march/plan.hpp"
#include "march/tracer.hpp"

namespace saltus::march {

/// Thrown out of a run when Control cancels it.
struct Cancelled {};

class Runner final : private Chain {
 public:
  Runner(const Problem& problem, Plan plan, const Control& control, Checkpoints& checkpoints);

  /// Fills `run` and this experiment's residuals, and adds to the objective and gradient.
  /// `evaluation.derivative` picks the sweep. Throws NumericalError or Cancelled.
  void run(std::span<const double> values, const Request& request, Run& run,
           Evaluation& evaluation);

  /// Of the last run, finished or not.
  const Journal& journal() const { return journal_; }

 private:
  struct Position {
    double time = 0;
    std::size_t reading = 0;  // The first that is still ahead.
    bool finished = false;
  };

  void forward(Sweep sweep, const Request& request, Run& run);
  void march(Sweep sweep, Tracer* tracer, Run& run);
  bool backward();
  StepReport advance(Journal& journal, Record* record);
  void arrive(const StepReport& step);
  void observe(std::size_t first_reading, Sweep sweep);
  void conclude(Sweep sweep, Run& run);
  void require_finite(std::size_t output) const;
  void doubt_if_on_edge(std::size_t output);
  void reverse_readings(std::size_t first, std::size_t end);
  void poll();

  void save(Record& snapshot) override;
  void restore(Record& snapshot) override;
  void repeat_step(Record* record) override;
  bool reverse_step(Record& record) override;

  const Problem& problem_;
  const Signature& signature_;
  Plan plan_;
  const Control& control_;
  Checkpoints& checkpoints_;
  std::unique_ptr<Stepper> stepper_;

  Evaluation* evaluation_ = nullptr;
  Position position_;
  Journal journal_;
  Journal repeated_;  // Takes what repeated steps say a second time.
  std::size_t polls_ = 0;
  bool edge_reported_ = false;
  double objective_ = 0;
  std::vector<double> gradient_;
  std::vector<double> outputs_;
  std::vector<double> tangents_;
  std::vector<double> weights_;  // All zero between uses.
};

}  // namespace saltus::march
