// Motion-capture exports name a marker in one row and its axes in another.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace saltus::study {

/// A TRC, Vicon Nexus or OptiTrack Motive export as a table with the columns "time", "NAME.x" and
/// so on, whose rows keep their lines. Nothing if the text is none of them. Throws InputError.
std::optional<std::string> flatten_capture(std::string_view text, const std::string& file);

}  // namespace saltus::study
