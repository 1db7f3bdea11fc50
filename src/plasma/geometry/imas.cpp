#include "plasma/geometry/imas.hpp"

#include <fmt/format.h>
#include <netcdf.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "plasma/constants.hpp"

namespace saltus::plasma {
namespace {

constexpr std::size_t longest_entry = 1'000'000;

/// What netCDF or IMAS puts where there is no value.
bool is_fill(double value) {
  return value == NC_FILL_DOUBLE || value == NC_FILL_INT || value == -9e40 || value == -999999999;
}

}  // namespace

ImasFile::ImasFile(const std::filesystem::path& file) : file_(file.string()) {
  int root = 0;
  // A canonical path, since netCDF takes some other names for addresses.
  check(nc_open(std::filesystem::weakly_canonical(file).c_str(), NC_NOWRITE, &root));
  closer_ = std::shared_ptr<void>(nullptr, [root](void*) { nc_close(root); });
  int ids = 0;
  if (nc_inq_grp_ncid(root, "equilibrium", &ids) != NC_NOERR ||
      nc_inq_grp_ncid(ids, "0", &group_) != NC_NOERR) {
    throw InputError({file_},
                     "there is no group equilibrium/0; give an IMAS netCDF file that "
                     "holds an equilibrium IDS");
  }
  times_ = entry("time_slice.time", std::nullopt);
  if (times_.empty()) times_ = required("time", std::nullopt);
}

void ImasFile::check(int status) const {
  if (status == NC_NOERR) return;
  throw InputError({file_}, fmt::format("this is not a whole netCDF file ({}); copy it again, or "
                                        "save the IDS to a .nc file with IMAS-Python",
                                        nc_strerror(status)));
}

Curve ImasFile::entry(const std::string& name, std::optional<std::size_t> index) const {
  int variable = 0;
  if (nc_inq_varid(group_, name.c_str(), &variable) != NC_NOERR) return {};
  const auto misshapen = [&] {
    return InputError({file_}, name +
                                   " does not have the shape that IMAS gives it; save the IDS "
                                   "again with IMAS-Python");
  };
  int rank = 0;
  check(nc_inq_varndims(group_, variable, &rank));
  if (rank > (index ? 2 : 1)) throw misshapen();
  std::array<int, 2> dimensions{};
  check(nc_inq_vardimid(group_, variable, dimensions.data()));
  std::array<std::size_t, 2> start{0, 0};
  std::array<std::size_t, 2> count{1, 1};
  for (std::size_t k = 0; k < static_cast<std::size_t>(rank); ++k) {
    check(nc_inq_dimlen(group_, dimensions[k], &count[k]));
  }
  if (index) {
    if (*index >= count[0]) throw misshapen();
    start[0] = *index;
    count[0] = 1;
  }
  if (count[0] * count[1] > longest_entry) throw misshapen();
  Curve values(count[0] * count[1]);
  if (values.empty()) return values;
  check(nc_get_vara_double(group_, variable, start.data(), count.data(), values.data()));
  // Slices of different lengths are padded to the longest.
  values.erase(std::ranges::find_if(values, is_fill), values.end());
  return values;
}

Curve ImasFile::required(const std::string& name, std::optional<std::size_t> index) const {
  Curve values = entry(name, index);
  if (!values.empty()) return values;
  throw InputError({file_}, fmt::format("the equilibrium IDS has no {}{}; export it with that "
                                        "entry filled",
                                        name, index ? fmt::format(" in slice {}", *index) : ""));
}

FluxTable ImasFile::slice(std::size_t index, const Section& config) const {
  const std::string profiles = "time_slice.profiles_1d.";
  const auto scalar = [&](const char* name) {
    return required(std::string("time_slice.") + name, index)[0];
  };
  const auto has = [&](const char* name) { return !entry(profiles + name, index).empty(); };
  FluxTable table;
  table.psi = required(profiles + "psi", index);
  const std::size_t count = table.psi.size();
  const auto profile = [&](const char* name) {
    Curve values = required(profiles + name, index);
    if (values.size() == count && count > 1) return values;
    throw InputError({file_}, fmt::format("{}{} has {} values in slice {}, and psi has {}; export "
                                          "the IDS again with whole profiles",
                                          profiles, name, values.size(), index, count));
  };

  table.toroidal_flux = profile("phi");
  table.field_function = profile("f");
  table.inner_radius = profile("r_inboard");
  table.outer_radius = profile("r_outboard");
  table.elongation = profile("elongation");
  table.upper_triangularity = profile("triangularity_upper");
  table.lower_triangularity = profile("triangularity_lower");
  table.inverse_radius_squared = profile("gm1");
  table.inverse_field_squared = profile("gm4");
  table.field_squared = profile("gm5");
  table.volume_by_psi =
      has("dvolume_dpsi") ? profile("dvolume_dpsi") : differences(table.psi, profile("volume"));
  if (has("gm9")) {
    table.inverse_radius = profile("gm9");
  } else {
    config.warn(file_ + " has no gm9, so <1/R> is taken as 2 / (r_inboard + r_outboard)");
    table.inverse_radius = tabulate(
        count, [&](std::size_t i) { return 2 / (table.inner_radius[i] + table.outer_radius[i]); });
  }

  table.major_radius = (table.inner_radius.back() + table.outer_radius.back()) / 2;
  table.minor_radius = scalar("boundary.minor_radius");
  table.axis_height = scalar("global_quantities.magnetic_axis.z");
  const Curve fields = required("vacuum_toroidal_field.b0", std::nullopt);
  table.vacuum_field = std::abs(fields[0]) * required("vacuum_toroidal_field.r0", std::nullopt)[0] /
                       table.major_radius;
  if (!(table.vacuum_field > 0 && table.minor_radius > 0 &&
        std::isfinite(table.vacuum_field + table.minor_radius + table.axis_height))) {
    throw InputError({file_},
                     "the vacuum field, the minor radius or the axis height has no usable "
                     "value; export the IDS again with them filled");
  }
  if (index < fields.size() && std::abs(fields[index] / fields[0] - 1) > 1e-2) {
    config.warn(file_ +
                " has a b0 that changes in time; as in TORAX, B_0 comes from its first value");
  }

  // IMAS measures gradients by rho_tor, in metres.
  const auto radius = [&] {
    if (has("rho_tor")) return profile("rho_tor");
    return tabulate(count, [&](std::size_t i) {
      return std::sqrt(std::abs(table.toroidal_flux[i]) / (pi * table.vacuum_field));
    });
  };
  const Curve psi_slope =
      has("dpsi_drho_tor") ? profile("dpsi_drho_tor") : differences(radius(), table.psi);
  const auto by_psi = [&](const char* name, int power) {
    const Curve values = profile(name);
    return tabulate(count,
                    [&](std::size_t i) { return values[i] * std::pow(psi_slope[i], power); });
  };
  table.gradient = by_psi("gm7", 1);
  table.gradient_squared = by_psi("gm3", 2);
  table.poloidal_squared = by_psi("gm2", 2);

  // The current density, named j_tor before version 4 of the data dictionary, gives the shape of
  // the enclosed current.
  const Curve rho =
      has("rho_tor_norm") ? profile("rho_tor_norm") : normalised_radius(table.toroidal_flux);
  table.volume_slope = volume_slope_from_flux(table, rho);
  const Curve density = profile(!has("j_phi") && has("j_tor") ? "j_tor" : "j_phi");
  table.current =
      running_integral(rho, tabulate(count, [&](std::size_t i) {
                         return density[i] * table.volume_slope[i] * table.inverse_radius[i];
                       }));
  const double scale = scalar("global_quantities.ip") / table.current.back();
  for (double& current : table.current) current *= scale;

  const bool limited = entry("time_slice.boundary.type", index) == Curve{0.0};
  prepare(table, {.separatrix = !limited}, file_);
  return table;
}

}  // namespace saltus::plasma
