#include <netcdf.h>

#include <cmath>
#include <map>
#include <random>

#include "base/python.hpp"
#include "geometry_support.hpp"
#include "plasma/constants.hpp"
#include "plasma/geometry/curves.hpp"

namespace saltus::plasma {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(GeometryCurves, SplinesAndDifferencesAreExactForTheirPolynomials) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> gap(0.1, 1);
  for (std::size_t count = 4; count < 12; ++count) {
    double last = 0;
    const Curve knots = tabulate(count, [&](std::size_t) { return last += gap(random); });
    const auto cubic = [](double x) { return 1 + x * (2 - x * (3 - 0.5 * x)); };
    const Curve values = tabulate(count, [&](std::size_t i) { return cubic(knots[i]); });
    for (const double x : {0.0, last / 3, last + 0.5}) {
      EXPECT_NEAR(spline_at(Curve{x}, knots, values)[0], cubic(x), 1e-10);
    }
    const Curve squares = tabulate(count, [&](std::size_t i) { return knots[i] * knots[i]; });
    EXPECT_NEAR(differences(knots, squares)[2], 2 * knots[2], 1e-12);
  }
  // By hand: the second derivatives are 0, -4, 4 and 0.
  EXPECT_NEAR(spline_at(Curve{0.5}, Curve{0, 1, 2, 3}, Curve{0, 1, 0, 1}, SplineEnds::natural)[0],
              0.75, 1e-14);
}

TEST_F(GeometryTest, FacesHaveTheBitsOfNumPys) {
  load("circular", R"("n_rho": 49, "hires_factor": 3)");
  EXPECT_EQ(surfaces.faces.back(), 0.9999999999999999);
  EXPECT_EQ(surfaces.fine.size(), 148U);
  load("circular", R"("n_rho": 10)");
  EXPECT_EQ(surfaces.faces[3], 0.30000000000000004);
  load("circular", R"("face_centers": [0, 0.5, 0.75, 0.875, 1], "hires_factor": 2)");
  EXPECT_THAT(surfaces.fine, ElementsAre(0, 0.25, 0.5, 0.625, 0.75, 0.8125, 0.875, 0.9375, 1));
}

TEST_F(GeometryTest, CircularIsATorusWhoseSlopesAreItsDerivatives) {
  const Shape shape =
      load("circular",
           R"("R_major": 3, "a_minor": 0.5, "B_0": 2, "elongation_LCFS": 1.5, "n_rho": 400)");
  const Geometry& g = shape.geometry;
  EXPECT_FALSE(shape.file);
  EXPECT_NEAR(edge(g.volume.face), 2 * pi * 3 * pi * 0.5 * 0.75, 1e-12);
  EXPECT_NEAR(edge(g.boundary_flux), 2 * pi * 0.25, 1e-14);
  EXPECT_EQ(edge(g.boundary_flux_rate), 0);
  const Field growth = (slice(g.volume.face, 1, 400) - slice(g.volume.face, 0, 400)) * 400;
  const double cubic = 2 * pi * 3 * pi * 0.25 * 0.5;  // V's term in rho^3, which a chord overrates.
  EXPECT_LT(worst(growth, g.volume_slope.cell + cubic / (4 * 400 * 400)), 1e-12);
  EXPECT_TRUE(at(graph.input(0, 1)).geometry.g2.face.is_constant());
}

TEST_F(GeometryTest, TimesAreInterpolatedAndHeldBeyondTheEnds) {
  const std::string keys =
      R"("a_minor": 1, "geometry_configs": {"4": {"B_0": 1}, "1": {"B_0": 2}, "2.0": {"B_0": 5}})";
  load("circular", keys);
  EXPECT_THAT(findings.breaks, ElementsAre(1, 2, 4));
  EXPECT_EQ(parameters.size(), 6U);  // Three shared sizes, and three fields.
  struct Row {
    double time, strength, rate;
  };
  for (const Row row :
       {Row{0, 2, 0}, {1, 2, 3}, {1.5, 3.5, 3}, {2, 5, -2}, {4, 1, -2}, {5, 1, 0}}) {
    const Geometry g = at(row.time).geometry;
    EXPECT_NEAR(edge(g.field_function.cell), 6.2 * row.strength, 1e-13) << row.time;
    EXPECT_NEAR(edge(g.boundary_flux_rate), pi * row.rate, 1e-13) << row.time;
  }
  load("circular", keys + R"(, "calcphibdot": false)");
  EXPECT_EQ(edge(at(1.5).geometry.boundary_flux_rate), 0);
  load("circular", keys, R"("calcphibdot": false)");
  EXPECT_EQ(edge(at(1.5).geometry.boundary_flux_rate), 0);
}

