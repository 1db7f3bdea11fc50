#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <random>
#include <sstream>

#include "base/python.hpp"
#include "plasma/config/read.hpp"
#include "plasma/constants.hpp"
#include "plasma/grid.hpp"
#include "plasma/transport/qlknn_fluxes.hpp"
#include "plasma/transport/transport.hpp"
#include "support/fields.hpp"
#include "support/refusal.hpp"

namespace saltus::plasma {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Numbers = std::vector<double>;
using testing::AllOf;
using testing::HasSubstr;

std::string bytes_of(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

Json packed_array(const Numbers& numbers) {
  std::vector<std::uint8_t> bytes(numbers.size() * sizeof(double));
  std::memcpy(bytes.data(), numbers.data(), bytes.size());
  const Json shape = Json::array({1, numbers.size()});
  return Json::binary(Json::to_msgpack(Json::array({shape, "float64", Json::binary(bytes)})), 1);
}

// A synthetic model. Its ITG flux is 4 tanh((Ati - 5) / 2), its TEM and ETG fluxes are
// 3 tanh((Ate - 8) / 4), and every ratio is 0.5 + tanh((Ate - 8) / 4) / 4.
struct SyntheticModel {
  Json config = Json::parse(R"({
    "network_type": "mlp", "normalize_inputs": true, "normalize_targets": true,
    "network_config": {"activation": "tanh", "hidden_size": 2, "num_hiddens": 1},
    "input_names": ["Ate", "Ati"], "target_names": ["ion", "electron", "ratio"],
    "flux_map": {
      "efiITG": {"target": "ion", "denominator": null},
      "efeITG": {"target": "ratio", "denominator": "ion"},
      "pfeITG": {"target": "ratio", "denominator": "ion"},
      "efeTEM": {"target": "electron", "denominator": null},
      "efiTEM": {"target": "ratio", "denominator": "electron"},
      "pfeTEM": {"target": "ratio", "denominator": "electron"},
      "efeETG": {"target": "electron", "denominator": null}}})");
  Json layers;

  SyntheticModel() {
    config["stats_data"] = {
        {"input_mean", packed_array({8, 5})},       {"input_stddev", packed_array({4, 2})},
        {"target_mean", packed_array({0, 0, 0.5})}, {"target_stddev", packed_array({4, 3, 0})},
        {"input_min", packed_array({0, 1})},        {"input_max", packed_array({100, 15})}};
    layers["Dense_0"] = {{"kernel", packed_array({1, 0, 0, 1})}, {"bias", packed_array({0, 0})}};
    layers["Dense_1"] = {{"kernel", packed_array({0, 1, 0.25, 1, 0, 0})},
                         {"bias", packed_array({0, 0, 0})}};
  }

  std::string bytes() const {
    std::string result;
    Json::to_msgpack(
        {{"config", Json::binary(Json::to_msgpack(config))}, {"params", {{"params", layers}}}},
        result);
    return result;
  }
};

// A synthetic plasma on 8 cells, with q < 1 in the centre and a hollow density.
Plasma sample_plasma() {
  Plasma plasma;
  plasma.grid = make_grid(Numbers{0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 1});
  using Shape = std::function<Field(const Field&)>;
  const Radial& rho = plasma.grid.rho;
  const auto radial = [&](const Shape& f) { return Radial{f(rho.cell), f(rho.face)}; };
  const auto profile = [&](const Shape& f) {
    return with_edge_value(plasma.grid, f(rho.cell), f(1));
  };
  const Shape r = [](const Field& x) { return 2 * x - 0.1 * pow(x, 3); };
  const Shape n_e = [](const Field& x) { return 1e20 * (1 + 0.5 * x * x - 1.1 * pow(x, 4)); };
  const Shape impurity = [](const Field& x) { return 1e18 * (1 - 0.2 * x * x); };
  Geometry& g = plasma.geometry;
  g = {.major_radius = 6.2, .minor_radius = 1.9, .vacuum_field = 5.3, .boundary_flux = 90};
  g.inner_radius = radial([&](const Field& x) { return 6.3 - 0.2 * x * x - r(x); });
  g.outer_radius = radial([&](const Field& x) { return 6.3 - 0.2 * x * x + r(x); });
  g.volume_slope = radial([](const Field& x) { return 1500 * x; });
  g.g0 = radial([](const Field& x) { return 1500 * x * (0.45 + 0.05 * x); });
  g.g1 = {1.1 * g.g0.cell * g.g0.cell, 1.1 * g.g0.face * g.g0.face};
  plasma.T_i = profile([](const Field& x) { return kev * (1 + 14 * pow(1 - x * x, 2)); });
  plasma.T_e = profile([](const Field& x) { return kev * (0.8 + 18 * pow(1 - x * x, 2)); });
  plasma.n_e = profile(n_e);
  plasma.psi = profile([](const Field& x) { return 50 * x * x - 16 * pow(x, 4); });
  plasma.ions.n_i = profile([&](const Field& x) { return n_e(x) - 10 * impurity(x); });
  plasma.ions.n_impurity = profile(impurity);
  plasma.ions.A_i = 2.5;
  plasma.ions.Z_eff = radial([](const Field& x) { return 1.6 + 0.2 * x; });
  plasma.q = 0.9 + 2.5 * rho.face * rho.face;
  return plasma;
}

void expect_close(const Field& field, const Numbers& expected) {
  const Numbers numbers = field.numbers();
  ASSERT_EQ(numbers.size(), expected.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    EXPECT_NEAR(numbers[i], expected[i], 1e-11 * std::abs(expected[i])) << "face " << i;
  }
}

class Qlknn : public FieldTest {
 protected:
  void SetUp() override {
    fs::create_directories(folder);
    write(SyntheticModel().bytes());
  }
  void TearDown() override { fs::remove_all(folder); }
  void write(const std::string& bytes) const { std::ofstream(file, std::ios::binary) << bytes; }

