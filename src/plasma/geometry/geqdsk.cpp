#include "plasma/geometry/geqdsk.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text_file.hpp"
#include "plasma/constants.hpp"
#include "plasma/geometry/cocos.hpp"
#include "plasma/geometry/contours.hpp"

namespace saltus::plasma {
namespace {

constexpr double current_tolerance = 0.02;
constexpr double consistency_tolerance = 0.05;
constexpr double box_margin = 0.01;  // Metres round the boundary, as in TORAX.

double departure(double value, double reference) { return std::abs(value / reference - 1); }

Box box_round(const std::vector<Point>& points) {
  const auto [inner, outer] = std::ranges::minmax(points, {}, &Point::r);
  const auto [bottom, top] = std::ranges::minmax(points, {}, &Point::z);
  return {{inner.r, bottom.z}, {outer.r, top.z}};
}

void add_surface(FluxTable& table, const Contour& contour, double field_function) {
  const auto integral = [&](const auto& integrand) {
    double sum = 0;
    for (const Contour::Stop& stop : contour.stops) {
      const double poloidal_field = stop.gradient / (2 * pi * stop.point.r);
      sum += integrand(stop.point.r, poloidal_field) * stop.length / poloidal_field;
    }
    return sum;
  };
  const double volume_by_psi = integral([](double, double) { return 1.0; });
  const auto average = [&](const auto& integrand) { return integral(integrand) / volume_by_psi; };
  const auto field_squared = [field_function](double r, double b) {
    return b * b + std::pow(field_function / r, 2);
  };
  const double circulation = integral([](double, double b) { return b * b; });

  table.volume_by_psi.push_back(volume_by_psi);
  table.current.push_back(circulation / mu_0);
  table.poloidal_squared.push_back(4 * pi * pi * circulation / volume_by_psi);
  table.inverse_radius.push_back(average([](double r, double) { return 1 / r; }));
  table.inverse_radius_squared.push_back(average([](double r, double) { return 1 / (r * r); }));
  table.gradient.push_back(average([](double r, double b) { return 2 * pi * r * b; }));
  table.gradient_squared.push_back(
      average([](double r, double b) { return std::pow(2 * pi * r * b, 2); }));
  table.field_squared.push_back(average(field_squared));
  table.inverse_field_squared.push_back(
      average([&](double r, double b) { return 1 / field_squared(r, b); }));

  const double centre = (contour.outer.r + contour.inner.r) / 2;
  const double half_width = (contour.outer.r - contour.inner.r) / 2;
  table.inner_radius.push_back(contour.inner.r);
  table.outer_radius.push_back(contour.outer.r);
  table.elongation.push_back((contour.top.z - contour.bottom.z) / (2 * half_width));
  table.upper_triangularity.push_back((centre - contour.top.r) / half_width);
  table.lower_triangularity.push_back((centre - contour.bottom.r) / half_width);
}

/// One file, with psi as the whole flux, rising from 0 on the axis.
class Averager {
 public:
  Averager(const GeqdskRequest& request, const Section& config)
      : request_(request),
        config_(config),
        file_(parse_geqdsk(read_text_file(request.file), request.file.string())),
        convention_(find_convention(file_, request.cocos, config)),
        span_(convention_.factor * (convention_.range.boundary - convention_.range.axis)) {}

  /// Throws InputError with the cause alone, to which the caller adds the remedy.
  FluxTable on_grid() const {
    if (file_.boundary.empty()) throw InputError({file_.name}, "the file lists no boundary");
    const Curve levels = even_places(0, span_ * request_.last_surface, request_.surfaces);
    const Curve q = profile(file_.q, levels);
    if (std::ranges::min(q) * std::ranges::max(q) <= 0) {
      throw InputError({file_.name}, "the file's q is 0 somewhere");
    }
    const FluxMap map = flux_map(file_.psi);
    const Box box = box_round(file_.boundary);
    const Box window{{box.low.r - box_margin, box.low.z - box_margin},
                     {box.high.r + box_margin, box.high.z + box_margin}};
    std::vector<Contour> contours;
    for (std::size_t i = 1; i < levels.size(); ++i) {
      std::optional<Contour> contour = grid_contour(map, file_.axis, levels[i], window);
      if (!contour) {
        throw InputError({file_.name},
                         fmt::format("the grid does not resolve the surface at {:.3g} "
                                     "of the poloidal flux",
                                     levels[i] / span_));
      }
      contours.push_back(*std::move(contour));
    }
    FluxTable table = averages(contours, file_.axis, levels);
    table.toroidal_flux = running_integral(levels, q);
    prepare(table, {}, file_.name);
    return table;
  }

