// What the page shows of a plasma. Each part is empty if it does not apply.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "report/findings.hpp"
#include "report/player.hpp"

namespace saltus::report {

/// A few final values, each with its label, unless measurements take their place.
std::vector<std::pair<std::string, std::string>> plasma_key_figures(const Findings& findings);

/// Profiles, flux surfaces, the power balance and the main scalars, on a time slider.
std::string discharge_figures(const Findings& findings);

/// Where in radius and time a guard fired, and how uncertain a surrogate was.
std::string guard_figures(const Findings& findings);

/// Measured profiles against the model's, on a slider over the times of the measurements.
std::string measured_profiles(const Findings& findings);

/// The poloidal cross-section in these rows.
Chart flux_surfaces(const History& history, const std::vector<std::size_t>& rows);

/// Sliders are drawn for this many experiments at most, and share this many frames.
constexpr std::size_t most_players = 4;
constexpr std::size_t most_frames = 120;

}  // namespace saltus::report
