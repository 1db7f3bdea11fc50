#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace saltus {

/// The known name that `word` most likely misspells, if any is close.
std::optional<std::string> nearest_name(std::string_view word, std::span<const std::string> known);

/// A remedy for an unknown name: "did you mean 'x'?", or else a list of the first known names.
std::string suggest_name(std::string_view word, std::span<const std::string> known);

}  // namespace saltus
