#include "plasma/geometry/geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "base/words.hpp"
#include "field/operations.hpp"
#include "plasma/geometry/chease.hpp"
#include "plasma/geometry/equilibrium.hpp"
#include "plasma/geometry/geqdsk.hpp"
#include "plasma/geometry/imas.hpp"

namespace saltus::plasma {
namespace {

constexpr std::size_t fewest_cells = 4;
constexpr std::size_t most_places = 10'000'000;
constexpr std::string_view geometry_folder = "torax/data/third_party/geo";
constexpr std::string_view imas_folder = "torax/data/third_party/imas";

/// The keys for one time: those of the whole table, and that time's own.
struct Slice {
  double time = 0;
  Section shared;
  Section own;

  /// The table from which to read `key`.
  const Section& with(std::string_view key) const {
    if (!own.has(key)) return shared;
    if (!shared.has(key)) return own;
    own.skip({key});
    own.warn(fmt::format("geometry.{} overrides the values in geometry_configs", key));
    return shared;
  }
};

struct Snapshot {
  double time = 0;
  std::function<Shape(const Places&)> shape;
};

std::vector<Slice> read_slices(const Section& geometry) {
  const Section configs = geometry.table("geometry_configs");
  // TORAX's output files hold each set of keys in a table "config".
  if (configs.keys().empty() || configs.has("config")) {
    return {{0, geometry, configs.table("config")}};
  }
  std::map<double, Section> by_time;
  for (const std::string& key : configs.keys()) {
    double time = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), time);
    if (error != std::errc() || end != key.data() + key.size() || !std::isfinite(time)) {
      configs.fail(key, "is not a time; each key here must be a number of seconds");
    }
    const Section own = configs.table(key);
    if (!by_time.emplace(time, own.has("config") ? own.table("config") : own).second) {
      configs.fail(key, "repeats a time; keep one of the two");
    }
  }
  std::vector<Slice> slices;
  slices.reserve(by_time.size());
  for (const auto& [time, own] : by_time) slices.push_back({time, geometry, own});
  return slices;
}

std::string read_type(const Slice& slice) {
  const Node* outer = slice.shared.raw("geometry_type");
  const bool numbered = outer != nullptr && outer->is_number() && slice.own.has("geometry_type");
  return (numbered ? slice.own : slice.with("geometry_type"))
      .choice("geometry_type", std::nullopt, {"circular", "chease", "eqdsk", "imas"}, {"fbt"});
}

Curve read_faces(const Slice& slice) {
  const Section& counted = slice.with("n_rho");
  const std::size_t cells = counted.count("n_rho", 25, fewest_cells);
  if (cells > most_places) counted.fail("n_rho", "is too large; use fewer cells");
  const Section& listed = slice.with("face_centers");
  const Node* list = listed.raw("face_centers");
  if (list == nullptr) {
    const auto count = static_cast<double>(cells);
    return even_places(0, count * (1 / count), cells + 1);
  }
  // TORAX saves an array as its type and its values.
  if (list->children.size() == 2 && list->children[0].kind == Node::Kind::text) {
    list = &list->children[1];
  }
  if (list->kind != Node::Kind::list) list->fail_type("a list of numbers");
  Curve faces;
  for (const Node& face : list->children) faces.push_back(face.as_number());
  if (faces.size() <= fewest_cells || std::abs(faces.front()) > 1e-8 ||
      std::abs(faces.back() - 1) > 1e-5 ||
      std::ranges::adjacent_find(faces, std::greater_equal()) != faces.end()) {
    listed.fail("face_centers", "must be at least 5 numbers that increase from 0 to 1");
  }
  if (counted.has("n_rho") && cells + 1 != faces.size()) {
    listed.warn("geometry.face_centers sets the grid, so n_rho has no effect");
  }
  return faces;
}

/// All but `at`.
Surfaces read_grid(const Slice& slice) {
  Surfaces surfaces{.type = read_type(slice), .faces = read_faces(slice)};
  const std::size_t cells = surfaces.faces.size() - 1;
  const std::size_t factor = slice.with("hires_factor").count("hires_factor", 4, 2);
  if (factor > most_places / cells) {
    slice.with("hires_factor").fail("hires_factor", "is too large for this grid; lower it");
  }
  const auto last = static_cast<double>(cells);
  surfaces.fine = linear_at(even_places(0, last, cells * factor + 1),
                            even_places(0, last, cells + 1), surfaces.faces);
  surfaces.current_from_file = surfaces.type != "circular" &&
                               !slice.with("Ip_from_parameters").flag("Ip_from_parameters", true);
  return surfaces;
}

std::filesystem::path read_path(const Slice& slice, std::string_view key,
                                std::optional<std::string> fallback, std::string_view folder) {
  const Section& directory = slice.with("geometry_directory");
  const Section& owner = slice.with(key);
  const std::filesystem::path name = owner.text(key, std::move(fallback));
  if (!directory.has("geometry_directory")) return owner.find_file(key, name, folder);
  return owner.find_file(key, directory.text("geometry_directory", "") / name);
}

