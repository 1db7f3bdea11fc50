// Where macro steps end: on a grid, or where the error of the exchange allows.
//
// A connection's line misses its signal by h^2 y'' / 8, and a held value by h y' / 2. Both come
// from differences of the exchanged values, so judging a step costs no further run of the parts.
#pragma once

#include "couple/exchange.hpp"

namespace saltus::couple {

class Pacer {
 public:
  Pacer(const Wiring& wiring, const Schedule& schedule, const Options& options,
        const march::Setup& setup);

  /// Tangents steer the steps too.
  void reset(std::size_t lanes);
  /// At the end of a run.
  void warn_of_faint(march::Journal& journal) const;
  /// Of the macro step with this number. Chosen steps also end at `limit`, and repeat as they were.
  double end(std::size_t number, double from, double limit) const;
  bool may_reject(std::size_t number) const { return options_.rtol && number == ends_.size(); }
  /// Whether the members' last step stands. If not, the next try is shorter.
  bool approve(Window window, std::vector<Member>& members);
  /// After a step that failed or stalled. False if it cannot be shorter.
  bool shorten(Window window);
  /// Times closer than this are the same.
  double slack() const { return slack_; }

 private:
  struct Signal {
    double peak = 0;
    std::vector<double> early, late, slope;
  };

  const Wiring& wiring_;
  const Schedule& schedule_;
  const Options& options_;
  const double start_, stop_;
  const std::vector<double> sizes_;  // Of the free parameters.
  double slack_ = 0, shortest_ = 0, longest_ = 0;
  double proposal_ = 0, last_length_ = 0;
  std::vector<double> ends_;
  std::vector<Signal> signals_;  // [lane][link]
};

}  // namespace saltus::couple
