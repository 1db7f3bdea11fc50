#include "plasma/transport/transport.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>

#include "field/derivatives.hpp"
#include "field/machine.hpp"
#include "plasma/transport/smoothing.hpp"
#include "transport_support.hpp"

namespace saltus::plasma {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

const auto reader = [](const Section& table) { return read_transport(table, {}); };

class Turbulent : public TableTest {
 protected:
  Turbulence run(const std::string& json, const BareModel& own = {}) {
    return read([&](const Section& table) { return read_transport(table, own); }, json)(plasma,
                                                                                        pedestal);
  }
  Pedestal pedestal{.top = std::numeric_limits<double>::infinity()};
};

TEST_F(Turbulent, CriticalGradientMatchesTorax) {
  const Transport total = run(R"({"model_name": "CGM"})").total;
  expect_recorded(total.chi_i, {0.05, 0.05, 26.22657885201, 33.46030852896});
  expect_recorded(total.chi_e, {0.05, 0.05, 13.11328942601, 16.73015426448});
  expect_recorded(total.D_e, {0.05, 0.05, 5.245315770402, 6.692061705791});
}

TEST_F(Turbulent, SmoothedBohmGyroBohmMatchesTorax) {
  pedestal = {.active = 1, .top = 0.85};
  const auto [total, parts, extras, halts] =
      run(R"({"model_name": "bohm-gyrobohm", "smoothing_width": 0.1})");
  expect_recorded(total.chi_i, {0.05, 0.05546873434317, 1.103190444886, 0.05});
  expect_recorded(total.chi_e, {0.05, 0.05400694098475, 0.6148606152585, 0.05});
  expect_recorded(total.V_e, {0, -0.001454980277201, -0.02186215211097, 0});
  const std::map<std::string, Field> named(parts.begin(), parts.end());
  expect_recorded(named.at("chi_bohm_e"), {0, 0.01039538920333, 0.5305067581714, 0});
  expect_recorded(named.at("chi_gyrobohm_i"), {0, 0.01211031548334, 0.04217692854353, 0});
}

TEST_F(Turbulent, PatchesEscapeClippingAndThePedestalReplacesTheOuterOne) {
  plasma = synthetic_plasma(5);
  const std::string json = R"({"chi_i": 9, "chi_max": 4, "rho_max": 0.5, "disable_V_e": true,
      "apply_inner_patch": true, "rho_inner": 0.2, "chi_i_inner": 7,
      "apply_outer_patch": true, "rho_outer": 0.8, "chi_i_outer": 8})";
  EXPECT_THAT(run(json).total.chi_i.numbers(), ElementsAre(7, 7, 4, 0.05, 8, 8));
  EXPECT_THAT(run(json).total.V_e.numbers(), Each(0));
  pedestal = {.active = 1, .top = 0.3};
  EXPECT_THAT(run(json).total.chi_i.numbers(), ElementsAre(7, 7, 0.05, 0.05, 0.05, 0.05));
}

TEST_F(Turbulent, OwnModelMayGiveScalarsAndIsAskedOnlyWhereItCounts) {
  plasma = synthetic_plasma(5);
  pedestal = {.active = 1, .top = 0.7};
  Field asked;
  const Transport total = run(R"({"model_name": "CGM", "alpha": 1, "apply_inner_patch": true})",
                              [&](const Plasma&, const Field& needed) {
                                asked = needed;
                                return Turbulence{.total = {.chi_i = 3, .flux_std = 0.25, .ok = 0}};
                              })
                              .total;
  EXPECT_THAT(asked.numbers(), ElementsAre(0, 0, 1, 1, 0, 0));
  EXPECT_THAT(total.chi_i.numbers(), ElementsAre(1, 1, 3, 3, 0.05, 0.05));
  EXPECT_THAT(total.ok.numbers(), ElementsAre(1, 1, 0, 0, 1, 1));
  EXPECT_THAT(total.flux_std.numbers(), ElementsAre(0, 0, 0.25, 0.25, 0, 0));
}

TEST_F(Turbulent, PartsShowUnderAPatchThoughTheModelSkipsFaces) {
  const auto skipping = [](const Plasma&, const Field& needed) {
    return Turbulence{.total = {.chi_i = 3 * needed}, .parts = {{"chi_itg_i", 3 * needed}}};
  };
  EXPECT_THAT(run(R"({"apply_inner_patch": true})", skipping).parts.at(0).second.numbers(),
              Each(3));
}

TEST_F(Turbulent, ClippingHidesNoNaN) {
  const auto broken = [](const Plasma&, const Field&) {
    return Turbulence{.total = {.chi_i = std::nan("")}};
  };
  EXPECT_THAT(run("{}", broken).total.chi_i.numbers(), Each(testing::IsNan()));
}

TEST_F(Turbulent, CombinedAddsOverwritesAndFillsThePedestal) {
  plasma = synthetic_plasma(5);
  pedestal = {.active = 1, .top = 0.9};
  const Transport total = run(R"({"model_name": "combined", "transport_models": [
      {"model_name": "constant", "chi_i": 1, "chi_e": 1},
      {"model_name": "constant", "chi_i": 10, "rho_min": 0.3, "rho_max": 0.7,
       "merge_mode": "overwrite", "disable_chi_e": true},
      {"model_name": "constant", "chi_i": 2, "chi_e": 2, "rho_min": 0.5}],
    "pedestal_transport_models": [{"model_name": "constant", "chi_i": 0.5, "chi_e": 0.25}]})")
                              .total;
  EXPECT_THAT(total.chi_i.numbers(), ElementsAre(1, 1, 10, 10, 3, 0.5));
  EXPECT_THAT(total.chi_e.numbers(), ElementsAre(1, 1, 1, 3, 3, 0.25));
}