  Turbulence run(const std::string& keys, const Field& needed = 1) const {
    const Section table(parse_json("{" + keys + "}", "scenario.json"), folder);
    const BareModel model = read_qlknn(table);
    std::vector<Field> parameters;
    for (const auto& parameter : table.finish().parameters)
      parameters.emplace_back(*parameter.value);
    const Binding binding(parameters);
    return model(plasma, needed);
  }
  std::string refused(const std::string& keys) const {
    return refusal([&] { run(keys); });
  }
  Field drive(const Profile& profile) const {
    return max(-6.2 * midplane_slope(plasma, profile) / profile.face, tiny);
  }

  const fs::path folder = fs::path(testing::TempDir()) / ("qlknn-" + std::to_string(getpid()));
  const fs::path file = folder / "own.qlknn";
  const std::string own = R"("model_path": "own.qlknn")";
  Plasma plasma = sample_plasma();
};

TEST_F(Qlknn, ScalesFluxesFromGyroBohmUnits) {
  const Field itg = max(4 * tanh((drive(plasma.T_i) - 5) / 2), 0);
  const Field tem = max(3 * tanh((drive(plasma.T_e) - 8) / 4), 0);
  const Field ratio = 0.5 + tanh((drive(plasma.T_e) - 8) / 4) / 4;
  const Field speed = sqrt(plasma.T_i.face * elementary_charge / (2.5 * atomic_mass));
  const Field larmor_radius = 2.5 * atomic_mass * speed / (elementary_charge * 5.3);
  const Field unit = larmor_radius * larmor_radius * speed / 1.9 * (6.2 / 1.9);

  const Transport all = run(own + R"(, "ITG_flux_ratio_correction": 2)").total;
  expect_close(all.chi_i, (unit * (itg + ratio * tem) / drive(plasma.T_i)).numbers());
  expect_close(all.chi_e, (unit * (2 * ratio * itg + tem + tem / 3) / drive(plasma.T_e)).numbers());
  EXPECT_GT(all.chi_e.numbers()[5], 1);

  const Transport etg = run(own + R"(, "include_ITG": false, "include_TEM": false)").total;
  expect_close(etg.chi_i, Numbers(9, 0));
  expect_close(etg.chi_e, (unit * tem / 3 / drive(plasma.T_e)).numbers());
}

TEST_F(Qlknn, MarksNeededFacesOutsideTheTrainingRangeEvenWhenClipping) {
  const Field needed(Numbers{0, 1, 1, 1, 1, 1, 1, 0, 1});
  const Field inside = drive(plasma.T_i) >= 1 && drive(plasma.T_i) <= 15;
  const Transport whole = run(own).total;
  const Transport masked = run(own, needed).total;
  EXPECT_THAT(whole.ok.numbers(), AllOf(testing::Contains(0), testing::Contains(1)));
  expect_close(whole.ok, inside.numbers());
  expect_close(masked.ok, (inside || !needed).numbers());
  expect_close(masked.chi_i, (whole.chi_i * needed).numbers());
  expect_close(run(own + R"(, "clip_inputs": true)").total.ok, inside.numbers());
}

TEST_F(Qlknn, StandsInForSawteethWhereQIsBelowOne) {
  plasma.q = spread(Field(0.7), 9);
  for (const auto& [input, seen] : {std::pair{"q", 1.0}, std::pair{"smag", 0.1}}) {
    SyntheticModel model;
    model.config["input_names"][0] = input;
    write(model.bytes());
    const Transport result = run(own + R"(, "avoid_big_negative_s": false)").total;
    const Field ratio = result.chi_e * drive(plasma.T_e) / (result.chi_i * drive(plasma.T_i));
    expect_close(ratio[6], {0.5 + std::tanh((seen - 8) / 4) / 4});
  }
}

TEST_F(Qlknn, IsFiniteWithoutImpurities) {
  plasma.ions.n_impurity = with_edge_value(plasma.grid, spread(Field(0), 8), 0);
  SyntheticModel model;
  model.config["input_names"][0] = "smag";
  write(model.bytes());
  for (const double chi : run(own).total.chi_e.numbers()) EXPECT_TRUE(std::isfinite(chi));
}

TEST_F(Qlknn, SlopesMatchDifferencesWhateverTheScratchHolds) {
  const auto model = std::make_shared<QlknnFile>(read_qlknn_file(file));
  const auto& flux = model->fluxes;
  const std::vector<FluxSum> sums = {
      {{flux.at("efiITG")}, {flux.at("efiTEM")}},
      {{flux.at("efeITG"), 0}, {flux.at("efeTEM")}, {flux.at("efeETG"), 1}},
      {}};
  const auto function = sum_fluxes(model, sums, 2);
  SyntheticModel changed;
  changed.layers["Dense_0"]["bias"] = packed_array({1, 1});
  write(changed.bytes());
  const auto other = sum_fluxes(std::make_shared<QlknnFile>(read_qlknn_file(file)), sums, 2);

  constexpr double step = 1e-6;
  std::mt19937 random(1);
  Array scratch;
  for (int round = 0; round < 30; ++round) {
    const std::size_t points = 1 + random() % 20;
    Numbers inputs(points * 4), slopes(points * 12, NAN), above(points * 3), below(points * 3);
    for (double& x : inputs) x = std::uniform_real_distribution<double>(0, 14)(random);
    if (round % 3 > 0) function->evaluate(inputs, points, above, scratch);
    if (round % 3 > 1) other->evaluate(inputs, points, above, scratch);
    function->differentiate(inputs, points, slopes, scratch);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      Numbers moved = inputs;
      moved[i] += step;
      function->evaluate(moved, points, above, scratch);
      moved[i] -= 2 * step;
      function->evaluate(moved, points, below, scratch);
      for (std::size_t row = i / 4 * 3; row < i / 4 * 3 + 3; ++row) {
        EXPECT_NEAR(slopes[row * 4 + i % 4], (above[row] - below[row]) / (2 * step), 1e-7);
      }
    }
  }
}

