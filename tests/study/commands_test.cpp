#include "study/commands.hpp"

#include <fmt/format.h>

#include <cmath>

#include "support.hpp"

namespace saltus::study {
namespace {

using march::Derivative;
using march::Status;

// Passes everything on, but scales the derivatives of one sweep or both.
class SkewedStepper : public march::Stepper {
 public:
  SkewedStepper(std::unique_ptr<Stepper> inner, double tangent, double adjoint)
      : inner_(std::move(inner)), tangent_(tangent), adjoint_(adjoint) {}
  march::StepReport start(std::span<const double> parameters, march::Sweep sweep,
                          march::Journal& journal) override {
    return inner_->start(parameters, sweep, journal);
  }
  march::StepReport step(double limit, march::Journal& journal, march::Record* record) override {
    return inner_->step(limit, journal, record);
  }
  void outputs(std::span<double> values) override { inner_->outputs(values); }
  void output_tangents(std::span<double> tangents) override {
    inner_->output_tangents(tangents);
    for (double& value : tangents) value *= tangent_;
  }
  void save(march::Record& snapshot) override { inner_->save(snapshot); }
  void restore(march::Record& snapshot) override { inner_->restore(snapshot); }
  void reverse_outputs(std::span<const double> weights) override {
    inner_->reverse_outputs(weights);
  }
  bool reverse_step(march::Record& record) override { return inner_->reverse_step(record); }
  void reverse_start(std::span<double> gradient) override {
    inner_->reverse_start(gradient);
    for (double& value : gradient) value *= adjoint_;
  }

 private:
  std::unique_ptr<Stepper> inner_;
  double tangent_;
  double adjoint_;
};

class SkewedModel : public march::Model {
 public:
  SkewedModel(std::shared_ptr<const Model> inner, double tangent, double adjoint)
      : inner_(std::move(inner)), tangent_(tangent), adjoint_(adjoint) {}
  const march::Signature& signature() const override { return inner_->signature(); }
  double accuracy() const override { return inner_->accuracy(); }
  std::unique_ptr<march::Stepper> stepper(const march::Setup& setup) const override {
    return std::make_unique<SkewedStepper>(inner_->stepper(setup), tangent_, adjoint_);
  }