TEST_F(GeometryTest, BadKeysAreRefusedByName) {
  EXPECT_THAT(refused("fbt", ""), HasSubstr("lacks"));
  EXPECT_THAT(refused("imas", R"("imas_uri": "imas:hdf5?path=run")"), HasSubstr("imas_uri"));
  EXPECT_THAT(refused("circular", R"("n_rho": 3)"), HasSubstr("n_rho"));
  EXPECT_THAT(refused("circular", R"("a_minor": 7)"), HasSubstr("less than R_major"));
  EXPECT_THAT(refused("circular", R"("cocos": 1)"), HasSubstr("cocos"));
  EXPECT_THAT(refused("circular", R"("face_centers": [0, 0.5, 0.4, 0.8, 1])"),
              HasSubstr("increase"));
  EXPECT_THAT(refused("circular", R"("geometry_configs": {"soon": {}})"), HasSubstr("not a time"));
  EXPECT_THAT(refused("circular", R"("geometry_configs": {"0": {}, "1": {"n_rho": 9}})"),
              HasSubstr("whole run"));
}

// Both synthetic tables describe a cylinder with q = 2, whose length is 2 pi, radius 0.25 and field
// 1. Per radian, psi = r^2 / 4.
constexpr std::size_t table_rows = 101;
double radius_of(std::size_t row) { return 0.0025 * static_cast<double>(row); }

std::string synthetic_chease(std::size_t rows = table_rows) {
  std::string text =
      "% S-MESH PSIchease=psi/2pi RHO_TOR=sqrt(Phi/pi/B0) Ipprofile T=RBphi "
      "Int(Rdlp/|grad(psi)|)=Int(Jdchi) R_INBOARD R_OUTBOARD elongation delta_upper delta_bottom "
      "<1/R>profile <1/R**2> <|grad(psi)|> <|grad(psi)|**2> <Bp**2> <B**2> <1/B**2>\n";
  for (std::size_t i = 0; i < rows; ++i) {
    const double r = radius_of(i);
    text += fmt::format("{} {} {} {} 1 {} {} {} 1 0.1 0.3 1 1 {} {} {} 1 1\n", 4 * r, r * r / 4, r,
                        pi * r * r, 4 * pi, 1 - r, 1 + r, r / 2, r * r / 4, r * r / 4);
  }
  return text;
}

TEST_F(GeometryTest, CheaseIsScaledByItsDimensions) {
  write("cylinder.mat2cols", synthetic_chease());
  const Shape shape =
      load("chease", R"("geometry_file": "cylinder.mat2cols", "R_major": 8, "B_0": 3,
                                        "Ip_from_parameters": false)");
  EXPECT_TRUE(surfaces.current_from_file);
  const Geometry& g = shape.geometry;
  const Field r = 2 * Field(surfaces.faces);
  const Field surface = 2 * pi * r * 2 * pi * 8;
  EXPECT_LT(worst(g.g0.face, surface, 1), 1e-12);
  EXPECT_LT(worst(g.g1.face, surface * surface, 1), 1e-12);
  EXPECT_LT(worst(g.g2.face, surface * surface / 64, 1), 1e-12);
  EXPECT_LT(worst(g.volume.face, surface * r / 2, 3), 5e-3);
  EXPECT_LT(worst(shape.file->enclosed_current, 2 * pi * r * (r * 3 / (2 * 8)) / mu_0, 1), 1e-12);
  // Between the filtered core and the last interval, d Phi / d psi is q.
  const auto rise = [](const Field& faces) { return faces[24] - faces[3]; };
  EXPECT_LT(worst(rise(shape.toroidal_flux.face) / rise(shape.file->psi.face), 2), 1e-12);
  EXPECT_NEAR(edge(g.triangularity), 0.2, 1e-15);

  parameters.assign(parameters.size(), graph.input(0, 1));
  EXPECT_FALSE(at(0).geometry.volume.face.is_constant());
}

TEST_F(GeometryTest, DamagedCheaseNamesItsLine) {
  const auto reading = [&](const std::string& text) {
    write("bad.mat2cols", text);
    return refused("chease", R"("geometry_file": "bad.mat2cols")");
  };
  const std::string start = synthetic_chease(40);
  EXPECT_THAT(reading(start), AllOf(HasSubstr("bad.mat2cols:41:"), HasSubstr("rows are missing")));
  EXPECT_THAT(reading(start + "1 2"), AllOf(HasSubstr(":42:"), HasSubstr("2 numbers for 18")));
  EXPECT_THAT(reading(start + "1 NaN"), AllOf(HasSubstr(":42:"), HasSubstr("NaN")));
  EXPECT_THAT(reading(synthetic_chease(0)), HasSubstr("0 flux surfaces"));
  EXPECT_THAT(reading(""), HasSubstr("no column"));
}

