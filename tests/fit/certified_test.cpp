// Problems from NIST's Statistical Reference Datasets, with their starts and certified results.
#include <gtest/gtest.h>

#include "fit/formula.hpp"

namespace saltus::fit::testing {
namespace {

struct Certified {
  std::vector<Numbers> starts;
  Numbers values;
  Numbers errors;
  double sum_of_squares = 0;
};

void expect_certified(const Formula& formula, const Numbers& x, const Numbers& y,
                      const Certified& certified) {
  for (const Numbers& start : certified.starts) {
    for (const Method method : {Method::least_squares, Method::lbfgsb}) {
      const Summary summary = fit(curve(formula, start, x, y), {.method = method});
      expect_minimum(summary, certified.values, 1e-5);
      EXPECT_NEAR(2 * *summary.objective / certified.sum_of_squares, 1, 1e-9);
      for (std::size_t j = 0; j < start.size(); ++j) {
        EXPECT_NEAR(summary.estimates[j].std_error.value_or(0) / certified.errors[j], 1, 1e-5);
      }
    }
  }
}

TEST(Nist, BoxBod) {
  expect_certified([](double x, Parameters b) { return b[0] * (1.0 - exp(-b[1] * x)); },
                   {1, 2, 3, 5, 7, 10}, {109, 149, 149, 191, 213, 224},
                   {.starts = {{1, 1}, {100, 0.75}},
                    .values = {213.80940889, 0.54723748542},
                    .errors = {12.354515176, 0.10455993237},
                    .sum_of_squares = 1168.0088766});
}

TEST(Nist, Rat42) {
  expect_certified([](double x, Parameters b) { return b[0] / (1.0 + exp(b[1] - b[2] * x)); },
                   {9, 14, 21, 28, 42, 57, 63, 70, 79},
                   {8.93, 10.8, 18.59, 22.33, 39.35, 56.11, 61.73, 64.62, 67.08},
                   {.starts = {{100, 1, 0.1}, {75, 2.5, 0.07}},
                    .values = {72.462237576, 2.6180768402, 0.067359200066},
                    .errors = {1.7340283401, 0.088295217536, 0.0034465663377},
                    .sum_of_squares = 8.0565229338});
}

TEST(Nist, Mgh09) {
  expect_certified(
      [](double x, Parameters b) { return b[0] * (x * x + x * b[1]) / (x * x + x * b[2] + b[3]); },
      {4, 2, 1, 0.5, 0.25, 0.167, 0.125, 0.1, 0.0833, 0.0714, 0.0625},
      {0.1957, 0.1947, 0.1735, 0.16, 0.0844, 0.0627, 0.0456, 0.0342, 0.0323, 0.0235, 0.0246},
      {.starts = {{25, 39, 41.5, 39}, {0.25, 0.39, 0.415, 0.39}},
       .values = {0.19280693458, 0.19128232873, 0.12305650693, 0.13606233068},
       .errors = {0.011435312227, 0.19633220911, 0.080842031232, 0.090025542308},
       .sum_of_squares = 3.0750560385e-4});
}

TEST(Nist, Mgh10) {
  const auto formula = [](double x, Parameters b) { return b[0] * exp(b[1] / (x + b[2])); };
  const Numbers x = grid(16, 50, 5);
  const Numbers y = {34780, 28610, 23650, 19630, 16370, 13720, 11540, 9744,
                     8261,  7030,  6005,  5147,  4427,  3820,  3307,  2872};
  const Certified certified{.starts = {{0.02, 4000, 250}},
                            .values = {0.005609636471, 6181.3463463, 345.22363462},
                            .errors = {1.5687892471e-4, 23.309021107, 0.78486103508},
                            .sum_of_squares = 87.945855171};
  expect_certified(formula, x, y, certified);
  // The far start leads into a valley that spans over 100 decades. It must not pass for a minimum.
  const Summary far = fit(curve(formula, {2, 400000, 25000}, x, y));
  EXPECT_EQ(far.outcome == Outcome::converged, *far.objective < certified.sum_of_squares);
}

}  // namespace
}  // namespace saltus::fit::testing