 private:
  std::shared_ptr<const Model> inner_;
  double tangent_;
  double adjoint_;
};

Case skewed(Case study, double tangent, double adjoint) {
  study.problem.model = std::make_shared<SkewedModel>(study.problem.model, tangent, adjoint);
  study.refine = [refine = study.refine, tangent, adjoint](const std::vector<double>& times) {
    Refinement refinement = refine(times);
    refinement.model = std::make_shared<SkewedModel>(refinement.model, tangent, adjoint);
    return refinement;
  };
  return study;
}

class Commands : public CaseTest {
 protected:
  // Synthetic measurements of 3 exp(-0.7 t), off by `wobble` up and down in turn.
  Case decay(double wobble, const std::vector<std::string>& overrides = {}) const {
    std::string text = "t,x\n";
    for (int i = 0; i < 8; ++i) {
      text += fmt::format("{},{}\n", i, 3 * std::exp(-0.7 * i) + (i % 2 == 0 ? wobble : -wobble));
    }
    write("d.csv", text);
    return load("data.file = 'd.csv'\nparameters = { k = {}, x0 = {} }", overrides);
  }
};

testing::AssertionResult passes(const report::Result& result) {
  if (result.check && result.check->passed && result.warnings.empty()) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << result.failure << testing::PrintToString(result.warnings);
}

TEST_F(Commands, GradMatchesTheClosedForm) {
  const Case study = load(
      "time = { stop = 2, rtol = 1e-10 }\nparameters = { k = {}, x0 = {} }\n"
      "objective = { final = '3 * x', integral = 'x' }");
  const double left = std::exp(-1.0);
  for (const Derivative mode : {Derivative::tangent, Derivative::adjoint}) {
    const march::Evaluation found = grad(study, mode).evaluation;
    EXPECT_EQ(found.derivative, mode);
    EXPECT_NEAR(found.objective, 4 + 2 * left, 1e-8);
    EXPECT_NEAR(found.gradient.at(0), 4 * left - 8, 1e-8);
    EXPECT_NEAR(found.gradient.at(1), 2 + left, 1e-8);
  }
}

TEST_F(Commands, NeedSomethingToDifferentiate) {
  EXPECT_TRUE(refuses([&] { fit(load("data.file = 'd.csv'")); }, {"case.toml: ", "k = { value"}));
  EXPECT_TRUE(refuses([&] { grad(load("time.stop = 1\nparameters.k = {}")); },
                      {"case.toml: ", "no objective"}));
}

TEST_F(Commands, FitRecoversTheParametersAndTracesThem) {
  const report::Result result = fit(decay(0));
  EXPECT_EQ(result.status, Status::ok);
  EXPECT_NEAR(result.values.at(0), 0.7, 1e-6);
  EXPECT_NEAR(result.values.at(1), 3, 1e-6);
  EXPECT_EQ(result.evaluation.runs.at(0).trace.values.at(0), result.values[1]);
  EXPECT_EQ(result.cells.size(), 8U);
}

TEST_F(Commands, CancelledFitKeepsItsBestPointWithATrace) {
  std::atomic<bool> cancel{false};
  const Case study = decay(0.1);
  const report::Result result = fit(study, {&cancel, [&](const Progress&) { cancel = true; }});
  EXPECT_EQ(result.status, Status::interrupted);
  EXPECT_EQ(result.evaluation.runs.at(0).trace.time.back(), 7);
  EXPECT_NEAR(result.evaluation.objective, result.fit->objective.value(), 1e-6);
}

TEST_F(Commands, AnInputBesideTheDataIsNoMeasurement) {
  model("parameter Real k = 1; input Real u; Real x, U;", "der(x) = k * u; U = 2 * x;");
  write("d.csv", "t,u,x\n0,1,0\n1,1,2.1\n2,1,3.9\n");
  const std::string tables = "parameters.k = {}\ninputs.file = 'd.csv'\ndata.file = 'd.csv'\n";
  const report::Result result = fit(load(tables));
  EXPECT_EQ(result.cells.size(), 3U);
  // Regression through the origin: the squares sum to 0.018, with 2 degrees of freedom.
  EXPECT_NEAR(result.fit->estimates[0].std_error.value(), std::sqrt(0.018 / 2 / 5), 1e-7);
  EXPECT_TRUE(refuses([&] { load(tables + "data.columns = { x = 'x', u = 'u' }"); },
                      {"case.toml:5: ", "'u' is an input"}));
  write("d.csv", "t,u\n0,1\n1,1\n");
  EXPECT_TRUE(refuses([&] { load(tables); }, {"'u' is an input"}));
}

TEST_F(Commands, ALoggersMarkForAFailedReadingIsReported) {
  write("d.csv", "t,x,y\n0,2,1010\n1,-999,999\n2,1,990\n");
  const std::vector<std::string> warnings = load("data.file = 'd.csv'").warnings;
  EXPECT_EQ(warnings.size(), 1U);
  EXPECT_TRUE(mentions(warnings, "d.csv:3: -999 in column 'x'"));
  EXPECT_TRUE(load("data = { file = 'd.csv', missing = [-999] }").warnings.empty());
}

TEST_F(Commands, FitReportsOutputsWhoseSigmasDoNotEvenOutTheNoise) {
  std::string table = "t,x,y\n";
  for (int t = 0; t < 20; ++t) {
    const double x = 2 * std::exp(-0.2 * t);
    const double wobble = t % 2 == 0 ? 0.01 : -0.01;
    table += std::to_string(t) + "," + std::to_string(x + wobble) + "," +
             std::to_string(x + 20 * wobble) + "\n";
  }
  write("d.csv", table);
  const std::string tables = "parameters.k = {}\ndata.file = 'd.csv'\n";
  EXPECT_TRUE(mentions(fit(load(tables)).warnings, "residuals of y are about 0.2 sigma"));
  EXPECT_TRUE(fit(load(tables + "data.sigma.y = 20")).warnings.empty());
}

TEST_F(Commands, RepeatedWarningsAreGivenOnce) {
  write("d.csv", "t,x\n0,1\n1,2\nnote\n");
  EXPECT_EQ(run(load("data = [{ file = 'd.csv' }, { file = 'd.csv' }]")).warnings.size(), 1U);
}

TEST_F(Commands, CheckPassesRightGradients) {
  for (const char* change : {"time.rtol=1e-4", "time.rtol=1e-13", "time.step=0.1", "parameters.k=0",
                             "parameters.k=1e-14", "parameters.k.max=0.5", "parameters.x0=0",
                             "fit.loss=cauchy", "time.scheme=radau5", "time.scheme=trbdf2"}) {
    EXPECT_TRUE(passes(check(decay(0.1, {change})))) << change;
  }
}

TEST_F(Commands, CheckRaisesNoAlarmAtAnOptimum) {
  for (const double wobble : {0.0, 0.1}) {
    Case study = decay(wobble);
    const std::vector<double> best = fit(study).values;
    for (std::size_t j = 0; j < best.size(); ++j) study.problem.free[j].value = best[j];
    EXPECT_TRUE(passes(check(study))) << wobble;
  }
  EXPECT_TRUE(passes(
      check(load("time.stop = 2\nparameters.k = {}\nobjective.final = '(x - 2 * exp(-1))^2'"))));
}

TEST_F(Commands, CheckCatchesAGradientThatIsOffByAHundredthOfAPercent) {
  const Case study = decay(0.1, {"parameters.k=1"});  // Far from where its derivative is 0.
  EXPECT_TRUE(passes(check(skewed(study, 1, 1))));
  for (const auto& [tangent, adjoint] : {std::pair(1.0001, 1.0), {1.0, 1.0001}, {1.0001, 1.0001}}) {
    const report::Result result = check(skewed(study, tangent, adjoint));
    EXPECT_EQ(result.status, Status::failed);
    EXPECT_FALSE(result.check->passed);
    EXPECT_TRUE(mentions({result.failure}, "'k'"));
  }
}

TEST_F(Commands, CheckAllowsForAnEventOnTheGridOfFixedSteps) {
  model("parameter Real k = 0.2, tau = 6; Real x(start = 1), y(start = 0);",
        "der(x) = -1.5 * x; der(y) = 1.5 * x - k * y; when time >= tau then reinit(x, pre(x) + 1); "
        "end when;");
  EXPECT_TRUE(
      passes(check(load("time = { stop = 12, step = 0.06, scheme = 'trbdf2' }\n"
                        "parameters = { k = {}, tau = {} }\nobjective.final = 'y'"))));
}

TEST_F(Commands, CheckFailsAtAJump) {
  model("parameter Real p = 1; Real y;", "y = if p > 1 then 2 else p;");
  EXPECT_EQ(check(load("parameters.p = {}\nobjective.final = 'y'")).status, Status::failed);
}

TEST_F(Commands, CheckGivesBothSlopesOfAKink) {
  model("parameter Real p = 1; Real y;", "y = if p > 1 then 3 * p - 2 else p;");
  const Case study = load("parameters.p = {}\nobjective.final = 'y'");
  const report::Result result = check(study);
  EXPECT_EQ(result.status, Status::ok);
  EXPECT_TRUE(result.check->derivatives.at(0).one_sided);
  EXPECT_TRUE(mentions(result.warnings, "1 below and 3 above, and the gradient is that below"));
}

TEST_F(Commands, CheckMeasuresTheStepErrorWithNothingFree) {
  const report::Result result =
      check(load("time = { stop = 2, step = 0.5, scheme = 'implicit-euler' }"));
  EXPECT_EQ(result.status, Status::ok);
  EXPECT_TRUE(result.check->derivatives.empty());
  const report::StepCheck& row = result.check->step_errors.at(0);
  EXPECT_EQ(row.name, "final x");
  EXPECT_NEAR(row.value, 2 / std::pow(1.25, 4), 1e-9);
  EXPECT_NEAR(row.refined, 2 / std::pow(1.125, 8), 1e-9);
  EXPECT_TRUE(mentions(result.warnings, "too coarse"));
}

}  // namespace
}  // namespace saltus::study
