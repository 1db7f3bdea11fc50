#include "certify/assess.hpp"
#include "certify/ode/flow.hpp"

namespace saltus::certify {
namespace {

class Assessor {
 public:
  Assessor(const Goal& goal, const Box& box, double cutoff)
      : goal_(goal), box_(box), n_(box.size()), cutoff_(cutoff) {}

  Assessment run(const Limits& limits) {
    for (const Course& course : goal_.courses) {
      if (!follow(course, limits)) return {};
    }
    const std::vector<double> least = linear_fit();
    Assessment found{(squares_ + finals_).lower(), box_, point_of(box_, least), HUGE_VAL, doubt_};
    if (!finals_.is_bounded()) return found;
    double promise = 0;
    program_.tops = {row_below(tangent_bound(least, promise).flattened(), n_)};
    if (!program_.limits.empty()) program_.tops.push_back(program_.solve());
    for (const Row& row : program_.tops) {
      found.floor = std::max(found.floor, row.least());
      if (row.constant == HUGE_VAL || !tighten(row.less(cutoff_), box_, found.box)) return {};
    }
    for (const Row& row : program_.limits) {
      if (!tighten(row, box_, found.box)) return {};
    }
    if (is_whole_ && goal_.constraints.empty()) found.promise = promise;
    return found;
  }

 private:
  // False if the box is ruled out.
  bool follow(const Course& course, const Limits& limits) {
    Flow::Options options{.tolerance = 1e-9, .is_impatient = true};
    bool is_possible = true;
    if (std::ranges::any_of(goal_.constraints, &Goal::Constraint::is_path)) {
      options.watch = [&](std::span<const Interval> gaps) {
        for (std::size_t k = 0; k < goal_.constraints.size(); ++k)
          is_possible =
              is_possible && !(goal_.constraints[k].is_path &&
                               intersection(gaps[k], goal_.constraints[k].allowed).is_empty());
        return is_possible;
      };
    }
    Flow flow(course, goal_.basis, box_, limits, options);
    const bool has_finals = !course.final_terms.empty();
    const std::vector<Flow::Output>* outputs = nullptr;
    for (const Course::Reading& reading : course.readings) {
      const bool is_new = outputs == nullptr || reading.time > flow.time();
      if (!flow.advance(reading.time)) break;
      if (is_new) outputs = &flow.outputs();
      const Flow::Output& output = (*outputs)[reading.output];
      const Interval weight = inverse(Interval(reading.sigma));
      squares_ += 0.5 * square((output.range - reading.value) * weight);
      if (squares_.is_empty() || (!has_finals && squares_.lower() > cutoff_)) return false;
      if (output.form.range().is_bounded())
        residuals_.push_back(Polynomial(weight) * (output.form - reading.value));
    }
    const bool has_finished = flow.advance(course.stop);
    if (has_finished) is_possible = is_possible && conclude(course, flow.outputs());
    if (!has_finished && has_finals) finals_ = Interval::whole();
    is_whole_ = is_whole_ && has_finished;
    if (doubt_.empty()) doubt_ = flow.doubt();
    return is_possible;
  }

  bool conclude(const Course& course, const std::vector<Flow::Output>& outputs) {
    for (const std::size_t k : course.final_terms) {
      finals_ += outputs[k].range;
      final_form_ = final_form_ + outputs[k].form;
    }
    for (std::size_t k = 0; k < goal_.constraints.size(); ++k) {
      if (intersection(outputs[k].range, goal_.constraints[k].allowed).is_empty()) return false;
      add_limits(
          outputs[k].form, goal_.constraints[k].allowed,
          [&](const Polynomial& f) { return row_below(f, n_); }, program_);
    }
    return !finals_.is_empty();
  }

  std::vector<double> linear_fit() const {
    std::vector<double> gradient(n_), hessian(n_ * n_);
    for (std::size_t i = 0; i < n_; ++i) {
      gradient[i] = final_form_.term(1 + i);
      for (const Polynomial& r : residuals_) {
        gradient[i] += r.term(0) * r.term(1 + i);
        for (std::size_t j = 0; j < n_; ++j) hessian[i * n_ + j] += r.term(1 + i) * r.term(1 + j);
      }
    }
    return minimise_on_cube(gradient, hessian);
  }

  // For any y, r^2 / 2 >= y r - y^2 / 2. With the residuals of the linear fit as y, that loses only
  // their curvature times their size. Each y is shrunk by its residual's error.
  Polynomial tangent_bound(std::span<const double> least, double& promise) const {
    const auto linear = [&](const Polynomial& f) {
      double sum = f.term(0);
      for (std::size_t i = 0; i < n_; ++i) sum += f.term(1 + i) * least[i];
      return sum;
    };
    promise = linear(final_form_);
    Polynomial sum = final_form_;
    for (const Polynomial& r : residuals_) {
      const double y = linear(r);
      promise += y * y / 2;
      const double shrunk = y - std::clamp(y, -r.error(), r.error());
      sum = sum + shrunk * (r - Polynomial(Interval(shrunk) / 2));
    }
    return sum;
  }

  const Goal& goal_;
  const Box& box_;
  const std::size_t n_;
  const double cutoff_;
  Interval squares_, finals_;
  Polynomial final_form_;
  std::vector<Polynomial> residuals_;
  Program program_;
  bool is_whole_ = true;
  std::string doubt_;
};

}  // namespace

Assessment assess_runs(const Goal& goal, const Box& box, double cutoff, const Limits& limits) {
  return Assessor(goal, box, cutoff).run(limits);
}

}  // namespace saltus::certify
