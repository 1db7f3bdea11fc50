#include "march/tracer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "saltus/base/error.hpp"

namespace saltus::march {
namespace {

constexpr double default_intervals = 500;
constexpr double most_followed_steps = 20'000;
constexpr double most_traced_jumps = 100'000;
constexpr double most_numbers = 5e8;
constexpr std::size_t most_bytes_with_arrays = std::size_t{1} << 30;

// A model with very many outputs gets fewer rows, lest its files dwarf the run.
double rows_within(double numbers, std::size_t outputs, double least, double most) {
  return std::clamp(std::floor(numbers / static_cast<double>(outputs + 1)), least, most);
}

double grid_intervals(std::size_t outputs) {
  return 50 * rows_within(1e5, outputs, 1, default_intervals / 50);
}

}  // namespace

std::size_t array_width(const Signature& signature) {
  std::size_t width = 0;
  for (const ArrayOutput& array : signature.arrays) {
    width += signature.axes.at(array.axis).places.size();
  }
  return width;
}

Tracer::Tracer(Stepper& stepper, const Setup& setup, const Signature& signature,
               std::optional<double> interval, Trace& trace)
    : stepper_(stepper),
      trace_(trace),
      start_(setup.start),
      span_(setup.stop - setup.start),
      interval_(interval.value_or(span_ / grid_intervals(signature.outputs.size()))),
      follow_steps_(!interval),
      last_time_(setup.start),
      row_(signature.outputs.size()),
      arrays_(array_width(signature)) {
  if (interval &&
      !(interval_ > 0 && span_ / interval_ * static_cast<double>(row_.size() + 1) < most_numbers)) {
    throw InputError(fmt::format("an output interval of {} is too small; raise it", interval_));
  }
  // Growing would copy a wide trace several times, which can take longer than the run.
  if (arrays_.empty() && span_ > 0) {
    const double numbers = (1.5 * span_ / interval_ + 2) * static_cast<double>(row_.size());
    trace_.values.reserve(static_cast<std::size_t>(std::min(numbers, 1e7)));
  }
}

double Tracer::grid_time() const {
  const auto k = static_cast<double>(next_grid_point_);
  // Dividing gives 0.3 where multiplying by 0.1 gives 0.30000000000000004.
  const double per_unit = std::round(1 / interval_);
  const bool whole = std::abs(per_unit * interval_ - 1) < 1e-14;
  return start_ + (whole ? k / per_unit : k * interval_);
}

// Shrinking steps are followed too, so that the trace of a blow-up goes to its end.
bool Tracer::worth_a_row(double time, double step) const {
  const double last = trace_.time.back();
  const double followed = rows_within(2e7, row_.size(), 50, most_followed_steps);
  return follow_steps_ && (step < 0.5 * traced_step_ ||
                           time - last >= std::min(span_ / followed, 0.1 * (last - start_)));
}

// Early rows are spaced geometrically, so that a fast first transient shows on a log axis.
void Tracer::fill_early_gap(double time) {
  constexpr double ratio = 1.3;
  while (follow_steps_) {
    const double last = trace_.time.back();
    const double next = start_ + ratio * (last - start_);
    if (!(next > last && next + 0.1 * (next - start_) < time)) return;
    if (next < last_time_ || !stepper_.interpolate(next, row_)) return;
    add_row(next);
  }
}

void Tracer::add_row(double time) {
  if (!trace_.time.empty() && trace_.time.back() == time &&
      std::equal(row_.rbegin(), row_.rend(), trace_.values.rbegin())) {
    return;
  }
  trace_.time.push_back(time);
  trace_.values.insert(trace_.values.end(), row_.begin(), row_.end());
}

void Tracer::add_row_with_arrays(double time) {
  const std::size_t rows = trace_.time.size();
  if ((rows + 1) * (row_.size() + arrays_.size()) * sizeof(double) > most_bytes_with_arrays) {
    throw NumericalError(fmt::format(
        "at time {:.10g}, the trace fills its {} GiB with {} rows of profiles; give an output "
        "interval, measure at fewer times, or take longer steps or fewer cells",
        time, most_bytes_with_arrays >> 30, rows));
  }
  stepper_.arrays(arrays_);
  trace_.time.push_back(time);
  trace_.values.insert(trace_.values.end(), row_.begin(), row_.end());
  trace_.arrays.insert(trace_.arrays.end(), arrays_.begin(), arrays_.end());
}

void Tracer::add_current(double time) {
  stepper_.outputs(row_);
  if (arrays_.empty()) {
    add_row(time);
  } else {
    add_row_with_arrays(time);
  }
}

// Arrays are not interpolated, so an interval picks the first step that reaches each multiple.
void Tracer::add_whole_step(const StepReport& step, bool required) {
  required |= follow_steps_ || step.jumped || step.convergence != Convergence::converged;
  for (; !follow_steps_ && grid_time() <= step.time + 1e-9 * interval_; ++next_grid_point_) {
    required = true;
  }
  if (required) add_current(step.time);
}

void Tracer::add_step(const StepReport& step, bool required) {
  if (!arrays_.empty()) {
    add_whole_step(step, required);
    return;
  }
  // Most steps of a long run lie far from any row.
  if (!follow_steps_ && !required && !step.jumped &&
      step.time < start_ + (static_cast<double>(next_grid_point_) - 0.26) * interval_) {
    last_time_ = step.time;
    return;
  }
  const double rounding = std::min(
      4 * std::numeric_limits<double>::epsilon() * std::max(std::abs(step.time), std::abs(start_)),
      0.25 * interval_);
  fill_early_gap(std::min(step.time, grid_time()));
  const double length = step.time - std::exchange(last_time_, step.time);
  for (; grid_time() <= step.time + rounding; ++next_grid_point_) {
    const double time = grid_time();
    if (time < step.time - rounding && stepper_.interpolate(time, row_)) {
      add_row(time);
    } else {
      required = true;
    }
  }
  const auto most_jumps =
      static_cast<std::size_t>(rows_within(2e7, row_.size(), 50, most_traced_jumps));
  if (!(required || (step.jumped && ++jumps_ <= most_jumps) || worth_a_row(step.time, length))) {
    return;
  }
  traced_step_ = length;
  if (step.jumped && stepper_.interpolate(step.time, row_)) add_row(step.time);
  add_current(step.time);
}

}  // namespace saltus::march
