#include "certify/assess.hpp"
#include "certify/contract.hpp"

namespace saltus::certify {
namespace {

using bound::McCormick;

// The tape's last result is the objective.
class Assessor {
 public:
  Assessor(const Goal& goal, Box box, double cutoff)
      : goal_(goal),
        tape_(goal.courses[0].outputs),
        n_(box.size()),
        cutoff_(cutoff),
        objective_(tape_.results.back()),
        box_(std::move(box)) {}

  Assessment run(bool is_thorough) {
    if (!narrow() || !relax()) return {};
    Box part = box_;
    if (!goal_.constraints.empty() && !(solve() && (!is_thorough || tighten_sides(part))))
      return {};
    for (const Row& row : program_.tops) {
      floor_ = std::max(floor_, row.least());
      if (!tighten(row.less(cutoff_), box_, part)) return {};
    }
    for (const Row& row : program_.limits) {
      if (!tighten(row, box_, part)) return {};
    }
    if (point_.empty()) point_ = middle_of(part);
    return {floor_, part, point_, promise(point_), doubt_};
  }

 private:
  Box with_time(Box box) const {
    box.emplace_back(goal_.courses[0].stop);
    return box;
  }

  double promise(std::span<const double> point) {
    ranges_.find(tape_, with_time({point.begin(), point.end()}));
    for (std::size_t k = 0; k < goal_.constraints.size(); ++k) {
      if (intersection(ranges_[tape_.results[k]],
                       goal_.constraints[k].allowed + Interval(-1e-7, 1e-7))
              .is_empty())
        return HUGE_VAL;
    }
    return ranges_[objective_].is_bounded() ? ranges_[objective_].middle() : HUGE_VAL;
  }

  bool narrow() {
    Box allowed(tape_.results.size(), Interval::whole()), all = with_time(box_);
    for (std::size_t k = 0; k < goal_.constraints.size(); ++k)
      allowed[k] = goal_.constraints[k].allowed;
    allowed.back() = {-HUGE_VAL, cutoff_};
    for (int round = 0; round < 8; ++round) {
      if (!contract(tape_, allowed, all, ranges_)) return false;
      floor_ = std::max(floor_, ranges_[objective_].lower());
      if (goal_.constraints.empty()) slide_downhill(all);
      const bool has_settled = std::ranges::equal(
          box_, std::span(all).first(n_),
          [](const Interval& a, const Interval& b) { return b.width() >= 0.7 * a.width(); });
      box_.assign(all.begin(), all.end() - 1);
      if (has_settled) break;
    }
    return true;
  }

  // Where the objective is monotone, its least value is on a face.
  void slide_downhill(Box& all) {
    ranges_.find(tape_, all);
    if (!ranges_.entries[objective_].is_smooth) return;
    const Box slopes = gradient(tape_, ranges_, objective_, all.size());
    for (std::size_t i = 0; i < n_; ++i) {
      if (slopes[i].lower() >= 0 || slopes[i].upper() <= 0)
        all[i] = slopes[i].lower() >= 0 ? all[i].lower() : all[i].upper();
    }
  }

  template <class T, class Below>
  bool add_rows(std::vector<T> variables, const Below& below) {
    thread_local std::vector<T> values;
    variables.emplace_back(goal_.courses[0].stop);
    enclose<T>(tape_, variables, with_time(box_), ranges_, values);
    if (const Place place = ranges_.doubt(tape_); place != nowhere)
      doubt_ = name_of(tape_.code[place]);
    program_.tops.push_back(below(values[objective_]));
    floor_ = std::max({floor_, ranges_[objective_].lower(), program_.tops.back().least()});
    for (std::size_t k = 0; k < goal_.constraints.size(); ++k)
      add_limits(values[tape_.results[k]], goal_.constraints[k].allowed, below, program_);
    return floor_ <= cutoff_ && !ranges_[objective_].is_empty();
  }

  bool add_planes(std::span<const double> point) {
    std::vector<McCormick> variables(n_);
    for (std::size_t i = 0; i < n_; ++i) variables[i] = {box_[i], point[i], i};
    return add_rows(variables, [&](const McCormick& f) { return row_below(f, point, box_); });
  }

  bool relax() {
    if (!add_planes(middle_of(box_))) return false;
    if (goal_.basis.order < 2) return true;
    std::vector<Polynomial> variables(n_);
    for (std::size_t i = 0; i < n_; ++i) variables[i] = {goal_.basis, i, box_[i]};
    return add_rows(variables, [&](const Polynomial& f) { return row_below(f.flattened(), n_); });
  }

  // Kelley's method: new planes at each solution, while they raise the floor.
  bool solve() {
    for (int round = 0; round < 40; ++round) {
      std::vector<double> coordinates;
      const double before = floor_;
      floor_ = std::max(floor_, program_.tops.emplace_back(program_.solve(&coordinates)).least());
      if (floor_ > cutoff_ || floor_ == HUGE_VAL) return false;
      point_ = point_of(box_, coordinates);
      if (round > 0 && !(floor_ - before > 0.03 * (cutoff_ - before))) break;
      if (!add_planes(point_)) return false;
    }
    return true;
  }

  bool tighten_sides(Box& part) const {
    Program side{{}, program_.limits};
    for (const Row& row : program_.tops) side.limits.push_back(row.less(cutoff_));
    for (std::size_t k = 0; k < 2 * n_; ++k) {
      Row row{std::vector<double>(n_), 0};
      row.slopes[k / 2] = k % 2 == 0 ? 1 : -1;
      side.tops = {row};
      row.constant = side.solve().least();
      row.slopes[k / 2] *= -1;
      if (!tighten(row, box_, part)) return false;
    }
    return true;
  }

  const Goal& goal_;
  const Tape& tape_;
  const std::size_t n_;
  const double cutoff_;
  const Place objective_;
  Box box_;
  Ranges ranges_;
  Program program_;
  double floor_ = -HUGE_VAL;
  std::vector<double> point_;
  std::string doubt_;
};

}  // namespace

Assessment assess_algebraic(const Goal& goal, Box box, double cutoff, bool is_thorough) {
  return Assessor(goal, std::move(box), cutoff).run(is_thorough);
}

}  // namespace saltus::certify
