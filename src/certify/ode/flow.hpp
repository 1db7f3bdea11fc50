// Encloses the solutions of a course's differential equation, for all parameters in a box.
//
// Each state is a polynomial in the parameters, plus a Deviation. A step is a Taylor series in
// time, whose remainder is bounded over a box that is proved to hold the step. While a guard is
// undecided, steps are of first order and take both branches, so they hold sliding motion too.
#pragma once

#include <functional>

#include "certify/course.hpp"
#include "certify/limits.hpp"
#include "certify/ode/deviation.hpp"
#include "certify/polynomial.hpp"
#include "certify/series.hpp"

namespace saltus::certify {

/// An interval, and its derivative in one direction.
struct Sloped {
  Sloped(const Interval& at = 0, const Interval& by = 0) : value(at), slope(by) {}
  Interval value, slope;

  friend Sloped operator-(const Sloped& a) { return {-a.value, -a.slope}; }
  friend Sloped operator+(const Sloped& a, const Sloped& b) {
    return {a.value + b.value, a.slope + b.slope};
  }
  friend Sloped operator-(const Sloped& a, const Sloped& b) { return a + -b; }
  friend Sloped operator*(const Sloped& a, const Sloped& b) {
    return {a.value * b.value, a.slope * b.value + a.value * b.slope};
  }
  friend Sloped apply_smoothly(const Function& f, const Sloped& x) {
    if (!is_smooth(f, x.value)) return {Interval::whole(), Interval::whole()};
    return {bound::detail::value(f, x.value), bound::detail::slope(f, x.value) * x.slope};
  }
};

inline Polynomial apply_smoothly(const Function& f, const Polynomial& x) {
  return apply_within(f, x, Interval::whole());
}

class Flow {
 public:
  struct Options {
    double tolerance = 1e-13;  ///< Of a step's remainder, over the state's size.
    /// Gives up once the box would be better split.
    bool is_impatient = false;
    std::size_t slices = 4;  ///< Of a step, for `watch`.
    /// Gets the outputs over each stretch of time. False ends the run.
    std::function<bool(std::span<const Interval> outputs)> watch;
  };
  struct Output {
    Polynomial form;
    Interval range;
  };

  /// All but the options must outlive it.
  Flow(const Course& course, const Basis& basis, const Box& box, const Limits& limits,
       Options options);

  /// False if it ends before.
  bool advance(double until);
  double time() const { return time_; }
  /// They last until the next call.
  const std::vector<Output>& outputs();

  /// A function that may have been used outside its domain so far, or nothing.
  const std::string& doubt() const { return doubt_; }

 private:
  static constexpr std::size_t order = 10;

  Box variables(const Box& states, const Interval& times) const;
  std::vector<Polynomial> forms(std::vector<Polynomial> states, const Interval& times) const;
  std::vector<Polynomial> whole_states() const;
  Interval input_at(std::size_t k, const Interval& times, Interval* slope = nullptr) const;
  bool flows(const Ranges& ranges) const;
  void note_doubt(const Tape& tape, const Ranges& ranges);
  template <class T, class Fixed>
  std::vector<T> expand(Series<T>& series, const Ranges& ranges, std::vector<T> states,
                        const Interval& times, std::size_t count, const Fixed& fixed) const;

  bool smooth_step(double limit);
  bool find_step(double limit, Box& terms, double& end);
  bool rough_step(double limit);
  Interval beyond_faces(std::size_t i, const Box& around, const Interval& times,
                        const Interval& rate);
  void watch(const Box& states, const Interval& times);
  bool is_hopeless(std::size_t i) const;
  void settle(double end, const Box& known);

  const Course& course_;
  const Box& box_;
  const Limits& limits_;
  const Options options_;
  const std::size_t n_;
  double time_, step_;
  std::size_t steps_ = 0;
  bool has_ended_ = false, has_switched_ = false;
  std::string doubt_;

  std::vector<Polynomial> parameters_, centres_, fixed_, values_;
  Deviation deviation_;
  Box states_;
  std::vector<double> sizes_;
  std::vector<Output> outputs_;
  Ranges here_, around_, spare_;
  Series<Interval> plain_;
  Series<Sloped> sloped_;
  Series<Polynomial> full_;
};

}  // namespace saltus::certify
