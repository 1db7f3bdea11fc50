// Everything that `saltus train` found out.
#pragma once

#include "report/findings.hpp"

namespace saltus::report {

struct Training {
  struct Input {
    std::string name, unit;
    double min = 0, max = 0;
  };
  /// On held-out data.
  struct Output {
    std::string name, unit;
    double error = 0;  ///< Root mean square.
    double share = 0;  ///< That over the output's standard deviation; NaN for a constant.
    std::vector<double> truth, predicted;
  };
  /// Of one member.
  struct Curve {
    std::size_t epochs = 0, iterations = 0;
    double best = 0;
    std::vector<double> steps, training, held_out;
  };
  /// A network's output against one of its inputs, along the runs.
  struct Term {
    std::string name, unit, against;
    std::vector<double> x, y;
  };

  Heading heading;
  march::Status status = march::Status::ok;
  std::string failure;
  std::size_t samples = 0, held_out = 0, left_out = 0;
  bool has_resumed = false;
  std::vector<double> rejected;  ///< After each round: the share of new runs' points.
  std::vector<std::string> files;
  std::string shape;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<Curve> curves;
  std::vector<Term> terms;
  std::vector<double> deviations;  ///< Held-out errors over their standard deviations, rising.
  std::optional<double> false_alarms;
  std::vector<std::pair<std::string, double>> parameters;  ///< Fitted along with the weights.
  std::vector<Setting> settings;
  std::vector<std::string> overrides, warnings;
  Seconds seconds;

  /// The share of held-out errors within this many standard deviations.
  double share_within(double sigmas) const;
};

std::string to_json(const Training& training);
std::string to_text(const Training& training);
std::string to_html(const Training& training);

/// Writes `files`, by name and content, with report.html and result.json. Throws InputError.
void write_files(const Training& training, const std::filesystem::path& folder,
                 std::vector<std::pair<std::string, std::string>> files);

}  // namespace saltus::report