  FluxTable on_spline() const {
    Curve psi = file_.psi;
    if (continue_over_fill(psi, file_.r.size())) {
      config_.note(file_.name +
                   ": psi is constant outside the plasma, so it is continued from inside");
    }
    const FluxMap map = flux_map(psi);
    const std::optional<Point> axis = map.minimum_near(file_.axis);
    if (!axis) {
      throw InputError({file_.name, 3},
                       "psi has no extremum near this magnetic axis; correct the "
                       "first two numbers of this line");
    }
    // Even in radius near the axis, and even in flux near the edge.
    const double lowest = map(*axis).value;
    const double highest = span_ * request_.last_surface;
    Curve levels = even_places(0, 1, request_.surfaces);
    for (double& x : levels) x = lowest + (highest - lowest) * x * x * (2 - x);
    const auto contours = spline_contours(map, *axis, Curve(levels.begin() + 1, levels.end()));
    if (contours.size() + 1 < levels.size()) {
      throw InputError({file_.name},
                       fmt::format("the surface at {:.4g} of the poloidal flux is open, or folds "
                                   "back as seen from the axis; lower last_surface_factor, or "
                                   "check the file",
                                   levels[contours.size() + 1] / span_));
    }
    FluxTable table = averages(contours, *axis, levels);
    Curve q = tabulate(levels.size(), [&](std::size_t i) {
      return table.field_function[i] * table.inverse_radius_squared[i] * table.volume_by_psi[i] /
             (2 * pi);
    });
    q[0] = q[1] - (q[2] - q[1]) * (levels[1] - levels[0]) / (levels[2] - levels[1]);
    table.toroidal_flux = running_integral(levels, q);
    prepare(table, {.noisy_axis = false}, file_.name);
    return table;
  }

  /// Why `table`, from the grid, will not do; empty if it will.
  std::string flaw(const FluxTable& table) const {
    if (const double error = q_error(table); error > consistency_tolerance) {
      return fmt::format("the file's q is {:.0f}% from that of its surfaces", 100 * error);
    }
    const double current = table.current.back();
    if (departure(current, std::abs(file_.current)) <= current_tolerance) return "";
    // A last surface well inside the boundary rightly holds less.
    const double enclosed = on_spline().current.back();
    if (departure(enclosed, std::abs(file_.current)) > current_tolerance &&
        departure(current, enclosed) <= current_tolerance) {
      return "";
    }
    return fmt::format("they enclose {:.1f}% of the header's current",
                       100 * current / std::abs(file_.current));
  }

  void report(const FluxTable& table) const {
    const double share = table.current.back() / std::abs(file_.current);
    config_.note(fmt::format("{}: {}; the last surface encloses {:.1f}% of that current",
                             file_.name, convention_.summary, 100 * share));
    if (departure(share, 1) > current_tolerance) {
      config_.warn(
          fmt::format("{}: the last surface, at last_surface_factor = {}, encloses {:.1f}% "
                      "of the header's current",
                      file_.name, request_.last_surface, 100 * share));
    }
  }

  const std::string& name() const { return file_.name; }

 private:
  FluxMap flux_map(Curve psi) const {
    for (double& value : psi) value = convention_.factor * (value - convention_.range.axis);
    return {file_.r, file_.z, std::move(psi)};
  }

  Curve profile(const Curve& values, const Curve& levels) const {
    return spline_at(levels, even_places(0, span_, values.size()), values);
  }