TEST_F(Turbulent, RefusesWhatItLacksAndWhatContradicts) {
  const auto combined = [](const std::string& list) {
    return R"({"model_name": "combined", "transport_models": [)" + list + "]}";
  };
  const std::string overwrite = R"({"model_name": "constant", "merge_mode": "overwrite"})";
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"model_name": "tglf"})", "lacks"},
      {R"({"fast_ion_stabilization": true})", "fast ions"},
      {R"({"chi_min": 200})", "chi_min below chi_max"},
      {R"({"rho_inner": 0.95})", "rho_inner below rho_outer"},
      {R"({"rho_min": {"0": 0.1, "1": 0.6}, "rho_max": 0.5})", "rho_min below rho_max"},
      {R"({"smoothing_width": -0.1})", "smoothing_width"},
      {R"({"model_name": "CGM", "chi_i": 1})", "chi_i"},
      {R"({"model_name": "combined", "apply_inner_patch": true})", "add a constant model"},
      {R"({"model_name": "combined", "rho_max": 0.9})", "set it in its components"},
      {combined(R"({"model_name": "combined"})"), "model_name"},
      {combined(overwrite + "," + overwrite), "same faces and channels"}};
  for (const auto& [json, cause] : cases) {
    EXPECT_THAT(refused(reader, json), AllOf(HasSubstr("scenario.json:1"), HasSubstr(cause)));
  }
  run(combined(R"({"model_name": "constant", "chi_max": 3})"));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("chi_max has no effect")));
}

TEST_F(Turbulent, FreeWidthHasADerivativeAndSaysWhenItOutgrowsTheBand) {
  const auto json = [](const std::string& width) {
    return R"({"model_name": "CGM", "smoothing_width": )" + width + "}";
  };
  const std::vector<double> above = run(json("0.150001")).total.chi_i.numbers();
  const std::vector<double> below = run(json("0.149999")).total.chi_i.numbers();
  const Field width = free["smoothing_width"] = graph.input(0, 1);
  const Transport total = run(json("0.1")).total;
  field::Machine machine(graph, {field::tangents({total.chi_i}, {width}, {1}), {total.ok}});
  std::vector<double> result(26);
  machine.set(0, std::array{0.15});
  machine.get(0, result);
  for (std::size_t i = 0; i < result.size(); ++i) {
    EXPECT_NEAR(result[i], (above[i] - below[i]) / 2e-6, 1e-6);
  }
  machine.get(1, result);
  EXPECT_THAT(result, Each(1));
  machine.set(0, std::array{0.21});
  machine.get(1, result);
  EXPECT_THAT(result, Each(0));
}

// The definition, one full row at a time.
double dense_mean(const std::vector<double>& faces, const std::vector<double>& zone, double width,
                  const std::vector<double>& values, std::size_t row) {
  if (zone[row] == 0) return values[row];
  std::vector<double> weights(faces.size());
  for (std::size_t k = 0; k < faces.size(); ++k) {
    weights[k] = zone[k] * std::exp2(-std::pow(faces[k] - faces[row], 2) / (width * width + 1e-7));
  }
  const double whole = std::reduce(weights.begin(), weights.end());
  std::ranges::replace_if(weights, [&](double weight) { return weight < 0.01 * whole; }, 0.0);
  return std::inner_product(weights.begin(), weights.end(), values.begin(), 0.0) /
         std::reduce(weights.begin(), weights.end());
}

TEST_F(Turbulent, BandedSmoothingEqualsTheDenseDefinition) {
  std::mt19937 random(7);
  const auto draw = [&] { return std::uniform_real_distribution<>()(random); };
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<double> faces = even_faces(4 + random() % 90);
    const double stretch = trial % 2 == 0 ? 1 : 0.5 + draw();
    const double first = 0.5 * draw(), last = first + draw(), width = 0.4 * draw();
    std::vector<double> zone, values;
    for (double& face : faces) {
      face = std::pow(face, stretch);
      zone.push_back(face > first && face < last ? 1 : 0);
      values.push_back(draw());
    }
    const std::vector<double> smooth =
        Smoothing(faces, Field(zone), width, width)(Field(values)).numbers();
    for (std::size_t row = 0; row < faces.size(); ++row) {
      ASSERT_NEAR(smooth[row], dense_mean(faces, zone, width, values, row), 1e-13) << trial;
    }
  }
}

TEST_F(Turbulent, SmoothingKeepsItsBandNarrow) {
  const Field values = graph.input(0, 26);
  const std::size_t nodes = graph.size();
  const Smoothing none(even_faces(25), 1, 0, 0);
  none(values);
  EXPECT_EQ(graph.size(), nodes);
  // At the ends a row's whole weight is 3.2, and the weights 5 and 6 faces away are 0.06 and 0.02.
  EXPECT_EQ(Smoothing(even_faces(25), 1, 0.1, 0.1).diagonals(), 11U);
  EXPECT_LT(Smoothing(even_faces(2000), graph.input(1, 2001), 0.1, 0.1).diagonals(), 200U);
}

TEST_F(Turbulent, WarnsWhereTheGridIsTooFineToSmooth) {
  for (const std::size_t cells : {400U, 500U}) {
    plasma = synthetic_plasma(cells);
    const TransportModel model =
        read([&](const Section& table) { return read_transport(table, {}, even_faces(cells)); },
             R"({"smoothing_width": 0.1})");
    EXPECT_EQ(warnings.size(), cells == 500 ? 1U : 0U);
    EXPECT_THAT(model(plasma, pedestal).total.chi_i.numbers(), Each(testing::DoubleNear(1, 1e-14)));
  }
}

}  // namespace
}  // namespace saltus::plasma
