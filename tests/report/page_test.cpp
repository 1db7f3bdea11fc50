#include "report/page.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <sstream>

#include "report/axis.hpp"
#include "report/parsed_page.hpp"
#include "report/samples.hpp"

namespace saltus::report {
namespace {

using namespace samples;

TEST(Page, AFitShowsItsVerdictFirstAndThenItsEvidence) {
  const Page page(finished_fit());
  EXPECT_EQ(page.all("//section/@id"),
            (Texts{"verdict", "parameters", "data", "residuals", "correlation", "outputs",
                   "convergence", "final", "facts"}));
  EXPECT_EQ(page.all("//section[@class='good']/h2"), Texts{"The fit converged"});
  EXPECT_EQ(page.all("//*[@id='parameters']//tbody/tr[1]/td"),
            (Texts{"k", "0.333", "± 0.012", "1/s", "above 0.31", "", "1", "≥ 0", "Rate"}));
  EXPECT_EQ(page.all("//*[@id='residuals']//td"),
            (Texts{"h", "2", "3.536", "-0.5", "-4", "m", "0"}));
  EXPECT_EQ(page.all("//*[@id='correlation']//tbody//td"), (Texts{"1", "-0.50", "-0.50", "1"}));
  EXPECT_EQ(page.all("//*[@id='convergence']//td[1]"), (Texts{"1", "3", "2"}));
  EXPECT_FALSE(page.says("secret"));
}

TEST(Page, CorrelationsOfLongNamesGoByNumber) {
  Result result = finished_fit();
  result.problem.free[0].name = result.fit->estimates[0].name = "transport.chi_e";
  EXPECT_EQ(Page(result).all("//*[@id='correlation']//th"),
            (Texts{"(1)", "(2)", "(1) transport.chi_e", "(2) a"}));
}

TEST(Page, ModelAndDataShareTheirAxes) {
  const Page page(finished_fit());
  const auto data = page.vertices("measured");
  const auto model = page.vertices("line");
  ASSERT_EQ(data.size(), 2U);
  EXPECT_EQ(data[0].first, 0);
  EXPECT_EQ(data[1].first, 1);
  // The data are 4 and -2; the model goes from 0 to 1.
  const auto value = [&](double y) {
    return -2 + 6 * (y - data[1].second) / (data[0].second - data[1].second);
  };
  EXPECT_NEAR(value(model.front().second), 0, 0.01);
  EXPECT_NEAR(value(model.back().second), 1, 0.01);
}

TEST(Page, NeedsNothingOutsideItself) {
  const Page page(finished_fit());
  EXPECT_EQ(page.all("//@href | //@src | //script"), Texts{"data:,"});
  EXPECT_FALSE(page.says("url(") || page.says("@import") || page.says("://"));
}

TEST(PlasmaPage, ShowsTheLastTimeAndHoldsTheOthers) {
  const Page page(plasma_run());
  EXPECT_EQ(page.all("//@data-times"), Texts{"0|1|2|3|4"});
  EXPECT_EQ(page.all("//output"), Texts{"t = 4 s"});
  EXPECT_EQ(page.all("//figcaption/b"), (Texts{"Temperature", "Flux surfaces", "Current",
                                               "Where the transport's guard fired"}));
  const std::string frames = page.all("//path[@class='line c0']/@data-frames").at(0);
  EXPECT_EQ(std::ranges::count(frames, '|'), 4);
  EXPECT_TRUE(frames.ends_with('|' + page.all("//path[@class='line c0']/@d").at(0)));
  // The axis goes from 0 to 14 keV, and a twentieth beyond.
  for (const auto& [rho, height] : page.vertices("line c0")) {
    EXPECT_NEAR(15.4 * height - 0.7, 14 - 8 * rho, 0.01);
  }
  EXPECT_EQ(page.all("//@href | //@src"), Texts{"data:,"});
  EXPECT_FALSE(page.says("://"));
}

TEST(PlasmaPage, MarksTheStepsThatStallCrashOrAreNotOk) {
  const Page page(plasma_run());
  EXPECT_EQ(page.all("//span[starts-with(@class, 'lane')]"),
            (Texts{"stalled", "sawtooth crash", "transport not ok"}));
  EXPECT_EQ(page.all("//*[@class='controls']//path/@d"),
            (Texts{"M0 0H250V9H0Z", "M250 0H500V9H250Z", "M250 0H500V9H250Z"}));
}

TEST(PlasmaPage, FluxSurfacesKeepTheirProportions) {
  const Page page(plasma_run());
  Range across;
  Range up;
  for (const auto& [x, y] : page.vertices("line total")) {
    across.include(x * std::stod(page.all("//rect/@width").at(0)));
    up.include(y * std::stod(page.all("//rect/@height").at(0)));
  }
  EXPECT_NEAR((up.high - up.low) / (across.high - across.low), 1.5, 0.002);
}

TEST(PlasmaPage, ALongFineRunStaysSmallAndKeepsItsCrash) {
  const Page page(plasma_run(1000, 400));
  EXPECT_LT(page.html.size(), 200'000U);
  EXPECT_TRUE(page.all("//@data-times").at(0).starts_with("0|1|2|"));
  EXPECT_EQ(page.all("//output"), Texts{"t = 999 s"});
}

TEST(PlasmaPage, MeasuredRadiiMakeOneProfile) {
  Result result = plasma_run();
  result.problem.experiments[0].measurements = {{"T_e(0.75)", {1, 3}, {5, 7}},
                                                {"T_e(0.25)", {3}, {9}}};
  result.cells = {{0, 0, 0}, {0, 0, 1}, {0, 1, 0}};
  result.evaluation.residuals = {0, 0, 2};
  const Page page(result);
  EXPECT_EQ(page.all("//*[@id='data']//figcaption"), Texts{"T_e at 3 s"});
  EXPECT_EQ(page.all("//*[@id='data']//@data-times"), Texts{"1|3"});
  EXPECT_EQ(page.all("//*[@id='residuals']//td"),
            (Texts{"T_e", "3", "1.155", "0.6667", "2", "keV", "3 s, ρ = 0.25"}));
  const auto data = page.vertices("measured c1");
  const auto model = page.vertices("line c0");
  ASSERT_EQ(data.size(), 2U);
  EXPECT_NEAR(data[0].first, 0.25, 1e-3);
  EXPECT_NEAR(data[1].second, std::lerp(model[0].second, model[5].second, 0.75), 1e-3);
}

TEST(PlasmaPage, SurvivesAnyNumbersAndShortRuns) {
  std::mt19937 random(3);
  const std::vector<double> odd{not_a_number, infinity, -infinity, 0, -1e308, 1e308, 1e-320};
  for (std::size_t trial = 0; trial < 40; ++trial) {
    Result result = plasma_run(trial % 4);
    make_failed(result);
    march::Trace& trace = result.evaluation.runs[0].trace;
    for (std::vector<double>* values : {&trace.values, &trace.arrays}) {
      for (double& value : *values) {
        if (random() % 40 <= trial) value = odd[random() % odd.size()];
      }
    }
    for (const std::string& path : Page(result).all("//path/@d | //path/@data-frames")) {
      EXPECT_EQ(path.find_first_of("ni"), std::string::npos) << path;
    }
  }
}

TEST(Page, UsersTextAddsNoMarkup) {
  const auto page_with = [](const std::string& text) {
    Result result = with_text_everywhere(text);
    result.check = Check{{{text}}, {{text}}, text};
    return Page(result);
  };
  const std::size_t nodes = page_with("plain").all("//* | //@*").size();
  for (const std::string text : {"<b>x</b>", "' onload='x", "\"><svg/>", "&amp; {} ]]> <!--"}) {
    const Page page = page_with(text);
    EXPECT_EQ(page.all("//* | //@*").size(), nodes) << text;
    EXPECT_EQ(page.all("//h1"), Texts{text});
  }
  std::mt19937 random(3);
  for (int trial = 0; trial < 50; ++trial) {
    std::string bytes(40, ' ');
    for (char& byte : bytes) byte = static_cast<char>(random());
    EXPECT_EQ(page_with(bytes).all("//* | //@*").size(), nodes);
  }
}

TEST(Page, AFailureShowsItsCauseAndTheTraceButNoResiduals) {
  Result result = finished_fit();
  make_failed(result);
  result.fit = fit::Summary{};
  const Page page(result);
  EXPECT_EQ(page.all("//section[@class='bad']/*"), (Texts{"The fit failed", result.failure}));
  EXPECT_EQ(page.all("//section/@id"),
            (Texts{"verdict", "parameters", "data", "outputs", "facts"}));
  EXPECT_EQ(page.all("//path[@class='end']").size(), 2U);
  EXPECT_FALSE(page.says("Objective"));
}

TEST(Page, AMillionRowsStaySmallAndKeepTheirSpikes) {
  Result result =
      run_of({{"x"}}, 1'000'001, [](double time, std::size_t) { return std::sin(1e5 * time); });
  march::Run& run = result.evaluation.runs[0];
  run.trace.values[250'123] = 10;
  run.trace.values[750'321] = -10;
  for (int i = 1; i <= 50'000; ++i) run.events.push_back({i / 50'000.0, "tick"});
  const Page page(result);
  EXPECT_LT(page.html.size(), 60'000U);
  const auto [lowest, highest] =
      std::ranges::minmax(page.vertices("line"), {}, &std::pair<double, double>::second);
  EXPECT_NEAR(highest.first, 0.25, 0.001);
  EXPECT_NEAR(lowest.first, 0.75, 0.001);
  EXPECT_GT(highest.second - lowest.second, 0.85);
  EXPECT_TRUE(page.says("thinned") && page.says("49,940 more rows"));
  EXPECT_EQ(page.all("//*[@id='events']//tbody/tr[last()]/td[1]"), Texts{"50000"});
}

TEST(Page, TenThousandOutputsStaySmallWithThoseThatVaryFirst) {
  std::vector<march::Variable> outputs(10'000);
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].name = "x" + std::to_string(i);
  const Page page(
      run_of(outputs, 5, [](double time, std::size_t i) { return i == 777 ? time : 1; }));
  EXPECT_LT(page.html.size(), 100'000U);
  EXPECT_EQ(page.all("//figcaption/b").at(0), "x777");
  EXPECT_TRUE(page.says("9,976 more plots"));
}

TEST(Page, AwkwardSignalsStayInsideTheFrame) {
  const std::vector<std::vector<double>> signals{{3},
                                                 {0, 0, 0},
                                                 {1, 1 + 2e-16, 1},
                                                 {1, not_a_number, 2},
                                                 {1, 2, 1e308, infinity},
                                                 {-1.7e308, 0, 1.7e308},
                                                 {5e-324, 0, 1e-320}};
  for (const std::vector<double>& signal : signals) {
    Result result = run_of({{"x"}}, signal.size(), [](double, std::size_t) { return 0.0; });
    result.evaluation.runs[0].trace.values = signal;
    const auto vertices = Page(result).vertices("line");
    EXPECT_EQ(std::ssize(vertices),
              std::ranges::count_if(signal, [](double value) { return std::isfinite(value); }));
    for (const auto& [x, y] : vertices) EXPECT_TRUE(x >= 0 && x <= 1 && y >= 0 && y <= 1);
  }
  EXPECT_TRUE(Page(run_of({{"x"}}, 3, [](double, std::size_t) {
                return not_a_number;
              })).says("no finite values"));
}

TEST(Page, ManyParametersListTheStrongestCorrelations) {
  constexpr std::size_t count = 30;
  Result result = finished_fit();
  result.problem.free.resize(count);
  for (std::size_t i = 0; i < count; ++i) result.problem.free[i].name = "p" + std::to_string(i);
  result.fit->correlation.assign(count * count, 0.1);
  result.fit->correlation[4 * count + 17] = result.fit->correlation[17 * count + 4] = -0.9;
  EXPECT_EQ(Page(result).all("//*[@id='correlation']//tbody/tr[1]/td"),
            (Texts{"p4", "p17", "-0.9000"}));
}

}  // namespace
}  // namespace saltus::report
