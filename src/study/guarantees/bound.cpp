#include <fmt/format.h>

#include <random>

#include "base/suggest.hpp"
#include "base/words.hpp"
#include "certify/tube.hpp"
#include "study/guarantees/guarantees.hpp"

namespace saltus::study {
namespace {

using report::Guarantee;

void choose_outputs(const Inquiry& inquiry, std::vector<std::string>& names) {
  const std::vector<march::Variable>& all = inquiry.study.problem.model->signature().outputs;
  std::vector<std::string> known;
  for (const march::Variable& output : all) {
    if (!output.hidden) known.push_back(output.name);
  }
  const Node* const listed = inquiry.table.find("outputs");
  names = listed != nullptr ? listed->as_names() : known;
  if (names.empty()) inquiry.table.fail("the model has no variable to enclose; declare one");
  for (const std::string& name : names) {
    const auto found = std::ranges::find(all, name, &march::Variable::name);
    if (found == all.end())
      blame({listed, &inquiry.table})
          .fail(fmt::format("the model has no variable {}; {}", quote(name),
                            suggest_name(name, known)));
    inquiry.result.outputs.push_back({name, found->unit});
  }
}

// The corners come first, if they are few, and then seeded random points.
void sample(const Inquiry& inquiry, const std::vector<double>& times) {
  march::Problem problem = inquiry.study.problem;
  std::vector<march::Measurement>& wanted = problem.experiments[0].measurements;
  problem.experiments[0].stop = times.back();
  wanted.clear();
  Guarantee& result = inquiry.result;
  for (Guarantee::Output& output : result.outputs) {
    wanted.push_back({output.name, times, std::vector<double>(times.size())});
    output.sampled.resize(times.size());
  }
  const Node* const key = inquiry.table.find("samples");
  const std::size_t n = inquiry.box.size(), count = key != nullptr ? key->as_count(0)
                                                    : n == 0       ? 1
                                                                   : 200;
  march::Evaluator evaluator(std::move(problem), {inquiry.limits.control.cancel});
  std::mt19937_64 random(inquiry.study.fit.seed);
  std::size_t failed = 0;
  for (; result.samples < count && inquiry.limits.elapsed() < inquiry.limits.seconds / 4 &&
         !inquiry.limits.are_reached();
       ++result.samples) {
    const bool is_corner = n < 7 && result.samples >> n == 0;
    std::vector<double> point(n);
    for (std::size_t i = 0; i < n; ++i) {
      const double share = is_corner ? static_cast<double>((result.samples >> i) % 2)
                                     : std::ldexp(static_cast<double>(random() >> 11), -53);
      point[i] = std::lerp(inquiry.box[i].lower(), inquiry.box[i].upper(), share);
    }
    const march::Evaluation& found = evaluator.evaluate(point);
    failed += found.usable() ? 0 : 1;
    for (std::size_t c = 0; c < found.residuals.size() && found.usable(); ++c) {
      Guarantee::Span& span = result.outputs[c / times.size()].sampled[c % times.size()];
      span = {std::min(span.low, found.residuals[c]), std::max(span.high, found.residuals[c])};
    }
  }
  if (failed > 0)
    result.warnings.push_back(fmt::format(
        "{} of {} sampled runs fail, and the enclosure says nothing of a run after it fails",
        failed, result.samples));
}

// The runs are an independent witness, though only as accurate as their steps.
void warn_of_escapes(Guarantee& result) {
  for (const Guarantee::Output& output : result.outputs) {
    const double size = std::max(std::abs(output.extremes.low), std::abs(output.extremes.high));
    for (std::size_t k = 0; k < output.enclosed.size(); ++k) {
      const double beyond = std::max(output.enclosed[k].low - output.sampled[k].low,
                                     output.sampled[k].high - output.enclosed[k].high);
      if (!(beyond > 1e-3 * size + 1e-9)) continue;
      result.warnings.push_back(
          fmt::format("at time {:.6g}, a sampled run of {} is {:.2g} outside the enclosure, which "
                      "holds for the "
                      "exact equations; the runs need a smaller time.rtol or time.step",
                      result.times[k], quote(output.name), beyond));
      return;
    }
  }
}

}  // namespace

void enclose_outputs(const Inquiry& inquiry) {
  constexpr std::size_t rows = 200;
  Guarantee& result = inquiry.result;
  if (inquiry.study.problem.experiments.size() > 1)
    throw InputError("an enclosure is of one experiment; keep one [data]");
  std::vector<std::string> names;
  choose_outputs(inquiry, names);
  const certify::Course course = certify::make_courses(inquiry.study.problem, names)[0];
  std::vector<double> times(course.stop > course.start ? rows + 1 : 1);
  for (std::size_t k = 0; k < times.size(); ++k)
    times[k] = std::lerp(course.start, course.stop, static_cast<double>(k) / rows);
  sample(inquiry, times);

  const auto is_tight = [&](const certify::Tube& tube) {
    for (std::size_t j = 0; j < names.size() && tube.rows.size() == times.size(); ++j) {
      const Guarantee::Span& seen = result.outputs[j].sampled.back();
      if (!(tube.rows.back()[j].width() <=
            1.01 * (seen.high - seen.low) + 1e-7 * std::abs(seen.high)))
        return false;
    }
    return tube.rows.size() == times.size();
  };
  const Node* const pieces = inquiry.table.find("pieces");
  const certify::Tube tube = certify::enclose_outputs(course, inquiry.box, times,
                                                      pieces != nullptr  ? pieces->as_count(1)
                                                      : times.size() > 1 ? 32
                                                                         : 4096,
                                                      inquiry.limits, is_tight);
  result.is_whole = tube.rows.size() == times.size();
  times.resize(tube.rows.size());
  result.times = times;
  result.boxes = tube.pieces;
  for (std::size_t j = 0; j < names.size(); ++j) {
    for (const certify::Box& row : tube.rows)
      result.outputs[j].enclosed.push_back({row[j].lower(), row[j].upper()});
    result.outputs[j].sampled.resize(times.size());
    result.outputs[j].extremes = {tube.extremes[j].lower(), tube.extremes[j].upper()};
  }
  warn_of_escapes(result);
  warn_of_domain(tube.doubt, result.warnings);
  result.answer = result.is_whole ? "enclosed" : "partial";
  result.headline = result.is_whole ? "Every outcome is enclosed" : "The enclosure ends early";
  if (result.is_whole) return;
  result.status = march::Status::failed;
  result.failure =
      fmt::format("the enclosure {} at time {:.6g}, and holds until then; {}",
                  inquiry.limits.are_reached() ? "is cut short" : "blows up", tube.reached,
                  inquiry.limits.are_reached() ? "raise bound.time_limit"
                                               : "narrow the ranges, or raise bound.pieces");
}

void find_consistent(const Inquiry& inquiry) {
  const Node &key = *inquiry.table.find("error"), *const given = inquiry.table.find("resolution");
  const std::vector<certify::Course> courses = certify::make_courses(inquiry.study.problem, {});
  if (courses[0].readings.empty() || inquiry.box.empty())
    key.fail("a set of parameters needs free ones, and measurements under [data]; add them");
  const double resolution = given != nullptr         ? given->as_positive()
                            : inquiry.box.size() < 3 ? 1.0 / 1024
                                                     : 1.0 / 256;
  const certify::Paving paving =
      certify::find_consistent(courses, inquiry.box, key.as_positive(), resolution, inquiry.limits);
  Guarantee& result = inquiry.result;
  inquiry.add_boxes(paving.holding, paving);
  result.boxes = paving.boxes;
  result.settings.insert(result.settings.end(),
                         {{"bound.error", key.number}, {"bound.resolution", resolution}});
  const bool is_empty = paving.holding.empty() && paving.open.empty();
  result.answer = is_empty ? "empty" : paving.holding.empty() ? "unknown" : "consistent";
  result.headline =
      is_empty ? "No parameters in the box agree with the measurements"
      : paving.holding.empty()
          ? "Any parameters that agree with the measurements are enclosed, but there may be none"
          : "All parameters that agree with the measurements are enclosed";
  if (!inquiry.limits.are_reached()) return;
  result.status = march::Status::stalled;
  result.warnings.emplace_back(
      "the time ran out, so the open boxes are coarser than asked; raise bound.time_limit");
}

}  // namespace saltus::study
