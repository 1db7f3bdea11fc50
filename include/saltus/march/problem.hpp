// A model, the experiments done on it, and the parameters that are free.
//
// Its objective is the sum, over all experiments, of
//
//     loss((output - measured) / sigma)   for every measured cell, where loss(r) = r^2 / 2 by
//                                         default, and
//     each of `final_terms` at the end of the run.
#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "saltus/march/model.hpp"

namespace saltus::march {

struct Measurement {
  std::string output;
  std::vector<double> time;   ///< In any order; times may repeat.
  std::vector<double> value;  ///< NaN marks a missing cell.
  double sigma = 1;
};

struct Experiment {
  std::string name;
  std::optional<double> start;  ///< Default: the model's own, else 0.
  std::optional<double> stop;   ///< Default: the last measurement, else the model's own.
  std::map<std::string, double> parameters;  ///< Fixed values; they override shared free ones.
  std::vector<Input> inputs;
  std::vector<Measurement> measurements;
  std::vector<std::string> final_terms;  ///< Outputs whose last values add to the objective.
};

struct FreeParameter {
  std::string name;
  double value = 0;  ///< Where a fit starts.
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  std::optional<std::size_t> experiment;  ///< Free in this experiment alone; default: shared.
};

/// What a residual r costs. All are r^2 / 2 well inside `scale`, and the robust ones grow more
/// slowly beyond it: huber and soft_l1 linearly, cauchy logarithmically.
struct Loss {
  enum class Kind { squares, huber, soft_l1, cauchy };
  Kind kind = Kind::squares;
  double scale = 1;  ///< In units of sigma.

  double value(double residual) const;
  double slope(double residual) const;
  double curvature(double residual) const;
};

struct Problem {
  std::shared_ptr<const Model> model;
  std::vector<Experiment> experiments;
  std::vector<FreeParameter> free;
  Loss loss;
  std::size_t adjoint_memory = std::size_t{128} << 20;  ///< Bytes, per Evaluator.

  /// The `value` of each free parameter.
  std::vector<double> start_values() const;
  /// Free parameter i's name, as "EXPERIMENT.NAME" if it belongs to one experiment.
  std::string label(std::size_t i) const;
};

}  // namespace saltus::march
