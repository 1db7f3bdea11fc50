// Several starts, threads, cancellation and bad input.
#include "fit/starts.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <set>
#include <stdexcept>

#include "fit/formula.hpp"
#include "saltus/base/error.hpp"

namespace saltus::fit::testing {
namespace {

Number wave(double t, Parameters p) { return p[1] * cos(p[0] * t); }

/// The start lies in a poor local minimum; the true frequency is 7.3.
march::Problem frequency(const Formula& formula = wave) {
  const Numbers time = grid(40, 0, 0.1);
  march::Problem problem = curve(formula, {1.5, 1}, time, synthetic(wave, {7.3, 1}, time, 0.01));
  problem.free = {{"a", 1.5, 1, 10}, {"b", 1, 0.5, 2}};
  return problem;
}

TEST(Starts, FindTheBestMinimumOnAnyNumberOfThreads) {
  EXPECT_GT(*fit(frequency()).objective, 1);
  const Summary one = fit(frequency(), {.starts = 24, .threads = 1});
  expect_minimum(one, {7.3, 1}, 5e-3);
  EXPECT_TRUE(one.warnings.empty()) << one.warnings.front();
  EXPECT_TRUE(one.estimates[0].std_error);
  for (const std::size_t threads : {2U, 5U}) {
    const Summary many = fit(frequency(), {.starts = 24, .threads = threads});
    EXPECT_EQ(many.values(), one.values());
    EXPECT_EQ(many.history, one.history);
    EXPECT_EQ(many.evaluations, one.evaluations);
    for (std::size_t k = 0; k < 24; ++k) EXPECT_EQ(many.starts[k].values, one.starts[k].values);
  }
}

// The six-hump camel function's published minimum.
TEST(Starts, MinimiseAFinalTerm) {
  const auto camel = [](Parameters p) {
    const Number x = squared(p[0]);
    const Number y = squared(p[1]);
    return (4.0 - 2.1 * x + x * x / 3.0) * x + p[0] * p[1] + (4.0 * y - 4.0) * y;
  };
  march::Problem problem = scalar(camel, {1.7, -0.8});
  problem.free = {{"a", 1.7, -3, 3}, {"b", -0.8, -2, 2}};
  const Summary summary = fit(problem, {.starts = 20});
  EXPECT_NEAR(*summary.objective, -1.0316284535, 1e-10);
  for (const Start& start : summary.starts) EXPECT_EQ(start.outcome, Outcome::converged);
}

TEST(Starts, WarnIfTheBestWasFoundOnce) {
  march::Problem problem = frequency();
  problem.free[0] = {"a", 7.3, 1, 50};
  EXPECT_TRUE(warns(fit(problem, {.starts = 3}), "only one of 3"));
}

TEST(Starts, FillEachRangeEvenly) {
  const std::vector<march::FreeParameter> free = {{"linear", 1, -5, 5},
                                                  {"decades", 1, 1e-5, 1e5},
                                                  {"negative", -1, -1e5, -1e-5},
                                                  {"above", 3, 0},
                                                  {"open", 2},
                                                  {"below", 1, -infinity, 1.5}};
  const std::vector<Vector> starts = draw_starts(free, 11, 4);
  EXPECT_EQ(starts[0], (Vector{1, 1, -1, 3, 2, 1}));
  std::vector<std::set<double>> slices(4);
  for (std::size_t k = 1; k < starts.size(); ++k) {
    slices[0].insert(std::floor(starts[k][0]));
    slices[1].insert(std::floor(std::log10(starts[k][1])));
    slices[2].insert(std::floor(std::log10(-starts[k][2])));
    slices[3].insert(std::floor(5 * std::log10(starts[k][3] / 3)));
    EXPECT_LE(std::abs(std::log10(std::abs(starts[k][4]) / 2)), 1);
    EXPECT_LT(starts[k][5], 1.5);
  }
  for (const std::set<double>& seen : slices) {
    EXPECT_EQ(seen, (std::set<double>{-5, -4, -3, -2, -1, 0, 1, 2, 3, 4}));
  }
  EXPECT_NE(draw_starts(free, 11, 5), starts);
}

TEST(Starts, AFailingStartIsExplainedOrReplaced) {
  const march::Problem problem = frequency([](double t, Parameters p) {
    if (p[0].real() < 2) throw NumericalError("x blows up at time 1");
    return wave(t, p);
  });
  const Summary alone = fit(problem);
  EXPECT_EQ(alone.outcome, Outcome::failed);
  EXPECT_FALSE(alone.objective);
  EXPECT_EQ(alone.values(), problem.start_values());
  EXPECT_NE(alone.reason.find("x blows up at time 1. Choose start values"), std::string::npos);

  const Summary several = fit(problem, {.starts = 24});
  expect_minimum(several, {7.3, 1}, 5e-3);
  EXPECT_EQ(several.starts[0].outcome, Outcome::failed);
  EXPECT_TRUE(warns(several, "x blows up"));
}

TEST(Starts, AnExceptionOnAThreadReachesTheCaller) {
  const march::Problem problem = frequency([](double t, Parameters p) {
    if (p[0].real() > 5) throw std::logic_error("a fault in the model");
    return wave(t, p);
  });
  EXPECT_THROW(fit(problem, {.starts = 12, .threads = 4}), std::logic_error);
}

TEST(Control, ProgressComesFromOneThreadAtATime) {
  std::vector<double> fractions;
  std::set<std::string> activities;
  const auto watch = [&](const Progress& progress) {
    fractions.push_back(progress.fraction);
    activities.emplace(progress.activity.substr(0, progress.activity.find(',')));
  };
  fit(frequency(), {.starts = 8, .threads = 4, .control = {.progress = watch}});
  EXPECT_EQ(activities.size(), 8U);
  EXPECT_TRUE(activities.contains("start 3 of 8"));
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_LT(fractions.back(), 1);
}

TEST(Control, CancellingKeepsTheBestPointSoFar) {
  for (const Method method : {Method::least_squares, Method::lbfgsb}) {
    std::atomic<bool> cancel = false;
    const auto watch = [&](const Progress& progress) {
      if (progress.activity.find("iteration 2") != std::string::npos) cancel = true;
    };
    const Options options{
        .method = method, .starts = 5, .threads = 1, .profile = true, .control = {&cancel, watch}};
    const Summary summary = fit(frequency(), options);
    EXPECT_EQ(summary.outcome, Outcome::interrupted);
    ASSERT_EQ(summary.history.size(), 3U);
    EXPECT_LT(*summary.objective, summary.history[0]);
    EXPECT_FALSE(summary.estimates[0].std_error || summary.estimates[0].profile);

    const Summary at_once = fit(frequency(), options);
    EXPECT_EQ(at_once.outcome, Outcome::interrupted);
    EXPECT_EQ(at_once.evaluations, 0U);
    EXPECT_EQ(at_once.starts.size(), 1U);
    EXPECT_EQ(summary.starts.size(), 1U);
  }
}

TEST(Control, CancellingAProfileKeepsTheFit) {
  std::atomic<bool> cancel = false;
  const auto watch = [&](const Progress& progress) {
    if (progress.activity.starts_with("profiling")) cancel = true;
  };
  march::Problem problem = frequency();
  problem.free[0].value = 7.2;
  const Summary summary =
      fit(problem, {.threads = 2, .profile = true, .control = {&cancel, watch}});
  EXPECT_EQ(summary.outcome, Outcome::interrupted);
  EXPECT_EQ(summary.values(), fit(problem).values());
  EXPECT_TRUE(summary.estimates[0].std_error);
  EXPECT_FALSE(summary.estimates[0].profile);
}

void expect_refusal(const march::Problem& problem, const Options& options, const char* words) {
  try {
    fit(problem, options);
    ADD_FAILURE() << "no error about " << words;
  } catch (const InputError& error) {
    EXPECT_NE(error.message().find(words), std::string::npos) << error.message();
  }
}

TEST(BadInput, IsRefusedWithItsCause) {
  march::Problem problem = frequency();
  expect_refusal(problem, {.starts = 0}, "starts is 0");
  expect_refusal(problem, {.max_iterations = 0}, "max_iterations");
  expect_refusal(problem, {.confidence = 95}, "confidence is 95");
  expect_refusal({}, {}, "no model");
  problem.experiments[0].final_terms = {"y"};
  expect_refusal(problem, {.method = Method::least_squares}, "final or integral terms");
  problem.experiments[0] = {};
  expect_refusal(problem, {}, "nothing to minimise");
  problem.free[0].value = 11;
  expect_refusal(problem, {}, "'a' starts at 11");
  problem.free.clear();
  problem.experiments[0].parameters = {{"a", 1}, {"b", 1}};
  expect_refusal(problem, {}, "nothing to fit");
}

}  // namespace
}  // namespace saltus::fit::testing
