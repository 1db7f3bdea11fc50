#include "study/train/account.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/words.hpp"
#include "surrogate/predictor.hpp"

namespace saltus::study::train {

void add_network(const surrogate::Surrogate& learnt, report::Training& result) {
  result.heading.title = "Surrogate of " + learnt.origin;
  for (const surrogate::Input& input : learnt.inputs)
    result.inputs.push_back({input.name, input.unit, input.range.min, input.range.max});
  const std::vector<surrogate::Layer>& layers = learnt.members[0];
  std::vector<std::size_t> widths{learnt.inputs.size()};
  for (const surrogate::Layer& layer : layers) widths.push_back(layer.bias.size());
  result.shape += fmt::format(
      "{}{}{} {}", result.shape.empty() ? "" : "; ",
      learnt.members.size() > 1 ? fmt::format("{} members of ", learnt.members.size()) : "",
      fmt::join(widths, "-"),
      surrogate::activation_names[static_cast<std::size_t>(layers[0].activation)]);
}

void add_courses(const std::vector<surrogate::Course>& courses, report::Training& result) {
  for (const surrogate::Course& course : courses) {
    report::Training::Curve& curve = result.curves.emplace_back();
    curve.epochs = course.epochs;
    curve.iterations = course.iterations;
    curve.best = course.best_loss;
    for (const auto& [step, training, held_out] : course.history) {
      curve.steps.push_back(static_cast<double>(step));
      curve.training.push_back(training);
      curve.held_out.push_back(held_out);
    }
  }
}

report::Training::Output compare(std::string name, std::string unit, std::vector<double> truth,
                                 std::vector<double> predicted) {
  double square = 0;
  for (std::size_t p = 0; p < truth.size(); ++p) square += std::pow(predicted[p] - truth[p], 2);
  const double error = std::sqrt(square / static_cast<double>(truth.size()));
  const bool varies = std::ranges::min(truth) < std::ranges::max(truth);
  const double share = varies ? error / surrogate::scale_of(truth, 0, 1).deviation : NAN;
  return {std::move(name), std::move(unit), error, share, std::move(truth), std::move(predicted)};
}

void add_held_out(const surrogate::Surrogate& learnt, const surrogate::Samples& held_out,
                  report::Training& result, std::vector<std::string>& warnings) {
  const std::size_t n = held_out.inputs, m = held_out.outputs,
                    count = result.held_out = held_out.size();
  const surrogate::Predictor predictor(std::make_shared<const surrogate::Surrogate>(learnt), false);
  std::vector<std::vector<double>> truths(m), predictions(m);
  std::vector<double> found(predictor.width());
  Array scratch;
  double alarms = 0;
  for (std::size_t p = 0; p < count; ++p) {
    predictor.evaluate(std::span(held_out.x).subspan(p * n, n), 1, found, scratch);
    alarms += found[m] < 1 ? 1 : 0;
    for (std::size_t j = 0; j < m; ++j) {
      const double miss =
          predictions[j].emplace_back(found[j]) - truths[j].emplace_back(held_out.y[p * m + j]);
      if (found[m + 1 + j] > 0) result.deviations.push_back(std::abs(miss) / found[m + 1 + j]);
    }
  }
  result.false_alarms = alarms / static_cast<double>(count);
  std::ranges::sort(result.deviations);
  constexpr double poor_share = 0.3;
  std::size_t poor = 0;
  for (std::size_t j = 0; j < m; ++j) {
    const auto& output =
        result.outputs.emplace_back(compare(learnt.outputs[j].label(), learnt.outputs[j].unit,
                                            std::move(truths[j]), std::move(predictions[j])));
    if (!(output.share > poor_share) || ++poor > 3) continue;
    warnings.push_back(
        fmt::format("the held-out error of {} is {:.0f}% of its own spread, which the guard does "
                    "not mend; it may be noisy, jump, or "
                    "depend on more inputs, or else try more samples or wider layers",
                    quote(output.name), 100 * output.share));
  }
}

}  // namespace saltus::study::train
