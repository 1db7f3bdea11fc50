#include <cmath>

#include "support.hpp"

namespace saltus::study {
namespace {

using Numbers = std::vector<double>;
using Texts = std::vector<std::string>;

TEST_F(CaseTest, ReadsEveryTable) {
  const Case study = load(R"(format = 1
    time = { start = 0, stop = 3, rtol = 1e-6, scheme = "dopri5", max_step = 1, max_steps = 1e5 }
    data = { file = "d.csv", sigma = { y = 0.5 } }
    objective = { final = "x", integral = "x^2" }
    output = { interval = 0.25 }
    gradient = { memory_mb = 2 }
    [parameters]
    x0 = { value = 3, min = 1 }
    k = {}
    on = false
    [fit]
    method = "lbfgsb"
    loss = "soft-l1"
    loss_scale = 2
    starts = 4
    seed = 9
    max_iterations = 7
    profile = true
    confidence = 0.9
    absolute_sigma = true)");
  const march::Problem& problem = study.problem;
  ASSERT_EQ(problem.free.size(), 2U);
  const auto numbers = [](const march::FreeParameter& p) { return Numbers{p.value, p.min, p.max}; };
  EXPECT_EQ(numbers(problem.free[0]), (Numbers{3, 1, INFINITY}));
  EXPECT_EQ(numbers(problem.free[1]), (Numbers{0.5, 0, 10}));
  const march::Experiment& experiment = problem.experiments.at(0);
  EXPECT_EQ(experiment.parameters.at("on"), 0);
  EXPECT_EQ(experiment.stop, 3);
  EXPECT_EQ(experiment.final_terms.size(), 2U);
  ASSERT_EQ(experiment.measurements.size(), 2U);
  EXPECT_EQ(experiment.measurements[0].sigma, 1);
  EXPECT_EQ(experiment.measurements[1].sigma, 0.5);
  EXPECT_TRUE(std::isnan(experiment.measurements[1].value.at(1)));
  EXPECT_EQ(problem.loss.kind, march::Loss::Kind::soft_l1);
  EXPECT_EQ(problem.loss.scale, 2);
  EXPECT_EQ(problem.adjoint_memory, 2U << 20U);
  EXPECT_EQ(study.trace_interval, 0.25);
  EXPECT_EQ(study.fit.method, fit::Method::lbfgsb);
  EXPECT_EQ(study.fit.starts, 4U);
  EXPECT_EQ(study.fit.seed, 9U);
  EXPECT_EQ(study.fit.max_iterations, 7U);
  EXPECT_EQ(study.fit.confidence, 0.9);
  EXPECT_TRUE(study.fit.profile && study.fit.absolute_sigma);
  EXPECT_EQ(study.warnings, Texts{});
}

TEST_F(CaseTest, GivesEachExperimentItsOwnSettings) {
  const march::Problem problem = load(R"(
    parameters = { k = { value = 1 }, x0 = 4 }
    [[data]]
    file = "d.csv"
    parameters = { x0 = { max = 5 } }
    [[data]]
    file = "d.csv"
    start = 0.5
    trim = true
    parameters = { k = 2 }
    [[data]]
    name = "long"
    file = "d.csv"
    stop = 9)")
                                     .problem;
  ASSERT_EQ(problem.free.size(), 2U);
  EXPECT_EQ(problem.label(1), "d.x0");
  EXPECT_EQ(problem.free[1].value, 4);
  const auto& runs = problem.experiments;
  EXPECT_TRUE(runs.at(0).parameters.empty());
  EXPECT_EQ(runs[0].stop, 2);
  EXPECT_EQ(runs.at(1).name, "d-2");
  EXPECT_EQ(runs[1].parameters, (std::map<std::string, double>{{"k", 2}, {"x0", 4}}));
  EXPECT_EQ(runs[1].measurements.at(0).time, (Numbers{1, 2}));
  EXPECT_EQ(runs.at(2).stop, 9);
}

TEST_F(CaseTest, NamesTheLineOfEachMistake) {
  const std::string data = "[data]\nfile = 'd.csv'\n";
  const std::vector<Texts> cases{
      {"format = 2\nnovel = 1", ":2:", "newer"},
      {"[tim]", ":2:", "did you mean 'time'"},
      {"[time]\nstop = 1\nrtoll = 1", ":4:", "did you mean 'rtol'"},
      {"[time]\nstop = '1'", ":3:", "'time.stop' must be a number"},
      {"[time]\nstop = nan", ":3:", "must be a number"},
      {"[time]\nstop = 1,5", ":3:", "0.5"},
      {"[time]\nstart = 2\nstop = 1", ":4:", "not after"},
      {"[time]\nrtol = 1e-6", ":2:", "no stop time"},
      {"[time]\nrtol = 0", ":3:", "greater than 0"},
      {"[time]\nrtol = 1e-6\nstep = 0.1", ":4:", "remove one"},
      {"[time]\nscheme = 'radau'", ":3:", "radau5"},
      {"[time]\nscheme = 'implicit-euler'", ":3:", "step"},
      {"[time]\nmax_steps = 1.5", ":3:", "whole number"},
      {"[objective]\nfinal = 'z'", ":3:", "z"},
      {"data = 'd.csv'", ":2:", "[[data]]"},
      {"[data]\ntime = 't'", ":2:", "'file'"},
      {"[data]\nfile = 'none.csv'", ":3:", "no file"},
      {data + "sigma = 0", ":4:", "greater than 0"},
      {data + "sigma = { z = 1 }", ":4:", "'z'"},
      {data + "columns = { xx = 'x' }", ":4:", "no output 'xx'"},
      {data + "columns = { height = 'x' }", ":4:", "x = \"height\""},
      {data + "stop = 1.5", ":4:", "d.csv:4", "after the stop"},
      {data + "start = 0.5", ":4:", "d.csv:2", "before the start"},
      {data + "start = 3\nstop = 4\ntrim = true", ":2:", "no measurement"},
      {data + "[parameters]\nx00 = 1", ":5:", "did you mean 'x0'"},
      {data + "[parameters]\nx = 1", ":5:", "not a parameter"},
      {data + "[parameters]\nk = -1", ":5:", "model's min"},
      {data + "[parameters]\nk = true", ":5:", "must be a number"},
      {data + "[parameters]\nk = { value = 11 }", ":5:", "above its max"},
      {data + "[parameters]\nk = { min = 1, max = 1 }", ":5:", "not below"},
      {data + "[parameters]\nk = { valu = 1 }", ":5:", "'value'"},
      {data + "[parameters]\nn = {}", ":5:", "cannot be free"},
      {data + "[parameters]\nn = 1.5", ":5:", "whole number"},
      {data + "parameters = { k = 1 }\n[parameters]\nk = {}", ":6:", "no effect"},
      {data + "[inputs]\nfile = 'd.csv'", ":4:", "no inputs"},
      {data + "[fit]\nloss = 'hubert'", ":5:", "'huber'"},
      {data + "[fit]\nconfidence = 95", ":5:", "0.95"},
      {data + "[output]\ninterval = 1e-12", ":5:", "rows"},
      {"[[data]]\nfile = 'd.csv'\nname = 'a'\n[[data]]\nfile = 'd.csv'\nname = 'a'", ":7:", "two"},
  };
  for (Texts each : cases) {
    each[1] = "case.toml" + each[1];
    EXPECT_TRUE(refuses([&] { load(each[0]); }, {each.begin() + 1, each.end()})) << each[0];
  }
}

TEST_F(CaseTest, KnowsEachKindByItsKeysOrItsFile) {
  write("parts.toml", "[model]\nkind = 'coupled'\n");
  EXPECT_TRUE(refuses([&] { load_case(folder_ / "parts.toml"); }, {":1:", "parts"}));
  write("a.fmu", "PK");
  EXPECT_TRUE(refuses([&] { load_case(folder_ / "a.fmu"); }, {"a.fmu", "archive"}));
}

TEST_F(CaseTest, TakesABareModel) {
  const auto file = folder_ / "m.mo";
  EXPECT_TRUE(refuses([&] { load_case(file); }, {"m.mo: ", "--set time.stop"}));
  EXPECT_EQ(load_case(file, {"time.stop=4"}).problem.experiments.at(0).stop, 4);
  model("Real x(start = 1);", "der(x) = -x; annotation(experiment(StartTime = 1, StopTime = 3));");
  const march::Experiment experiment = load_case(file).problem.experiments.at(0);
  EXPECT_EQ(experiment.start, 1);
  EXPECT_EQ(experiment.stop, 3);
  model("Real x(start = 1);", "der(x) = -rate;");
  EXPECT_TRUE(refuses([&] { load_case(file); }, {"m.mo:4:", "rate"}));
}

TEST_F(CaseTest, ReadsInputs) {
  model("input Real u; Real x(start = 0);", "der(x) = u;");
  const std::string tables = "time.stop = 2\n[inputs]\nfile = 'u.csv'\nhold = 'linear'";
  EXPECT_TRUE(refuses([&] { load("time.stop = 2"); }, {"case.toml:1:", "'u'", "[inputs]"}));

  write("u.csv", "t,u\n0,1\n0.5,\n1,1\n1,5\n1,5\n2,5\n");
  const Case study = load(tables);
  const march::Input& input = study.problem.experiments.at(0).inputs.at(0);
  EXPECT_EQ(input.time, (Numbers{0, 1, 1, 2}));
  EXPECT_EQ(input.value, (Numbers{1, 1, 5, 5}));
  EXPECT_EQ(input.hold, march::Hold::linear);
  EXPECT_EQ(study.warnings, Texts{});
  EXPECT_TRUE(mentions(load(tables, {"time.stop=3"}).warnings, "covers times 0 to 2"));

  write("u.csv", "t,u\n1,1\n0,1\n1,5\n");
  EXPECT_TRUE(refuses([&] { load(tables); }, {"u.csv:4:", "conflicting", "line 2"}));
}

TEST_F(CaseTest, WarnsOfCalendarYearsWithoutAStart) {
  write("d.csv", "t,x\n1900,1\n1920,2\n");
  EXPECT_TRUE(mentions(load("data.file = 'd.csv'").warnings, "long before"));
  EXPECT_EQ(load("data.file = 'd.csv'", {"time.start=0"}).warnings, Texts{});
}

TEST_F(CaseTest, ProtectsDataFromBeingReplacedByResults) {
  write("trace.csv", "time,x\n0,1\n1,2\n");
  const Case study = load("data.file = 'trace.csv'");
  EXPECT_TRUE(refuses([&] { require_output_folder(study, folder_); }, {"trace.csv", "--out"}));
}

TEST_F(CaseTest, AppliesOverrides) {
  const Case study = load(
      "parameters = { k = { value = 1, max = 5 }, x0 = 1 }\ntime.rtol = 1e-6\n"
      "[[data]]\nfile = 'd.csv'\n[[data]]\nfile = 'd.csv'",
      {"parameters.k=9", "parameters.\"k\" = .25", "parameters.x0.min=0", "parameters.n=3",
       "data[1].sigma=2", "data.0.name=2024", "data[1].columns={ y = 'x' }", "time.step=0.5",
       "objective.final=x^2 + 1", "fit.loss=huber"});
  const march::Problem& problem = study.problem;
  EXPECT_EQ(problem.start_values(), (Numbers{0.25, 1}));
  EXPECT_EQ(problem.free[0].max, 5);
  EXPECT_EQ(problem.experiments.at(0).name, "2024");
  EXPECT_EQ(problem.experiments[0].parameters.at("n"), 3);
  EXPECT_EQ(problem.experiments.at(1).measurements.at(0).output, "y");
  EXPECT_EQ(problem.experiments[1].measurements[0].sigma, 2);
  EXPECT_EQ(problem.loss.kind, march::Loss::Kind::huber);
  EXPECT_EQ(study.refine({}).description, "step 0.25");
}

TEST_F(CaseTest, NamesTheOverrideAtFault) {
  const std::vector<Texts> cases{
      {"time.stop", "KEY=VALUE"},
      {"time..stop=1", "KEY=VALUE"},
      {"data[0.sigma=1", "KEY=VALUE"},
      {"time.stop=", "no value"},
      {"time.stop=1,5", "must be a number"},
      {"time.stop=1\nstart=0", "must be a number"},
      {"time.stop=1", "after the stop"},
      {"time.rtl=1", "'rtol'"},
      {"tim.rtol=1", "'time'"},
      {"time.stop.a=1", "single value"},
      {"parameters.k=20", "above"},
      {"parameters.k.min=2", "below"},
      {"parameters.k={ value", "TOML"},
      {"data.sigma=1", "data[0]"},
      {"data[2].sigma=1", "2 entries"},
      {"objective.final=z", "z"},
  };
  for (const Texts& each : cases) {
    const auto work = [&] {
      load("time.stop = 2\nparameters.k.value = 1\ndata = [{ file = 'd.csv' }, { file = 'd.csv' }]",
           {each[0]});
    };
    EXPECT_TRUE(refuses(work, {"--set " + each[0] + ": ", each[1]})) << each[0];
  }
}

}  // namespace
}  // namespace saltus::study