TEST_F(Qlknn, FindsItsFileOrSaysWhyNot) {
  expect_close(run(R"("model_path": ".")").total.chi_i, run(own).total.chi_i.numbers());
  EXPECT_THAT(refused(R"("model_path": "absent.qlknn")"), HasSubstr("absent.qlknn"));
  fs::create_directory(folder / "empty");
  EXPECT_THAT(refused(R"("model_path": "empty")"), HasSubstr("has 0 .qlknn files"));
  fs::copy_file(file, folder / "second.qlknn");
  EXPECT_THAT(refused(R"("model_path": ".")"), HasSubstr("has 2 .qlknn files"));
  EXPECT_THAT(refused(R"("qlknn_model_name": "qlknn_8")"), HasSubstr("qlknn_7_11_v1"));
  EXPECT_THAT(refused(own + R"(, "qlknn_model_name": "qlknn10D")"), HasSubstr("qlknn10D"));
  EXPECT_THAT(refused(own + R"(, "rotation_mode": "half_radius")"), HasSubstr("half_radius"));
}

TEST_F(Qlknn, RefusesNetworksThatItCannotUse) {
  const auto with = [&](const std::string& place, const Json& value) {
    SyntheticModel model;
    (place.starts_with("/Dense") ? model.layers : model.config)[Json::json_pointer(place)] = value;
    write(model.bytes());
    return refused(own);
  };
  EXPECT_THAT(with("/network_type", "cgm"), AllOf(HasSubstr("own.qlknn"), HasSubstr("'cgm'")));
  EXPECT_THAT(with("/network_config/activation", "gelu"), HasSubstr("'gelu'"));
  EXPECT_THAT(with("/network_config/num_hiddens", 2), HasSubstr("lacks layers"));
  EXPECT_THAT(with("/input_names/0", "Machtor"), HasSubstr("unknown input 'Machtor'"));
  EXPECT_THAT(with("/flux_map", Json::object()), HasSubstr("lacks the flux 'efiITG'"));
  EXPECT_THAT(with("/Dense_0/bias", packed_array({0, NAN})), HasSubstr("not finite"));
  EXPECT_THAT(with("/Dense_1/kernel", packed_array({1, 2})), HasSubstr("2 inputs and 3 outputs"));
}

