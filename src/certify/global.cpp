#include "certify/global.hpp"

#include <fmt/format.h>

#include <numeric>
#include <queue>

#include "base/team.hpp"
#include "certify/assess.hpp"
#include "fit/task.hpp"
#include "saltus/base/error.hpp"
#include "saltus/march/evaluator.hpp"

namespace saltus::certify {
namespace {

constexpr std::size_t most_open = 4'000'000;

bool is_algebraic(const Goal& goal) {
  const Course& first = goal.courses[0];
  return goal.courses.size() == 1 && first.nominals.empty() && first.inputs.empty() &&
         first.readings.empty() && first.start == first.stop && first.final_terms.size() == 1 &&
         first.final_terms[0] + 1 == first.outputs.results.size();
}

Goal goal_of(const march::Problem& problem, const fit::Constraints& constraints) {
  if (problem.loss.kind != march::Loss::Kind::squares)
    throw InputError("a global fit takes the loss \"squares\" only; remove fit.loss");
  std::vector<std::string> gaps;
  std::vector<Goal::Constraint> allowed;
  for (const fit::Constraint& each : constraints.list) {
    using enum fit::Constraint::Sense;
    gaps.push_back(each.gap);
    allowed.push_back(
        {{each.sense == at_most ? -HUGE_VAL : 0, each.sense == at_least ? HUGE_VAL : 0},
         each.path});
  }
  const Box box = box_of(problem);
  std::vector<Course> courses = make_courses(problem, gaps);
  const std::size_t order = courses[0].nominals.empty() ? 2 : box.size() < 3 ? 5 : 3;
  return {std::move(courses), allowed, box, {box.size(), order}};
}

class Searcher {
 public:
  Searcher(const march::Problem& problem, fit::Options local, const fit::Constraints& constraints,
           const Gaps& gaps, const Limits& limits)
      : problem_(problem),
        local_(std::move(local)),
        task_{constraints},
        gaps_(gaps),
        limits_(limits),
        goal_(goal_of(problem, constraints)) {}

  Search run() {
    local_.profile = false;
    local_.control = {limits_.control.cancel};
    descend_from(problem_.start_values());
    local_.starts = local_.threads = 1;
    open_.push({-HUGE_VAL, 0, goal_.box});
    Team team(limits_.threads);
    const bool is_plain = is_algebraic(goal_);
    while (!open_.empty() && open_.top().floor < cutoff() && open_.size() < most_open &&
           !limits_.are_reached()) {
      const std::vector<Node> batch = take(std::clamp<std::size_t>(open_.size() / 4, 1, 64));
      std::vector<Assessment> found(batch.size());
      const std::size_t share = is_plain && goal_.constraints.empty() ? 8 : 1;
      team.run((batch.size() + share - 1) / share, [&](std::size_t first, std::size_t /*member*/) {
        for (std::size_t k = first * share; k < std::min(batch.size(), (first + 1) * share); ++k) {
          found[k] = is_plain ? assess_algebraic(goal_, batch[k].box, cutoff(),
                                                 batch[k].number > 0 && batch[k].number < 20)
                              : assess_runs(goal_, batch[k].box, cutoff(), limits_);
        }
      });
      for (std::size_t k = 0; k < batch.size(); ++k) absorb(batch[k], std::move(found[k]));
      mark(false);
    }
    mark(true);
    result_.floor = floor_;
    result_.open = !open_.empty() && open_.top().floor < cutoff() ? open_.size() : 0;
    return result_;
  }

 private:
  struct Node {
    double floor;
    std::size_t number;
    Box box;
    bool operator<(const Node& other) const {
      return std::tie(floor, number) > std::tie(other.floor, other.number);
    }
  };

  double cutoff() const { return best_ < HUGE_VAL ? best_ - 0.999 * gaps_.allowed(best_) : best_; }

  std::vector<Node> take(std::size_t count) {
    std::vector<Node> batch;
    for (; batch.size() < count && open_.top().floor < cutoff(); open_.pop())
      batch.push_back(open_.top());
    return batch;
  }

  void descend_from(const std::vector<double>& point) {
    march::Problem problem = problem_;
    for (std::size_t j = 0; j < point.size(); ++j) problem.free[j].value = point[j];
    const fit::Solution found = fit::solve(problem, local_, task_);
    const fit::Summary& summary = found.summary;
    const bool is_feasible = found.standings.size() >= goal_.constraints.size() &&
                             std::ranges::all_of(found.standings, &fit::Standing::met);
    if (!is_feasible || !(summary.objective.value_or(HUGE_VAL) < best_)) return;
    best_ = summary.objective.value_or(HUGE_VAL);
    result_.point = summary.values();
  }

  // A local fit starts from a point that promises a gain, and else ever more rarely.
  void absorb(const Node& node, Assessment found) {
    ++result_.boxes;
    if (result_.doubt.empty()) result_.doubt = found.doubt;
    found.floor = std::max(found.floor, node.floor);
    if (!(found.floor < cutoff())) return;
    const bool is_promising = found.promise < std::min(cutoff(), broken_promise_);
    if (is_promising || (result_.boxes >= next_descent_ && !limits_.are_reached())) {
      descend_from(found.point);
      if (!is_promising) next_descent_ *= best_ < HUGE_VAL ? 8 : 2;
      if (is_promising && found.promise < cutoff() && ++broken_ > 20 + result_.boxes / 500)
        broken_promise_ = found.promise;
    }
    const auto is_smaller = [](const Interval& a, const Interval& b) {
      return a.width() < 0.3 * b.width();
    };
    const auto shrunk = std::inner_product(found.box.begin(), found.box.end(), node.box.begin(),
                                           std::size_t{0}, std::plus(), is_smaller);
    const std::vector<Box> parts =
        2 * shrunk > found.box.size() ? std::vector<Box>{found.box} : halves(found.box, goal_.box);
    if (parts.empty()) stuck_ = std::min(stuck_, found.floor);
    for (const Box& part : parts) open_.push({found.floor, ++count_, part});
  }

  void mark(bool is_last) {
    floor_ = std::max(floor_,
                      std::min({cutoff(), stuck_, open_.empty() ? HUGE_VAL : open_.top().floor}));
    if (!is_last && result_.boxes < next_mark_) return;
    next_mark_ = result_.boxes + 1 + std::min<std::size_t>(result_.boxes / 20, 5000);
    result_.history.push_back({limits_.elapsed(), floor_, best_});
    limits_.show(fmt::format("best {:.6g}, floor {:.6g}, gap {:.2g}, {} boxes open", best_, floor_,
                             best_ - floor_, open_.size()));
  }

  const march::Problem& problem_;
  fit::Options local_;
  const fit::Task task_;
  const Gaps gaps_;
  const Limits& limits_;
  const Goal goal_;
  std::priority_queue<Node> open_;
  double best_ = HUGE_VAL, floor_ = -HUGE_VAL, stuck_ = HUGE_VAL, broken_promise_ = HUGE_VAL;
  std::size_t count_ = 0, next_descent_ = 8, next_mark_ = 0, broken_ = 0;
  Search result_;
};

}  // namespace

double Gaps::allowed(double objective) const {
  return std::max(absolute, relative * std::abs(objective));
}

Search search_globally(const march::Problem& problem, const fit::Options& local,
                       const fit::Constraints& constraints, const Gaps& gaps,
                       const Limits& limits) {
  return Searcher(problem, local, constraints, gaps, limits).run();
}

}  // namespace saltus::certify
