#include "fit/formula.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

namespace saltus::fit::testing {
namespace {

class FormulaStepper final : public march::Stepper {
 public:
  FormulaStepper(const Formula& formula, march::Setup setup)
      : formula_(formula), setup_(std::move(setup)) {}

  march::StepReport start(std::span<const double> parameters, march::Sweep /*sweep*/,
                          march::Journal& /*journal*/) override {
    parameters_.assign(parameters.begin(), parameters.end());
    gradient_.assign(setup_.free.size(), 0);
    time_ = setup_.start;
    return {.time = time_};
  }
  march::StepReport step(double limit, march::Journal& /*journal*/,
                         march::Record* record) override {
    if (record) record->push(time_);
    time_ = limit;
    return {.time = time_};
  }
  void outputs(std::span<double> values) override {
    values[0] = formula_(time_, parameters_).real();
  }
  void output_tangents(std::span<double> tangents) override {
    for (std::size_t j = 0; j < setup_.free.size(); ++j) tangents[j] = slope(j);
  }
  void save(march::Record& snapshot) override { snapshot.push(time_); }
  void restore(march::Record& snapshot) override { time_ = snapshot.pop(); }
  void reverse_outputs(std::span<const double> weights) override {
    for (std::size_t j = 0; j < gradient_.size(); ++j) gradient_[j] += weights[0] * slope(j);
  }
  bool reverse_step(march::Record& record) override {
    time_ = record.pop();
    return true;
  }
  void reverse_start(std::span<double> gradient) override {
    std::ranges::copy(gradient_, gradient.begin());
  }

 private:
  double slope(std::size_t j) const {
    constexpr double tiny = 1e-60;
    std::vector<Number> shifted = parameters_;
    shifted[setup_.free[j]].imag(tiny);
    return formula_(time_, shifted).imag() / tiny;
  }

  const Formula& formula_;
  march::Setup setup_;
  std::vector<Number> parameters_;
  Numbers gradient_;
  double time_ = 0;
};

class FormulaModel final : public march::Model {
 public:
  FormulaModel(Formula formula, std::size_t count, double accuracy)
      : formula_(std::move(formula)), accuracy_(accuracy) {
    for (std::size_t j = 0; j < count; ++j) {
      signature_.parameters.push_back(
          {.name = j < 26 ? std::string(1, static_cast<char>('a' + j)) : std::to_string(j)});
    }
    signature_.outputs = {{.name = "y"}};
    signature_.timeless = true;
  }
  const march::Signature& signature() const override { return signature_; }
  std::unique_ptr<march::Stepper> stepper(const march::Setup& setup) const override {
    return std::make_unique<FormulaStepper>(formula_, setup);
  }
  double accuracy() const override { return accuracy_; }

 private:
  Formula formula_;
  double accuracy_;
  march::Signature signature_;
};

}  // namespace

march::Problem curve(Formula formula, const Numbers& start, Numbers time, Numbers value,
                     double accuracy) {
  march::Problem problem;
  problem.model = std::make_shared<FormulaModel>(std::move(formula), start.size(), accuracy);
  problem.experiments.emplace_back().measurements = {{"y", std::move(time), std::move(value)}};
  for (std::size_t j = 0; j < start.size(); ++j) {
    problem.free.push_back({problem.model->signature().parameters[j].name, start[j]});
  }
  return problem;
}

march::Problem scalar(const std::function<Number(Parameters)>& formula, const Numbers& start,
                      double accuracy) {
  march::Problem problem =
      curve([formula](double, Parameters p) { return formula(p); }, start, {}, {}, accuracy);
  problem.experiments[0] = {.final_terms = {"y"}};
  return problem;
}

Numbers grid(std::size_t count, double first, double spacing) {
  Numbers time(count);
  for (std::size_t i = 0; i < count; ++i) time[i] = first + spacing * static_cast<double>(i);
  return time;
}

Numbers synthetic(const Formula& formula, const Numbers& truth, const Numbers& time, double sigma,
                  std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  const auto uniform = [&] { return static_cast<double>((engine() >> 11) + 1) * 0x1p-53; };
  const std::vector<Number> parameters(truth.begin(), truth.end());
  Numbers values;
  for (const double t : time) {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    const double noise = radius * std::cos(2 * std::numbers::pi * uniform());
    values.push_back(formula(t, parameters).real() + sigma * noise);
  }
  return values;
}

bool warns(const Summary& summary, const std::string& words) {
  return std::ranges::any_of(summary.warnings, [&](const std::string& warning) {
    return warning.find(words) != std::string::npos;
  });
}

void expect_minimum(const Summary& summary, const Numbers& values, double tolerance) {
  EXPECT_EQ(summary.outcome, Outcome::converged) << summary.reason;
  ASSERT_EQ(summary.estimates.size(), values.size());
  for (std::size_t j = 0; j < values.size(); ++j) {
    EXPECT_NEAR(summary.estimates[j].value, values[j],
                tolerance * (values[j] == 0 ? 1 : std::abs(values[j])))
        << summary.estimates[j].name << " after " << summary.evaluations << " evaluations";
  }
}

}  // namespace saltus::fit::testing