TEST_F(Qlknn, ADamagedFileGetsAMessage) {
  const std::string bytes = SyntheticModel().bytes();
  const auto outcome = [&](const std::string& damaged) {
    write(damaged);
    return refusal([&] { read_qlknn_file(file); });
  };
  const auto explained = AllOf(HasSubstr("own.qlknn"), HasSubstr("pip install"));
  EXPECT_THAT(outcome("<!DOCTYPE html><html>Not found</html>"), explained);
  EXPECT_THAT(outcome(std::string(1000000, '\x91')), HasSubstr("nested too deeply"));
  std::mt19937 random(2);
  for (std::size_t size = 0; size < bytes.size(); size += 5) {
    EXPECT_THAT(outcome(bytes.substr(0, size)), explained);
    // The format has no checksum, so a changed weight passes.
    std::string changed = bytes;
    changed[random() % bytes.size()] = static_cast<char>(random());
    EXPECT_THAT(outcome(changed), testing::AnyOf("accepted", explained));
  }
}

class ShippedQlknn : public Qlknn {
 protected:
  void SetUp() override {
    const auto found = find_installed("fusion_surrogates/qlknn/models/qlknn_7_11.qlknn");
    if (!found) GTEST_SKIP() << "needs the fusion-surrogates package, which ./dev test installs";
    weights = *found;
  }
  fs::path weights;
};

// The archive is not compressed, so its arrays can be read where they lie.
Numbers stored_array(const std::string& archive, const std::string& name, std::size_t count) {
  const std::size_t header = archive.find("'<f8', 'fortran_order': False", archive.find(name));
  const std::size_t start = archive.find('\n', header) + 1;
  Numbers numbers(count);
  archive.copy(reinterpret_cast<char*>(numbers.data()), count * sizeof(double), start);
  return numbers;
}

TEST_F(ShippedQlknn, ReproducesThePackagesTestVectors) {
  constexpr std::size_t points = 25;
  const std::string archive = bytes_of(weights.parent_path() / "qlknn_7_11_test_data.npz");
  const surrogate::Network network = read_qlknn_file(weights).network;
  Numbers workspace(network.workspace_size(points)), outputs(points * 8);
  network.evaluate(stored_array(archive, "inputs.npy", points * 10), points, outputs, workspace);
  EXPECT_THAT(outputs, testing::Pointwise(testing::DoubleNear(1e-12),
                                          stored_array(archive, "outputs.npy", points * 8)));
}

