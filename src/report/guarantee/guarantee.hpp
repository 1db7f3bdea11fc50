// Everything that `saltus bound` or `saltus prove` found out.
#pragma once

#include "report/findings.hpp"

namespace saltus::report {

struct Guarantee {
  struct Span {
    double low = HUGE_VAL, high = -HUGE_VAL;
  };
  using Box = std::vector<Span>;
  struct Output {
    std::string name, unit;
    std::vector<Span> enclosed, sampled;  ///< By time.
    Span extremes;
  };

  Heading heading;
  march::Status status = march::Status::ok;
  std::string failure;
  std::string answer;  ///< Such as "proved" or "enclosed".
  std::string headline;
  std::vector<std::string> names;  ///< Of the free parameters.
  Box box;

  std::vector<double> times;  ///< Those that were reached.
  bool is_whole = false;      ///< The last is the stop.
  std::vector<Output> outputs;

  std::vector<Box> inside, open;
  double inside_share = 0, open_share = 0;
  std::vector<double> counterexample;
  std::optional<double> violated_at;

  std::size_t boxes = 0, samples = 0;
  std::vector<Setting> settings;
  std::vector<std::string> overrides, warnings;
  Seconds seconds;

  /// Around the boxes that are inside or open.
  Box hull() const;
};

std::string to_json(const Guarantee& found);
std::string to_text(const Guarantee& found);
std::string to_html(const Guarantee& found);

/// Writes result.json, report.html, and bounds.csv or boxes.csv. Throws InputError.
void write_files(const Guarantee& found, const std::filesystem::path& folder);

/// For a global fit's page and summary.
std::string certificate_figure(const Certificate& certificate, double objective);
std::string certificate_text(const Certificate& certificate, double objective);

}  // namespace saltus::report