  /// Of the toroidal flux, from the file's q against that from F and the surfaces.
  static double q_error(const FluxTable& table) {
    const Curve q = tabulate(table.psi.size(), [&](std::size_t i) {
      const std::size_t k = std::max<std::size_t>(i, 1);
      return table.field_function[k] * table.inverse_radius_squared[k] * table.volume_by_psi[k] /
             (2 * pi);
    });
    return departure(table.toroidal_flux.back(), running_integral(table.psi, q).back());
  }

  /// R B_phi in vacuum.
  double vacuum_function() const {
    const double stated = std::abs(file_.reference_field * file_.reference_radius);
    const double at_edge = std::abs(file_.field_function.back());
    if (departure(stated, at_edge) <= consistency_tolerance) return stated;
    config_.warn(
        fmt::format("{}: R B is {:.4g} T m in the header, but F is {:.4g} T m at the "
                    "boundary; B_0 comes from F",
                    file_.name, stated, at_edge));
    return at_edge;
  }

  /// All but the toroidal flux. `levels` begins with the axis, which has no contour.
  FluxTable averages(const std::vector<Contour>& contours, Point axis, const Curve& levels) const {
    FluxTable table;
    table.field_function = profile(file_.field_function, levels);
    table.psi = levels;
    for (double& psi : table.psi) psi += convention_.factor * convention_.range.axis;

    table.volume_by_psi = table.current = table.gradient = {0};
    table.gradient_squared = table.poloidal_squared = {0};
    table.inner_radius = table.outer_radius = {axis.r};
    table.inverse_radius = {1 / axis.r};
    table.inverse_radius_squared = {1 / (axis.r * axis.r)};
    table.field_squared = {std::pow(table.field_function[0] / axis.r, 2)};
    table.inverse_field_squared = {1 / table.field_squared[0]};
    for (std::size_t i = 0; i < contours.size(); ++i) {
      add_surface(table, contours[i], table.field_function[i + 1]);
    }
    for (Curve* shape :
         {&table.elongation, &table.upper_triangularity, &table.lower_triangularity}) {
      shape->insert(shape->begin(), shape->front());
    }

    const Box box = file_.boundary.empty() ? Box{contours.back().inner, contours.back().outer}
                                           : box_round(file_.boundary);
    table.major_radius = (box.high.r + box.low.r) / 2;
    table.minor_radius = (box.high.r - box.low.r) / 2;
    table.vacuum_field = vacuum_function() / table.major_radius;
    table.axis_height = axis.z;
    return table;
  }

  GeqdskRequest request_;
  Section config_;
  GeqdskFile file_;
  Convention convention_;
  double span_;  ///< Of the whole flux, from the axis to the boundary.
};

/// Empty if one of the files needs the spline's contours.
std::vector<FluxTable> on_grids(const std::vector<Averager>& files, bool insist,
                                const Section& config) {
  std::vector<FluxTable> tables;
  for (const Averager& file : files) {
    std::string flaw;
    try {
      tables.push_back(file.on_grid());
    } catch (const InputError& error) {
      flaw = error.message().substr(0, error.message().find(';'));
      if (insist) throw InputError(error.where(), flaw + "; set geometry.contours to \"spline\"");
    }
    if (flaw.empty() && !insist) flaw = file.flaw(tables.back());
    if (flaw.empty()) continue;
    config.note(
        fmt::format("{}: TORAX's contours on the grid will not do, since {}; surfaces "
                    "follow the spline of psi instead, so results differ from TORAX's "
                    "(geometry.contours chooses)",
                    file.name(), flaw));
    return {};
  }
  return tables;
}

}  // namespace

std::vector<FluxTable> read_geqdsk(const std::vector<GeqdskRequest>& requests, Contours contours,
                                   const Section& config) {
  std::vector<Averager> files;
  files.reserve(requests.size());
  for (const GeqdskRequest& request : requests) files.emplace_back(request, config);
  std::vector<FluxTable> tables;
  if (contours != Contours::spline) tables = on_grids(files, contours == Contours::grid, config);
  if (tables.empty()) {
    for (const Averager& file : files) tables.push_back(file.on_spline());
  }
  for (std::size_t i = 0; i < files.size(); ++i) files[i].report(tables[i]);
  return tables;
}

}  // namespace saltus::plasma
