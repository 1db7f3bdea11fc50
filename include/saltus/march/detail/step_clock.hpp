// Where the steps of a step model end, and what its inputs are there.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "saltus/base/error.hpp"
#include "saltus/march/detail/step_types.hpp"
#include "saltus/march/model.hpp"

namespace saltus::march::detail {

inline std::string text(double number) {
  std::array<char, 32> digits{};
  char* const first = digits.data();
  return {first,
          std::to_chars(first, first + digits.size(), number, std::chars_format::general, 12).ptr};
}

class StepClock {
 public:
  StepClock(const StepOptions& options, const Setup& setup)
      : start_(setup.start),
        step_(options.step),
        whole_steps_(options.whole_steps),
        tables_(setup.inputs),
        next_row_(tables_.size()),
        inputs_(tables_.size()),
        slopes_(tables_.size()) {
    // Times summed from many decimal steps drift by more than a few units in the last place.
    const double latest = std::max(std::abs(setup.start), std::abs(setup.stop));
    slack_ = 1e-9 * step_ + 4 * std::numeric_limits<double>::epsilon() * latest;
    if (!(slack_ < step_ / 8)) {
      throw InputError("a step of " + text(step_) + " is lost in the rounding of times near " +
                       text(latest) + "; use a longer step, or count time from the start");
    }
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      const Input& table = tables_[i];
      if (table.time.empty() || table.time.size() != table.value.size()) {
        throw InputError("input '" + table.name + "' needs at least one row, and a value per time");
      }
      inputs_[i] = table.value[0];
      if (table.time.back() > start_ || table.time.size() > 1) varying_.push_back(i);
    }
  }

  double time() const { return time_; }
  std::span<const double> inputs() const { return inputs_; }
  std::span<const double> slopes() const { return slopes_; }

  void reset() { move_to(start_); }

  /// The inputs follow from the time alone, so this also serves to go back.
  void move_to(double time) {
    time_ = time;
    next_bend_ = std::numeric_limits<double>::infinity();
    for (const std::size_t i : varying_) read_input(i);
  }

  /// Whether `limit` differs from now by rounding only.
  bool has_reached(double limit) const { return limit <= time_ + slack_; }

  /// The end of the next step. Of ends that differ by rounding, `limit` wins, then the grid.
  double step_end(double limit) const {
    if (has_reached(grid(count_))) ++count_;
    if (has_reached(grid(count_)) || !has_reached(grid(count_ - 1))) {
      count_ = std::floor((time_ - start_) / step_) + 1;
      if (has_reached(grid(count_))) ++count_;
    }
    double end = grid(count_);
    if (whole_steps_ && limit < end - slack_) {
      throw InputError("time " + text(limit) + " lies between the steps at " + text(time_) +
                       " and " + text(end) + ", and this model takes whole steps only; " +
                       "put measurements and the stop time on its grid");
    }
    if (!whole_steps_ && next_bend_ < end - slack_) end = next_bend_;
    return limit <= end + slack_ ? limit : end;
  }

 private:
  double grid(double count) const { return start_ + count * step_; }

  void read_input(std::size_t i) {
    const Input& table = tables_[i];
    const std::vector<double>& times = table.time;
    std::size_t& next = next_row_[i];
    while (next < times.size() && has_reached(times[next])) ++next;
    while (next > 0 && !has_reached(times[next - 1])) --next;

    inputs_[i] = table.value[next == 0 ? 0 : next - 1];
    slopes_[i] = 0;
    if (next == times.size()) return;
    next_bend_ = std::min(next_bend_, times[next]);
    if (next > 0 && table.hold == Hold::linear) {
      slopes_[i] = (table.value[next] - inputs_[i]) / (times[next] - times[next - 1]);
      inputs_[i] += slopes_[i] * std::max(time_ - times[next - 1], 0.0);
    }
  }

  double start_;
  double step_;
  bool whole_steps_;
  double slack_ = 0;  // Times closer than this are the same time.
  double time_ = 0;
  mutable double count_ = 1;  // Of the grid point that was last aimed at, which spares a division.
  double next_bend_ = 0;      // The next row of any input.
  std::vector<Input> tables_;
  std::vector<std::size_t> varying_;
  std::vector<std::size_t> next_row_;
  std::vector<double> inputs_;
  std::vector<double> slopes_;
};

}  // namespace saltus::march::detail