/// At the times 1 and 3, with twice the current at the second. It has no entry `omitted`.
void write_imas(const std::filesystem::path& file, const std::string& omitted = "") {
  int root = 0;
  int ids = 0;
  int group = 0;
  std::array<int, 2> dimensions{};
  ASSERT_EQ(nc_create(file.c_str(), NC_NETCDF4, &root), NC_NOERR);
  nc_def_grp(root, "equilibrium", &ids);
  nc_def_grp(ids, "0", &group);
  nc_def_dim(group, "time", 2, dimensions.data());
  nc_def_dim(group, "psi:i", table_rows, &dimensions[1]);
  const auto put = [&](const std::string& name, int rank, const Curve& values) {
    int variable = 0;
    if (name == omitted) return;
    nc_def_var(group, name.c_str(), NC_DOUBLE, rank, dimensions.data(), &variable);
    EXPECT_EQ(nc_put_var_double(group, variable, values.data()), NC_NOERR);
  };
  put("time", 1, {1, 3});
  put("vacuum_toroidal_field.r0", 0, {2});
  put("vacuum_toroidal_field.b0", 1, {-0.5, -0.5});
  put("time_slice.boundary.minor_radius", 1, {0.25, 0.25});
  put("time_slice.global_quantities.magnetic_axis.z", 1, {0, 0.2});
  put("time_slice.global_quantities.ip", 1, {-pi / 16 / mu_0, -pi / 8 / mu_0});
  std::map<std::string, Curve> profiles;
  for (const double factor : {1.0, 2.0}) {
    for (std::size_t i = 0; i < table_rows; ++i) {
      const double r = radius_of(i);
      profiles["psi"].push_back(-factor * pi * r * r / 2);
      profiles["phi"].push_back(pi * r * r);
      profiles["volume"].push_back(2 * pi * pi * r * r);
      profiles["r_inboard"].push_back(1 - r);
      profiles["r_outboard"].push_back(1 + r);
      for (const char* name : {"f", "elongation", "triangularity_upper", "triangularity_lower",
                               "gm1", "gm2", "gm3", "gm4", "gm5", "gm7", "gm9", "j_phi"}) {
        profiles[name].push_back(1);
      }
    }
  }
  for (const auto& [name, values] : profiles) put("time_slice.profiles_1d." + name, 2, values);
  ASSERT_EQ(nc_close(root), NC_NOERR);
}

TEST_F(GeometryTest, ImasSlicesAreChosenOrInterpolated) {
  write_imas(folder / "cylinder.nc");
  const std::string keys = R"("imas_filepath": "cylinder.nc")";
  const Shape first = load("IMAS", keys);
  const Field r = 0.25 * Field(surfaces.faces);
  EXPECT_NEAR(edge(first.geometry.vacuum_field), 1, 1e-15);
  // The edge is extrapolated, since differences are one-sided there.
  EXPECT_LT(worst(first.geometry.g1.face, pow(4 * pi * pi * r, 2), 1), 1e-10);
  EXPECT_LT(worst(first.file->enclosed_current, pi * r * r / mu_0, 1), 1e-12);
  EXPECT_NEAR(edge(first.file->psi.face), pi / 32, 2e-5);
  EXPECT_EQ(edge(load("imas", keys + R"(, "slice_time": 2.5)").file->axis_height), 0.2);
  load("imas", keys + R"(, "load_all_time_slices": true)");
  EXPECT_LT(worst(at(2).file->enclosed_current, 1.5 * first.file->enclosed_current, 1), 1e-12);

  EXPECT_THAT(refused("imas", keys + R"(, "slice_index": 2)"), HasSubstr("less than 2"));
  write_imas(folder / "cylinder.nc", "time_slice.profiles_1d.gm2");
  EXPECT_THAT(refused("imas", keys), HasSubstr("no time_slice.profiles_1d.gm2"));
  std::filesystem::resize_file(folder / "cylinder.nc", 5000);
  EXPECT_THAT(refused("imas", keys), HasSubstr("not a whole netCDF file"));
}

// The figures are TORAX 1.4.3's.
TEST_F(GeometryTest, ToraxsOwnFilesGiveItsGeometry) {
  if (!find_installed("torax/data/third_party/geo/iterhybrid.mat2cols")) {
    GTEST_SKIP() << "TORAX is not installed; set SALTUS_TORAX to its package folder";
  }
  const auto expect = [](const Shape& shape, const Curve& figures) {
    const Geometry& g = shape.geometry;
    EXPECT_LT(
        worst(field::join({g.volume.face.back(), g.volume_slope.cell[1],
                           g.g2g3_over_rho.face.back(), g.g1.cell[1], shape.file->psi.face.back()}),
              Field(figures)),
        1e-11);
  };
  expect(load("chease", R"("R_major": 6.0, "B_0": 5.0, "a_minor": 1.9)"),
         {764.66599217662, 105.06521865291, 556.43192347445, 1682.395410842, 51.074780420592});
  expect(load("eqdsk", R"("geometry_file": "iterhybrid_cocos11.eqdsk", "cocos": 11)"),
         {826.82597681147, 113.20463899369, 537.0164096033, 2815.8655115727, -0.88095975106762});
  const char* const step = std::getenv("SALTUS_STEP_IMAS");
  if (step == nullptr) GTEST_SKIP() << "TORAX's wheel lacks the STEP file; set SALTUS_STEP_IMAS";
  expect(load("imas", R"("n_rho": 100, "imas_filepath": ")" + std::string(step) + '"'),
         {713.85911528397, 43.212215312356, 6293.960150981, 188.97904646011, -0.0072894201704706});
}

}  // namespace
}  // namespace saltus::plasma