/// Reads the sizes of the machine, so that one which several times share is one parameter.
class Sizes {
 public:
  Number read(const Slice& slice, const std::string& key, double fallback) {
    const Section& owner = slice.with(key);
    if (&owner == &slice.own) return owner.number(key, fallback, positive);
    if (!shared_.contains(key)) shared_[key] = owner.number(key, fallback, positive);
    return shared_[key];
  }

 private:
  std::map<std::string, Number> shared_;
};

std::vector<Snapshot> read_scalable(const std::vector<Slice>& slices, bool circular) {
  Sizes sizes;
  std::vector<Snapshot> snapshots;
  for (const Slice& slice : slices) {
    const auto size = [&](const char* key, double fallback) {
      return std::pair(sizes.read(slice, key, fallback), slice.with(key).setting(key, fallback));
    };
    const auto major = size("R_major", 6.2);
    const auto minor = size("a_minor", 2.0);
    if (minor.second >= major.second) {
      slice.with("a_minor").fail(
          "a_minor", fmt::format("must be less than R_major, which is {}", major.second));
    }
    const Number strength = sizes.read(slice, "B_0", 5.3);
    Snapshot& snapshot = snapshots.emplace_back(Snapshot{slice.time});
    if (circular) {
      const Number elongation = sizes.read(slice, "elongation_LCFS", 1.72);
      snapshot.shape = [=](const Places& places) {
        return circular_shape(places, major.first(), minor.first(), strength(), elongation());
      };
      continue;
    }
    const auto file = read_path(slice, "geometry_file", "iterhybrid.mat2cols", geometry_folder);
    snapshot.shape = [=, table = read_chease(file)](const Places& places) {
      Shape shape = shape_of(table, places, major.first(), strength());
      shape.geometry.minor_radius = minor.first();
      return shape;
    };
  }
  return snapshots;
}

Snapshot snapshot_of(double time, FluxTable equilibrium) {
  return {time, [table = std::move(equilibrium)](const Places& places) {
            return shape_of(table, places);
          }};
}

std::size_t read_slice_index(const Slice& slice, const Curve& times) {
  const std::size_t index = slice.with("slice_index").count("slice_index", 0, 0);
  if (const Section& owner = slice.with("slice_time"); owner.has("slice_time")) {
    const double wanted = owner.setting("slice_time", std::nullopt);
    const auto distance = [wanted](double time) { return std::abs(time - wanted); };
    return static_cast<std::size_t>(std::ranges::min_element(times, {}, distance) - times.begin());
  }
  if (index < times.size()) return index;
  slice.with("slice_index")
      .fail("slice_index",
            fmt::format("must be less than {}, the file's number of time slices", times.size()));
}

std::vector<Snapshot> read_imas(const std::vector<Slice>& slices) {
  std::vector<Snapshot> snapshots;
  for (const Slice& slice : slices) {
    slice.with("imas_uri").lack("imas_uri", "an IMAS back end other than a netCDF file");
    slice.with("equilibrium_object").lack("equilibrium_object", "an IDS in memory");
    slice.with("explicit_convert").skip({"explicit_convert"});
    const ImasFile file(read_path(slice, "imas_filepath", std::nullopt, imas_folder));
    const Curve& times = file.times();
    const std::size_t index = read_slice_index(slice, times);
    const Section& owner = slice.with("load_all_time_slices");
    if (!owner.flag("load_all_time_slices", false)) {
      snapshots.push_back(snapshot_of(slice.time, file.slice(index, owner)));
      continue;
    }
    if (slices.size() > 1) {
      owner.fail("load_all_time_slices", "cannot be combined with geometry_configs; keep one");
    }
    if (std::ranges::adjacent_find(times, std::not_fn(std::less())) != times.end()) {
      owner.fail("load_all_time_slices", "needs times that increase, and the file's do not");
    }
    for (std::size_t i = 0; i < times.size(); ++i) {
      snapshots.push_back(snapshot_of(times[i], file.slice(i, owner)));
    }
  }
  return snapshots;
}

GeqdskRequest read_request(const Slice& slice) {
  slice.with("eqdsk_object").lack("eqdsk_object", "an equilibrium in memory");
  GeqdskRequest request{read_path(slice, "geometry_file", std::nullopt, geometry_folder)};
  const Section& convention = slice.with("cocos");
  if (convention.has("cocos")) {
    const std::size_t cocos = convention.count("cocos", 0, 1);
    if (cocos > 18 || cocos == 9 || cocos == 10) {
      convention.fail("cocos",
                      "must be from 1 to 8 or from 11 to 18; without the key, the "
                      "convention is worked out from the file");
    }
    request.cocos = static_cast<int>(cocos);
  }
  request.surfaces = slice.with("n_surfaces").count("n_surfaces", request.surfaces, 5);
  if (request.surfaces > 10'000) {
    slice.with("n_surfaces").fail("n_surfaces", "must be at most 10000");
  }
  const Section& edge = slice.with("last_surface_factor");
  request.last_surface = edge.setting("last_surface_factor", request.last_surface, positive);
  if (request.last_surface >= 1) edge.fail("last_surface_factor", "must be less than 1");
  return request;
}