// The figures in the tests below are TORAX 1.4.3's for `sample_plasma`.
TEST_F(ShippedQlknn, MatchesToraxWithDefaultsModeByMode) {
  const Turbulence result = run(R"("output_mode_contributions": true)");
  expect_close(result.total.chi_i, {0, 0, 0, 5.441230909802, 17.25927423512, 38.82332788376,
                                    28.15873941654, 8.672552998446, 1.555450513847});
  expect_close(result.total.chi_e, {0, 0, 0, 1.356925420858, 6.298086244735, 16.25332501952,
                                    14.6933539931, 6.142789554876, 1.881790421753});
  expect_close(result.total.D_e, {0, 0, 0, 1.356925420858, 6.298086244735, 16.25332501952,
                                  14.6933539931, 6.142789554876, 1.881790421753});
  expect_close(result.total.V_e, {0, 0, 0, 0.07749566009165, -1.337364337216, -8.877945801727,
                                  -14.34572350019, -8.487655786066, -9.123791457804});
  const std::map<std::string, Field> parts(result.parts.begin(), result.parts.end());
  expect_close(parts.at("chi_itg_i")[7], {5.119062167311});
  expect_close(parts.at("chi_tem_i")[7], {3.553490827163});
  expect_close(parts.at("chi_itg_e")[7], {2.889303942874});
  expect_close(parts.at("chi_tem_e")[7], {2.979770547078});
  expect_close(parts.at("chi_etg_e")[7], {0.2737150617374});
  expect_close(parts.at("D_itg_e")[7], {2.505418805256});
  expect_close(parts.at("D_tem_e")[7], {3.637370732787});
  expect_close(parts.at("V_itg_e")[7], {-3.46180383179});
  expect_close(parts.at("V_tem_e")[7], {-5.025851931017});
}

TEST_F(ShippedQlknn, MatchesToraxWithClippingAndEffectiveDiffusion) {
  const Turbulence result = run(R"(
    "DV_effective": true, "An_min": 0.5,
    "clip_inputs": true, "clip_margin": 0.9,
    "ITG_flux_ratio_correction": 1.5, "ETG_correction_factor": 0.7,
    "collisionality_multiplier": 0.5)");
  expect_close(result.total.chi_i, {0, 0, 0, 5.158109993603, 16.53270377205, 38.5769920526,
                                    20.50764203512, 6.991483309206, 1.659331296337});
  expect_close(result.total.chi_e, {0, 0, 0, 1.951339153211, 10.1679041246, 26.81823134069,
                                    21.27451157753, 7.252572210687, 2.002460823344});
  expect_close(result.total.D_e, {0, 0, 0, 0, 0, 0, 0, 2.442943344538, 0.3938866051221});
  expect_close(result.total.V_e,
               {0, 0, 0, -0.0173673672914, -1.167013227562, -5.691969137326, -4.23171433235, 0, 0});
}

TEST_F(ShippedQlknn, MatchesToraxWithoutCorrections) {
  const Turbulence result = run(R"(
    "include_TEM": false, "avoid_big_negative_s": false,
    "smag_alpha_correction": false, "q_sawtooth_proxy": false)");
  expect_close(result.total.chi_i, {0, 0, 0, 4.193079745007, 22.89530863558, 38.35223433005,
                                    29.55336139782, 7.510797089559, 0.1886790443925});
  expect_close(result.total.chi_e, {0, 0, 0, 0.7764990604676, 7.414960658612, 13.83941879132,
                                    11.21672424184, 3.552318702148, 0.08896599234824});
  expect_close(result.total.D_e, {0, 0, 0, 0.7764990604676, 7.414960658612, 13.83941879132,
                                  11.21672424184, 3.552318702148, 0.08896599234824});
  expect_close(result.total.V_e, {0, 0, 0, -0.007318108538381, -1.7825603247, -7.467416088319,
                                  -11.22850601483, -5.524824515469, -0.4056761230401});
}

}  // namespace
}  // namespace saltus::plasma
