// Models that OpenModelica flattens. A script stands in for it, except in the last tests.
#include <cmath>
#include <map>
#include <optional>

#include "base/text_file.hpp"
#include "modelica/library/sources.hpp"
#include "saltus/march/evaluator.hpp"
#include "support.hpp"

namespace saltus::study {
namespace {

namespace fs = std::filesystem;

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs
class LibraryTest : public CaseTest {
 protected:
  void SetUp() override {
    CaseTest::SetUp();
    set("XDG_CACHE_HOME", (folder_ / "cache").string());
    set("MODELICAPATH", "");
    fs::create_directories(folder_ / "a \"lib\"/Lib");
    write("a \"lib\"/Lib/package.mo", R"(package Lib
      block Lag
        parameter Real k = 1; parameter Integer n = 2; final parameter Real twice = 2 * k;
        Real x[n](each start = 1, each fixed = true);
      equation der(x) = -twice * x; end Lag;
      model Two Lag lag[2](k = {1, 2}); end Two;
      record Loss parameter Real k = 1, twice = 2 * k; end Loss;
      record Data parameter Real x0 = 3; parameter Loss loss(k = x0 / 6); parameter Real more = 0; end Data;
      type Mode = enumeration(off, on);
      function rate input Loss loss; output Real r = loss.twice; algorithm end rate;
      model Part
        parameter Loss loss; parameter Mode mode = Mode.on; parameter Real x0;
        Real x(start = x0, fixed = true);
      equation der(x) = if mode == Mode.on then -rate(loss) * x else 0; end Part;
      model Nested
        parameter Data data(more = 1); Part part[2](each loss = data.loss, x0 = {1, data.x0});
        annotation(experiment(StopTime = 0.25));
      end Nested;
      model Broken Lag lag(kk = 1); end Broken;
    end Lib;)");
  }
  void TearDown() override {
    for (const auto& [name, old] : saved_) {
      old ? setenv(name.c_str(), old->c_str(), 1) : unsetenv(name.c_str());
    }
    CaseTest::TearDown();
  }

  void set(const std::string& name, const std::string& value) {
    const char* old = std::getenv(name.c_str());
    saved_.emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
    setenv(name.c_str(), value.c_str(), 1);
  }

  void install(const std::string& script) {
    fs::create_directories(folder_ / "bin");
    write("bin/omc", "#!/bin/sh\n" + script);
    fs::permissions(folder_ / "bin/omc", fs::perms::owner_all);
    set("OPENMODELICAHOME", folder_.string());
  }

  Case load_named(const std::string& name, const std::string& tables = "") const {
    write("case.toml",
          "model = { name = '" + name + "', libraries = ['a \"lib\"'] }\ntime.stop = 1\n" + tables);
    return load_case(folder_ / "case.toml");
  }

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(LibraryTest, SaysHowToInstallOpenModelica) {
  set("PATH", folder_.string());
  set("OPENMODELICAHOME", "");
  EXPECT_TRUE(refuses([&] { load_named("Lib.Two"); }, {"case.toml:1", "conda-forge omcompiler"}));
  load("time.stop = 1");
  model("extends Base;", "");
  EXPECT_TRUE(refuses([&] { load(""); }, {"m.mo:2", "'extends'", "conda-forge omcompiler"}));
}

TEST_F(LibraryTest, FlattensOnceUntilALibraryChanges) {
  install(R"(cat flatten.mos >> ../../../../scripts
    printf '//! base 0.1.0\npackage P model P parameter Real a = 1, b = 2; Real y = a * b * time;
      end P; end P;' > base.mo
    printf 'class P\nparameter Real a = $1;\nfinal parameter Real b = 2;\nend P;' > ordinary.mo)");
  EXPECT_EQ(load_named("Lib.Two").problem.model->signature().parameters.size(), 1U);
  const std::string script = read_text_file(folder_ / "scripts");
  EXPECT_NE(script.find("a \\\"lib\\\"/Lib/package.mo\", uses = false"), std::string::npos);
  EXPECT_NE(script.find("--loadMissingLibraries=false"), std::string::npos);
  load_named("Lib.Two", "parameters.a = 3");
  EXPECT_EQ(read_text_file(folder_ / "scripts"), script);
  write("a \"lib\"/Lib/More.mo", "within Lib; model More end More;");
  load_named("Lib.Two");
  EXPECT_EQ(read_text_file(folder_ / "scripts"), script + script);
  EXPECT_TRUE(refuses([&] { load_named("Lib.Two", "parameters.b = 3"); },
                      {"case.toml:3", "'b' cannot be set or freed"}));
}

TEST_F(LibraryTest, RefusesBadNamesAndFailures) {
  install("echo '[/x/Lib.mo:7:3-7:9:writable] Error: No kk.' > errors.txt");
  EXPECT_TRUE(refuses([&] { load_named("Lib.Two); print(1"); }, {"not the name of a model"}));
  EXPECT_TRUE(refuses([&] { load_named("Modelica.X"); }, {"'Modelica'", "MODELICAPATH"}));
  EXPECT_TRUE(refuses([&] { load_named("Lib.Two"); }, {"/x/Lib.mo:7: ", "No kk."}));
  EXPECT_TRUE(refuses([&] { load("", {"model.libraries=['lib']"}); }, {"there is no library"}));
  install("exit 1");
  EXPECT_TRUE(refuses([&] { load_named("Lib.Two"); }, {"cannot flatten Lib.Two"}));
  EXPECT_TRUE(fs::is_empty(folder_ / "cache/saltus/flat"));
}

TEST_F(LibraryTest, AFreedParameterSurvivesOpenModelica) {
  if (modelica::search_path("OPENMODELICAHOME").empty()) {
    GTEST_SKIP() << "OPENMODELICAHOME is not set";
  }
  const Case study =
      load_named("Lib.Two", "objective.final = 'lag[2].x[1]'\nparameters.'lag[2].k' = {}");
  march::Evaluator evaluator(study.problem);
  const double k = 0.5;
  for (const auto sweep : {march::Derivative::tangent, march::Derivative::adjoint}) {
    EXPECT_NEAR(evaluator.evaluate({&k, 1}, {.derivative = sweep}).gradient[0], -2 * std::exp(-1),
                1e-5);
  }
  const Case longer = load_named("Lib.Two", "parameters.'lag[1].n' = 3");
  EXPECT_EQ(longer.problem.model->signature().outputs.size(), 5U);
  EXPECT_TRUE(refuses([&] { load_named("Lib.Broken"); }, {"package.mo:19", "kk"}));
}

TEST_F(LibraryTest, RecordsInRecordsComeThroughTheOrdinaryForm) {
  if (modelica::search_path("OPENMODELICAHOME").empty()) {
    GTEST_SKIP() << "OPENMODELICAHOME is not set";
  }
  const Case study =
      load_named("Lib.Nested", "objective.final = 'part[2].x'\nparameters.data.x0 = {}");
  EXPECT_EQ(study.problem.model->signature().stop, 0.25);
  // x = x0 exp(-x0 / 3)
  const double x0 = 6;
  march::Evaluator evaluator(study.problem);
  EXPECT_NEAR(evaluator.evaluate({&x0, 1}, {march::Derivative::adjoint}).gradient[0], -std::exp(-2),
              1e-7);
}

}  // namespace
}  // namespace saltus::study