std::vector<Snapshot> read_eqdsk(const std::vector<Slice>& slices) {
  const Section& geometry = slices.front().shared;
  const std::string method = geometry.choice("contours", "auto", {"auto", "grid", "spline"});
  std::vector<GeqdskRequest> requests(slices.size());
  std::ranges::transform(slices, requests.begin(), read_request);
  const Contours fixed = method == "grid" ? Contours::grid : Contours::spline;
  std::vector<Snapshot> snapshots;
  for (FluxTable& table :
       read_geqdsk(requests, method == "auto" ? Contours::automatic : fixed, geometry)) {
    snapshots.push_back(snapshot_of(slices[snapshots.size()].time, std::move(table)));
  }
  return snapshots;
}

/// Every field that is interpolated in time.
std::vector<Field*> fields_of(Shape& shape) {
  Geometry& g = shape.geometry;
  std::vector fields{&g.major_radius,
                     &g.minor_radius,
                     &g.vacuum_field,
                     &g.boundary_flux,
                     &g.triangularity,
                     &shape.fine_area_slope,
                     &shape.fine_field_function,
                     &shape.fine_g2g3_over_rho};
  for (Radial* radial :
       {&shape.toroidal_flux, &g.volume, &g.area, &g.volume_slope, &g.area_slope, &g.inner_radius,
        &g.outer_radius, &g.elongation, &g.field_function, &g.g0, &g.g1, &g.g2, &g.g3,
        &g.g2g3_over_rho, &g.field_squared, &g.inverse_field_squared}) {
    fields.insert(fields.end(), {&radial->cell, &radial->face});
  }
  if (auto& file = shape.file) {
    fields.insert(fields.end(),
                  {&file->enclosed_current, &file->psi.cell, &file->psi.face, &file->stored_psi,
                   &file->upper_triangularity, &file->lower_triangularity, &file->axis_height});
  }
  return fields;
}

/// The slope of a piecewise linear function: at a knot that of the next piece, or of the last.
Field slope_at(const Field& time, const Curve& times, const Field& values) {
  const std::size_t pieces = times.size() - 1;
  const Field starts(Curve(times.begin(), times.end() - 1));
  const Field ends(Curve(times.begin() + 1, times.end()));
  const Field slopes = (slice(values, 1, pieces) - slice(values, 0, pieces)) / (ends - starts);
  Curve limits = ends.numbers();
  limits.back() = std::nextafter(limits.back(), HUGE_VAL);
  return sum(select(time >= starts && time < Field(limits), slopes, 0));
}

Shape shape_at(const Field& time, const std::vector<Snapshot>& snapshots, const Places& places,
               bool with_rate) {
  Shape shape = snapshots.front().shape(places);
  if (snapshots.size() == 1) return shape;
  const std::vector<Field*> fields = fields_of(shape);
  std::vector<std::vector<Field>> options(fields.size());
  std::vector<Field> fluxes;
  Curve times;
  for (const Snapshot& snapshot : snapshots) {
    Shape option = snapshot.shape(places);
    const std::vector<Field*> parts = fields_of(option);
    for (std::size_t k = 0; k < parts.size(); ++k) options[k].push_back(*parts[k]);
    fluxes.push_back(option.geometry.boundary_flux);
    times.push_back(snapshot.time);
  }
  const Field weights = interpolation_weights(time, Field(times));
  for (std::size_t k = 0; k < fields.size(); ++k) *fields[k] = combine(weights, options[k]);
  if (with_rate) shape.geometry.boundary_flux_rate = slope_at(time, times, join(fluxes));
  return shape;
}

}  // namespace

Surfaces read_geometry(const Section& geometry, const Section& numerics) {
  const bool with_rate = numerics.flag("calcphibdot", geometry.flag("calcphibdot", true));
  const std::vector<Slice> slices = read_slices(geometry);
  Surfaces surfaces = read_grid(slices.front());
  for (const Slice& slice : slices) {
    const Surfaces other = read_grid(slice);
    if (other.type != surfaces.type || other.faces != surfaces.faces ||
        other.fine != surfaces.fine || other.current_from_file != surfaces.current_from_file) {
      slice.own.fail("",
                     "changes the type, the grid or Ip_from_parameters, which must hold for "
                     "the whole run; set them outside geometry_configs");
    }
  }

  std::vector<Snapshot> snapshots;
  if (surfaces.type == "imas") {
    snapshots = read_imas(slices);
  } else if (surfaces.type == "eqdsk") {
    snapshots = read_eqdsk(slices);
  } else {
    snapshots = read_scalable(slices, surfaces.type == "circular");
  }
  if (snapshots.size() > 1) {
    for (const Snapshot& snapshot : snapshots) geometry.add_break(snapshot.time);
  }

  const Curve& faces = surfaces.faces;
  const Places places{
      tabulate(faces.size() - 1, [&](std::size_t i) { return (faces[i + 1] + faces[i]) / 2; }),
      faces, surfaces.fine};
  surfaces.at = [snapshots = std::move(snapshots), places, with_rate](const Field& time) {
    return shape_at(time, snapshots, places, with_rate);
  };
  return surfaces;
}

}  // namespace saltus::plasma
