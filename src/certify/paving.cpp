#include "certify/paving.hpp"

#include <fmt/format.h>

#include <deque>

#include "base/team.hpp"
#include "certify/ode/flow.hpp"

namespace saltus::certify {
namespace {

struct Finding {
  bool may_hold = true, may_fail = false;
  std::string doubt;

  void require(const Interval& value, const Interval& allowed) {
    may_hold = may_hold && !intersection(value, allowed).is_empty();
    may_fail = may_fail || !(allowed.contains(value.lower()) && allowed.contains(value.upper()));
  }
  void conclude(const Flow& flow, bool has_finished) {
    if (doubt.empty()) doubt = flow.doubt();
    may_fail = may_fail || !has_finished || !doubt.empty();
  }
};

double longest_share(const Box& box, const Box& whole) {
  double longest = 0;
  for (std::size_t i = 0; i < box.size(); ++i) {
    if (!whole[i].is_point()) longest = std::max(longest, box[i].width() / whole[i].width());
  }
  return longest;
}

Paving pave(const Box& whole, double resolution, const Limits& limits,
            const std::function<Finding(const Box&)>& judge,
            const std::function<bool(const Box&)>& ends) {
  constexpr std::size_t most_boxes = 2'000'000;
  Paving paving;
  std::deque<Box> waiting{whole};
  Team team(limits.threads);
  for (bool has_ended = false;
       !waiting.empty() && !has_ended && paving.boxes < most_boxes && !limits.are_reached();) {
    std::vector<Finding> found(std::min<std::size_t>(waiting.size(), 64));
    team.run(found.size(),
             [&](std::size_t k, std::size_t /*member*/) { found[k] = judge(waiting[k]); });
    for (const Finding& finding : found) {
      const Box box = std::move(waiting.front());
      waiting.pop_front();
      ++paving.boxes;
      has_ended = has_ended || (finding.may_fail && ends(box));
      const bool is_open = finding.may_hold && finding.may_fail;
      const std::vector<Box> parts = is_open && longest_share(box, whole) > resolution
                                         ? halves(box, whole)
                                         : std::vector<Box>{};
      waiting.insert(waiting.end(), parts.begin(), parts.end());
      if (parts.empty())
        (is_open ? paving.open : finding.may_hold ? paving.holding : paving.failing).push_back(box);
      if (is_open && !finding.doubt.empty()) paving.doubt = finding.doubt;
    }
    limits.show(fmt::format("{} boxes tried, {} waiting", paving.boxes, waiting.size()));
  }
  paving.open.insert(paving.open.end(), waiting.begin(), waiting.end());
  if (paving.open.empty()) paving.doubt.clear();
  return paving;
}

}  // namespace

Paving prove(const std::vector<Course>& courses, const Box& box, const Limits& limits,
             const std::function<bool(std::span<const double>)>& refutes) {
  const Basis basis(box.size(), 4);
  const auto judge = [&](const Box& part) {
    Finding finding;
    const auto watch = [&](std::span<const Interval> outputs) {
      finding.require(outputs[0], 1);
      // A point cannot be split, so its run goes on to where the claim surely fails.
      return finding.may_hold &&
             (!finding.may_fail || std::ranges::all_of(part, &Interval::is_point));
    };
    // Time is cut more finely along with the box.
    const auto slices = static_cast<std::size_t>(std::min(16 / longest_share(part, box), 1024.0));
    for (const Course& course : courses) {
      Flow flow(course, basis, part, limits, {1e-12, true, slices, watch});
      const bool has_finished = flow.advance(course.stop);
      for (std::size_t k = 0; k < 2 && has_finished; ++k)
        finding.require(flow.outputs()[k].range, 1);
      finding.conclude(flow, has_finished);
    }
    return finding;
  };
  return pave(box, 1e-9, limits, judge, [&](const Box& part) { return refutes(middle_of(part)); });
}

Paving find_consistent(const std::vector<Course>& courses, const Box& box, double error,
                       double resolution, const Limits& limits) {
  const Basis basis(box.size(), 3);
  const auto judge = [&](const Box& part) {
    Finding finding;
    for (const Course& course : courses) {
      Flow flow(course, basis, part, limits, {.tolerance = 1e-10, .is_impatient = true});
      bool has_finished = true;
      for (const Course::Reading& reading : course.readings) {
        has_finished = finding.may_hold && flow.advance(reading.time);
        if (!has_finished) break;
        finding.require((flow.outputs()[reading.output].range - reading.value) / reading.sigma,
                        {-error, error});
      }
      finding.conclude(flow, has_finished);
    }
    return finding;
  };
  return pave(box, resolution, limits, judge, [](const Box& /*part*/) { return false; });
}

double share_of(const std::vector<Box>& boxes, const Box& whole) {
  double sum = 0;
  for (const Box& box : boxes) {
    double share = 1;
    for (std::size_t i = 0; i < box.size(); ++i)
      share *= whole[i].is_point() ? 1 : box[i].width() / whole[i].width();
    sum += share;
  }
  return sum;
}

}  // namespace saltus::certify
