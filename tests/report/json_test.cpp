#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <bit>
#include <random>

#include "report/samples.hpp"
#include "report/write.hpp"

namespace saltus::report {
namespace {

using namespace samples;
using Json = nlohmann::json;

Json parsed(const Result& result) { return Json::parse(to_json(result)); }

void expect_absent(const Json& json, std::initializer_list<const char*> keys) {
  for (const char* key : keys) EXPECT_FALSE(json.contains(key)) << key;
}

TEST(Json, APlainRunHasOnlyTheKeysThatApply) {
  Json json = parsed(plain_run());
  json.erase("version");
  EXPECT_EQ(json, Json::parse(R"({
    "format": 1, "status": "ok", "command": "run", "case": "case.toml", "model": "Sample",
    "end_time": 1, "final": {"h": 1, "v": 3}, "events": [], "method": "dopri5",
    "steps": {"count": 7, "stalled": 0, "max_residual": 0},
    "seconds": {"load": 0, "compile": 0, "solve": 0}, "warnings": []})"));
}

TEST(Json, AGradientNamesItsModeAndItsParametersByLabel) {
  Result result = plain_run();
  add_experiment(result, "hot");
  result.problem.experiments[0].final_terms = {"h"};
  result.problem.free = {{.name = "k"}, {.name = "a", .experiment = 1}};
  result.values = {1, 2};
  result.evaluation.objective = 1;
  result.evaluation.gradient = {0.25, -4};
  result.evaluation.derivative = march::Derivative::adjoint;
  Json json = parsed(result);
  EXPECT_EQ(json["objective"], 1);
  EXPECT_EQ(json["mode"], "adjoint");
  EXPECT_EQ(json["gradient"], Json::parse(R"({"k": 0.25, "hot.a": -4})"));
  EXPECT_EQ(json["parameters"], Json::parse(R"({"k": 1, "hot.a": 2})"));

  make_failed(result);
  expect_absent(parsed(result), {"objective", "gradient", "mode"});
}

TEST(Json, AFitReportsEstimatesAndTheirUncertainty) {
  Json json = parsed(finished_fit());
  EXPECT_EQ(json["objective"], 3.125);
  EXPECT_EQ(json["parameters"]["k"], 1.0 / 3);
  EXPECT_EQ(json["std_error"], Json::parse(R"({"k": 0.0123, "a": 5.07e-7})"));
  EXPECT_EQ(json["unidentifiable"], Json::array());
  EXPECT_EQ(json["at_bound"], Json::parse(R"(["b"])"));
  EXPECT_EQ(json["profile"], Json::parse(R"({"k": [0.31, null]})"));
  EXPECT_EQ(json["correlation"],
            Json::parse(R"({"k": {"k": 1, "a": -0.5}, "a": {"k": -0.5, "a": 1}})"));
  EXPECT_DOUBLE_EQ(json["rms"]["h"].get<double>(), std::sqrt((9.0 + 16.0) / 2));
  EXPECT_EQ(json["fit"]["iterations"], 2);
  EXPECT_EQ(json["fit"]["starts"][1], Json::parse(R"({"outcome": "failed"})"));
}

TEST(Json, AGroupOfTwoNamesStaysAList) {
  Result result = finished_fit();
  result.fit->unidentifiable = {{"k", "a"}};
  EXPECT_EQ(parsed(result)["unidentifiable"].dump(), R"([["k","a"]])");
}

TEST(Json, AFailedFitGivesNoNumbers) {
  Result result = finished_fit();
  make_failed(result);
  result.fit = fit::Summary{.estimates = result.fit->estimates};
  Json json = parsed(result);
  EXPECT_EQ(json["status"], "failed");
  EXPECT_EQ(json["failure"], result.failure);
  EXPECT_EQ(json["events"], Json::array());
  expect_absent(json, {"objective", "parameters", "std_error", "unidentifiable", "rms", "final"});
}

TEST(Json, AnInterruptedFitIsStalledAndKeepsItsBestPoint) {
  Result result = finished_fit();
  result.status = march::Status::interrupted;
  result.evaluation = {.status = march::Status::interrupted, .objective = 99};
  result.fit->outcome = fit::Outcome::interrupted;
  Json json = parsed(result);
  EXPECT_EQ(json["status"], "stalled");
  EXPECT_EQ(json["interrupted"], true);
  EXPECT_EQ(json["objective"], 3.125);
  EXPECT_EQ(json["parameters"]["b"], 5);
  expect_absent(json, {"unidentifiable", "rms", "events", "steps"});
}

TEST(Json, ExperimentsAreListedAndTheirStepsSummed) {
  Result result = finished_fit();
  add_experiment(result, "hot");
  result.evaluation.runs[1].final = {7, 8, 9};
  result.evaluation.runs[1].events = {{0.5, "h < 0"}};
  result.evaluation.runs[1].steps = {3, 1, 0.5};
  Json json = parsed(result);
  EXPECT_EQ(json["final"]["h"], 1);
  EXPECT_EQ(json["events"], Json::array());
  EXPECT_EQ(json["steps"], Json::parse(R"({"count": 10, "stalled": 1, "max_residual": 0.5})"));
  EXPECT_EQ(json["experiments"][0]["name"], "experiment1");
  EXPECT_EQ(json["experiments"][0]["rms"], json["rms"]);
  EXPECT_EQ(json["experiments"][1], Json::parse(R"({
    "name": "hot", "end_time": 1, "final": {"h": 7, "v": 9}, "method": "dopri5",
    "events": [{"time": 0.5, "cause": "h < 0"}],
    "steps": {"count": 3, "stalled": 1, "max_residual": 0.5}})"));
}

TEST(Json, ACheckListsEachComparison) {
  Result result = plain_run();
  result.check = Check{{{"k", 1, 1, 1.5, 0.25, false}, {"a", 2, 2, {}, 0, true}},
                       {{"final h", 1, 1.125}},
                       "step 0.5"};
  EXPECT_EQ(parsed(result)["check"], Json::parse(R"({
    "passed": false, "refinement": "step 0.5",
    "derivatives": {
      "k": {"tangent": 1, "adjoint": 1, "difference": 1.5, "difference_error": 0.25, "agrees": false},
      "a": {"tangent": 2, "adjoint": 2, "agrees": true}},
    "step_errors": {"final h": {"value": 1, "refined": 1.125, "error": 0.125}}})"));
}

TEST(Json, EveryNumberReadsBackExactlyOrIsNull) {
  std::mt19937_64 random(1);
  Result result = finished_fit();
  std::vector<double>& numbers = result.fit->history;
  numbers = {not_a_number, infinity, -infinity, 5e-324};
  while (numbers.size() < 2000) numbers.push_back(std::bit_cast<double>(random()));
  const Json read = parsed(result)["fit"]["history"];
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    ASSERT_EQ(read[i], std::isfinite(numbers[i]) ? Json(numbers[i]) : Json());
  }
}

TEST(Json, UsersTextSurvivesAndInvalidBytesAreReplaced) {
  const std::string text = "\"\\\n\x1b温度";
  EXPECT_EQ(parsed(with_text_everywhere(text))["final"][text], 1);
  EXPECT_EQ(parsed(with_text_everywhere("a\xFF"))["final"]["a\uFFFD"], 1);
}

}  // namespace
}  // namespace saltus::report
