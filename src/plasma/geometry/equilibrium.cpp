#include "plasma/geometry/equilibrium.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "plasma/constants.hpp"

namespace saltus::plasma {
namespace {

constexpr std::size_t fewest_surfaces = 5;
constexpr double smoothed_core = 0.1;  // In rho.

// Five-point least-squares filters (Savitzky and Golay, Anal. Chem. 36 (1964) 1627).
using Filter = std::array<double, 5>;
constexpr Filter line_filter{0.2, 0.2, 0.2, 0.2, 0.2};
constexpr Filter parabola_filter{-3 / 35.0, 12 / 35.0, 17 / 35.0, 12 / 35.0, -3 / 35.0};

void make_signs_positive(FluxTable& table) {
  const auto negate = [](Curve& curve) {
    for (double& value : curve) value = -value;
  };
  if (table.psi.back() < table.psi.front()) negate(table.psi);
  if (table.current.back() < 0) negate(table.current);
  for (Curve* curve : {&table.toroidal_flux, &table.field_function, &table.volume_by_psi,
                       &table.volume_slope, &table.gradient}) {
    for (double& value : *curve) value = std::abs(value);
  }
}

void extrapolate_edge(FluxTable& table, const Curve& rho) {
  const std::size_t inner = rho.size() - 1;
  const auto edge = [&](const Curve& curve, SplineEnds ends) {
    return spline_at(Curve{1.0}, std::span(rho).first(inner), std::span(curve).first(inner),
                     ends)[0];
  };
  // The freer spline is trusted only if g2 keeps growing with it.
  const double free_g2 = edge(table.poloidal_squared, SplineEnds::not_a_knot) *
                         std::pow(edge(table.volume_by_psi, SplineEnds::not_a_knot), 2);
  const double inner_g2 =
      table.poloidal_squared[inner - 1] * std::pow(table.volume_by_psi[inner - 1], 2);
  const SplineEnds ends = free_g2 > inner_g2 ? SplineEnds::not_a_knot : SplineEnds::natural;
  for (Curve* curve : {&table.volume_by_psi, &table.poloidal_squared, &table.inverse_radius_squared,
                       &table.gradient, &table.gradient_squared, &table.volume_slope}) {
    curve->back() = edge(*curve, ends);
  }
}

void smooth_core(FluxTable& table, const Curve& rho) {
  const auto nearest =
      std::ranges::min_element(rho, {}, [](double at) { return std::abs(at - smoothed_core); });
  const auto smooth = [&](Curve& curve, const Filter& filter) {
    const Curve rough = curve;
    for (std::size_t i = 1; i < static_cast<std::size_t>(nearest - rho.begin()); ++i) {
      curve[i] = 0;
      for (std::size_t k = 0; k < filter.size(); ++k) {
        curve[i] += filter[k] * rough[std::clamp<std::size_t>(i + k, 2, rough.size() + 1) - 2];
      }
    }
  };
  smooth(table.poloidal_squared, parabola_filter);
  smooth(table.gradient_squared, parabola_filter);
  smooth(table.gradient, line_filter);
  smooth(table.volume_slope, line_filter);
}

[[noreturn]] void refuse(const std::string& file, const std::string& cause) {
  throw InputError({file}, cause + "; export the equilibrium again from a converged solution");
}

void check_values(const FluxTable& table, const std::string& file) {
  const auto check = [&](const char* name, const Curve& curve, bool must_be_positive) {
    for (std::size_t i = 0; i < curve.size(); ++i) {
      if (std::isfinite(curve[i]) && (!must_be_positive || i == 0 || curve[i] > 0)) continue;
      refuse(file, fmt::format("{} is {:g} on flux surface {} of {}", name, curve[i], i + 1,
                               curve.size()));
    }
  };
  check("F = R B_phi", table.field_function, true);
  check("<1/R>", table.inverse_radius, true);
  check("<1/R^2>", table.inverse_radius_squared, true);
  check("dV/dpsi", table.volume_by_psi, true);
  check("dV/drho", table.volume_slope, true);
  check("the inboard radius", table.inner_radius, true);
  check("the width",
        tabulate(table.psi.size(),
                 [&](std::size_t i) { return table.outer_radius[i] - table.inner_radius[i]; }),
        true);
  check("the elongation", table.elongation, true);
  check("<|grad psi|>", table.gradient, true);
  check("<|grad psi|^2>", table.gradient_squared, true);
  check("<|grad psi|^2/R^2>", table.poloidal_squared, true);
  check("<B^2>", table.field_squared, true);
  check("<1/B^2>", table.inverse_field_squared, true);
  check("psi", table.psi, false);
  check("the enclosed current", table.current, false);
  check("the upper triangularity", table.upper_triangularity, false);
  check("the lower triangularity", table.lower_triangularity, false);
  if (table.current.back() == 0) refuse(file, "the plasma current is 0");
}

/// Ampere's law, solved for psi.
Curve flux_from_current(const FluxTable& table, const Curve& rho, const Curve& g2g3_over_rho) {
  const double factor = 16 * mu_0 * pi * pi * pi * table.toroidal_flux.back();
  const Curve slope = tabulate(rho.size(), [&](std::size_t i) {
    return i == 0 ? 0 : factor * table.current[i] / (g2g3_over_rho[i] * table.field_function[i]);
  });
  Curve psi = running_integral(rho, slope);
  // The last interval takes the edge's slope, which is the boundary condition of a run.
  const std::size_t last = rho.size() - 1;
  psi[last] = psi[last - 1] + slope[last] * (rho[last] - rho[last - 1]);
  for (double& value : psi) value += table.psi.front();
  return psi;
}

}  // namespace

Curve normalised_radius(const Curve& toroidal_flux) {
  return tabulate(toroidal_flux.size(), [&](std::size_t i) {
    return std::sqrt(std::abs(toroidal_flux[i] / toroidal_flux.back()));
  });
}

Curve volume_slope_from_flux(const FluxTable& equilibrium, const Curve& rho) {
  return tabulate(rho.size(), [&](std::size_t i) {
    return 4 * pi * equilibrium.toroidal_flux.back() * rho[i] /
           (equilibrium.field_function[i] * equilibrium.inverse_radius_squared[i]);
  });
}

void prepare(FluxTable& equilibrium, Mending mending, const std::string& file) {
  if (equilibrium.psi.size() < fewest_surfaces) {
    refuse(file, fmt::format("there are {} flux surfaces, and at least {} are needed",
                             equilibrium.psi.size(), fewest_surfaces));
  }
  const Curve rho = normalised_radius(equilibrium.toroidal_flux);
  for (std::size_t i = 1; i < rho.size(); ++i) {
    if (rho[i] > rho[i - 1]) continue;
    refuse(file,
           fmt::format("the toroidal flux does not grow from flux surface {} to {}", i, i + 1));
  }
  if (equilibrium.volume_slope.empty()) {
    equilibrium.volume_slope = volume_slope_from_flux(equilibrium, rho);
  }
  make_signs_positive(equilibrium);
  if (mending.separatrix || equilibrium.poloidal_squared.back() < 1e-10) {
    extrapolate_edge(equilibrium, rho);
  }
  check_values(equilibrium, file);
  if (mending.noisy_axis) smooth_core(equilibrium, rho);
}

Shape shape_of(const FluxTable& equilibrium, const Places& places, const Field& metres,
               const Field& teslas) {
  const FluxTable& table = equilibrium;
  const Curve rho = normalised_radius(table.toroidal_flux);
  const auto on = [&](const Curve& where, const Curve& curve, const Field& unit) {
    return Field(linear_at(where, rho, curve)) * unit;
  };
  const auto radial = [&](const Curve& curve, const Field& unit) {
    return Radial{on(places.cells, curve, unit), on(places.faces, curve, unit)};
  };
  const auto by_volume = [&](const Curve& average, int power) {
    return tabulate(rho.size(), [&](std::size_t i) {
      return average[i] * std::pow(table.volume_by_psi[i], power);
    });
  };
  const Curve g2 = by_volume(table.poloidal_squared, 2);
  const Curve g2g3_over_rho = tabulate(rho.size(), [&](std::size_t i) {
    return i == 0 ? 0 : g2[i] * table.inverse_radius_squared[i] / rho[i];
  });
  const Curve area_slope = tabulate(rho.size(), [&](std::size_t i) {
    return table.volume_slope[i] * table.inverse_radius[i] / (2 * pi);
  });
  const Field area = metres * metres;
  const Field flux = area * teslas;

  Shape shape;
  shape.toroidal_flux = radial(table.toroidal_flux, flux);
  shape.fine_area_slope = on(places.fine, area_slope, area);
  shape.fine_field_function = on(places.fine, table.field_function, metres * teslas);
  shape.fine_g2g3_over_rho = on(places.fine, g2g3_over_rho, 1);
  const Shape::File& file = shape.file.emplace(Shape::File{
      .enclosed_current = on(places.faces, table.current, metres * teslas),
      .psi = radial(flux_from_current(table, rho, g2g3_over_rho), flux),
      .stored_psi = on(places.cells, table.psi, flux),
      .upper_triangularity = on(places.faces, table.upper_triangularity, 1),
      .lower_triangularity = on(places.faces, table.lower_triangularity, 1),
      .axis_height = table.axis_height * metres,
  });

  Geometry& geometry = shape.geometry;
  geometry.major_radius = table.major_radius * metres;
  geometry.minor_radius = table.minor_radius * metres;
  geometry.vacuum_field = table.vacuum_field * teslas;
  geometry.boundary_flux = shape.toroidal_flux.face.back();
  geometry.volume = radial(running_integral(rho, table.volume_slope), area * metres);
  geometry.area = radial(running_integral(rho, area_slope), area);
  geometry.volume_slope = radial(table.volume_slope, area * metres);
  geometry.area_slope = radial(area_slope, area);
  geometry.inner_radius = radial(table.inner_radius, metres);
  geometry.outer_radius = radial(table.outer_radius, metres);
  geometry.elongation = radial(table.elongation, 1);
  geometry.triangularity = 0.5 * (file.upper_triangularity + file.lower_triangularity);
  geometry.field_function = radial(table.field_function, metres * teslas);
  geometry.g0 = radial(by_volume(table.gradient, 1), area);
  geometry.g1 = radial(by_volume(table.gradient_squared, 2), area * area);
  geometry.g2 = radial(g2, area);
  geometry.g3 = radial(table.inverse_radius_squared, 1 / area);
  geometry.g2g3_over_rho = radial(g2g3_over_rho, 1);
  geometry.field_squared = radial(table.field_squared, teslas * teslas);
  geometry.inverse_field_squared = radial(table.inverse_field_squared, 1 / (teslas * teslas));
  return shape;
}

}  // namespace saltus::plasma
