// The [transport] table: a turbulent model, then its domain, clipping, patches and smoothing.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "plasma/config/section.hpp"
#include "plasma/pedestal.hpp"
#include "saltus/plasma/modules.hpp"

namespace saltus::plasma {

struct Turbulence {
  Transport total;
  /// Shares of the total under their output names, such as "chi_bohm_e", on faces. The start of the
  /// name gives the channel: "chi_" with the ending "_i" or "_e", "D_" or "V_".
  std::vector<std::pair<std::string, Field>> parts;
  /// Further outputs on faces, as they are.
  std::vector<std::pair<std::string, Field>> extras;
  Field halts;  ///< Where a guard ends the run.
};

/// A bare model. Faces where `needed` is 0 are discarded, so a costly model skips them.
using BareModel = std::function<Turbulence(const Plasma&, const Field& needed)>;

BareModel read_qlknn(const Section& table);

using TransportModel = std::function<Turbulence(const Plasma&, const Pedestal&)>;

/// `own`, if not empty, stands in for the model that the table names. With the grid's `faces`, it
/// warns of a smoothing width that does not suit them.
TransportModel read_transport(const Section& table, const BareModel& own,
                              std::span<const double> faces = {});

}  // namespace saltus::plasma
