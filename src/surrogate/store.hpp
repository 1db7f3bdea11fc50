// The files of surrogates: Saltus's own, and ONNX. Readers throw InputError.
#pragma once

#include <filesystem>
#include <string_view>

#include "surrogate/descent.hpp"
#include "surrogate/training.hpp"

namespace saltus::surrogate {

/// JSON with a format version and a checksum. docs/surrogate-files.md describes it.
std::string to_text(const Surrogate& surrogate);
Surrogate from_text(std::string_view text);

/// The ensemble's mean as one dense network in double precision. All the rest goes into its
/// metadata, so that Saltus reads it back whole.
std::string to_onnx(const Surrogate& surrogate);
/// Weights in files of their own are looked for in `folder`.
Surrogate from_onnx(std::string_view bytes, const std::filesystem::path& folder);

/// Either kind, by its extension. Messages name the file.
Surrogate read_surrogate(const std::filesystem::path& file);

/// All that an interrupted training needs to go on.
struct Checkpoint {
  std::uint64_t identity = 0;  ///< Of the case and its files.
  std::size_t round = 0;       ///< Of active learning.
  std::size_t tried = 0;       ///< Points that the real module was asked for in this round.
  Samples samples;
  std::optional<Surrogate> surrogate;
  std::vector<Course> courses;
  std::vector<double> rejected;  ///< By round: the share of a run's points.
  std::vector<Course> finished;  ///< The courses of the round before.
};
std::string to_bytes(const Checkpoint& checkpoint);
/// Nothing if it is damaged, or of another version.
std::optional<Checkpoint> from_bytes(std::string_view bytes);

std::uint32_t checksum(std::string_view bytes);

}  // namespace saltus::surrogate
