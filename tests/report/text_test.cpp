#include <gtest/gtest.h>

#include <algorithm>

#include "report/findings.hpp"
#include "report/format.hpp"
#include "report/samples.hpp"
#include "report/write.hpp"

namespace saltus::report {
namespace {

using namespace samples;

TEST(Format, AValueIsShownToTheSecondDigitOfItsError) {
  const auto shown = [](double value, double error) {
    const Precision precision(value, error);
    return precision(value) + " " + precision(error);
  };
  EXPECT_EQ(shown(0.481199, 0.0353), "0.481 0.035");
  EXPECT_EQ(shown(5.92585e-5, 5.07e-7), "5.926e-5 0.051e-5");
  EXPECT_EQ(shown(34914.3, 1580), "34900 1600");
  EXPECT_EQ(shown(3.0123e7, 2.5e6), "3.01e7 0.25e7");
  EXPECT_EQ(shown(1.2345, 0.0999), "1.23 0.10");
  EXPECT_EQ(shown(-0.001, 2), "0.0 2.0");
  EXPECT_EQ(shown(1.25, 0), "1.25 0");
  EXPECT_EQ(shown(1.25, not_a_number), "1.25 nan");
}

TEST(Format, PrintableTextCannotSteerATerminal) {
  EXPECT_EQ(printable("µ 温 😀"), "µ 温 😀");
  EXPECT_EQ(printable("a\x1b[2J\r\nb\x7f\u009b\u2028"), "a\\x1b[2J  b\\x7f\\x9b\\u2028");
  // A stray byte, an overlong form, a surrogate and a cut-off character.
  for (const char* bytes : {"\x9b", "\xC0\xAF", "\xE0\x80\xAF", "\xED\xA0\x80", "\xE2\x82"}) {
    std::string replaced;
    for (const char* byte = bytes; *byte != 0; ++byte) replaced += "\uFFFD";
    EXPECT_EQ(printable(bytes), replaced);
  }
}

TEST(Findings, RootMeanSquareSurvivesHugeResiduals) {
  EXPECT_DOUBLE_EQ(root_mean_square({1e200, -7e200}), 5e200);
}

TEST(Findings, OnlyAResultWithNothingWrongLooksGood) {
  const auto tone = [](void (*change)(Result&)) {
    Result result = finished_fit();
    change(result);
    return Findings(result).verdict().tone;
  };
  using enum Verdict::Tone;
  EXPECT_EQ(tone([](Result&) {}), good);
  EXPECT_EQ(tone([](Result& r) { r.warnings = {"grazing"}; }), caution);
  EXPECT_EQ(tone([](Result& r) { r.fit->unidentifiable = {{"k"}}; }), caution);
  EXPECT_EQ(tone([](Result& r) { r.fit->outcome = fit::Outcome::stalled; }), caution);
  EXPECT_EQ(tone([](Result& r) { r.evaluation.runs[0].steps.stalled = 1; }), caution);
  EXPECT_EQ(tone([](Result& r) { r.status = march::Status::interrupted; }), caution);
  EXPECT_EQ(tone([](Result& r) { r.check = Check{}; }), bad);
  EXPECT_EQ(tone(make_failed), bad);
}

TEST(Text, ARunListsItsFinalValues) {
  EXPECT_EQ(to_text(plain_run()), R"(Sample: The run finished.
  reached time 1, 7 steps (dopri5), 0.000 s

  Output  Final value  Unit
  h                 1  m
  v                 3  m/s
)");
}

TEST(Text, AFitListsItsEstimatesInAlignedColumns) {
  EXPECT_EQ(to_text(finished_fit()), R"(Sample: The fit converged.
  2 iterations, best of 3 starts, 11 evaluations, 0.000 s

  Objective  3.125

  Parameter     Value  Std. error  Unit  95% interval  Note        Start
  k             0.333     ± 0.012  1/s     above 0.31                  1
  a          5.926e-5  ± 0.051e-5                                      2
  b                 5                                  at a bound      3

  Output  RMS residual  Unit  Points
  h              3.536  m          2
)");
}

TEST(Text, AnEstimateFarBelowItsErrorIsNotShownAsZero) {
  Result result = finished_fit();
  result.fit->estimates[0].value = -3.2e7;
  result.fit->estimates[0].std_error = 1.6e12;
  EXPECT_NE(to_text(result).find("-3.2e7"), std::string::npos);
}

TEST(Text, ADisagreementIsNeverAmongTheRowsLeftOut) {
  Result result = plain_run();
  result.check = Check{std::vector<DerivativeCheck>(500, {.name = "fine", .agrees = true})};
  result.check->derivatives.push_back({.name = "culprit"});
  const std::string text = to_text(result);
  EXPECT_NE(text.find("culprit"), std::string::npos);
  EXPECT_NE(text.find("461 more rows"), std::string::npos);
}

TEST(Text, HoldsNoControlCharacterOfTheUsers) {
  Result result = with_text_everywhere("\x1b[31m\a\r\b");
  for (int pass = 0; pass < 2; ++pass) {
    const std::string text = to_text(result);
    EXPECT_EQ(text.find_first_of("\x1b\a\r\b"), std::string::npos);
    EXPECT_NE(text.find("\\x1b[31m"), std::string::npos);
    result.fit.reset();
  }
}

}  // namespace
}  // namespace saltus::report
