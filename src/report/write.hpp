#pragma once

#include <filesystem>
#include <string>

#include "report/result.hpp"

namespace saltus::report {

/// The text of result.json.
std::string to_json(const Result& result);

/// A short account for the terminal, without the warnings and the failure.
std::string to_text(const Result& result);

/// Throws InputError if results could not be written to `folder`. Leaves nothing behind.
void require_writable(const std::filesystem::path& folder);

/// The same, and makes it. Returns whether it is new.
bool make_folder(const std::filesystem::path& folder);

/// Writes result.json, trace.csv, trace.nc and report.html, and controls.csv or a solid's VTU
/// series, each whole or not at all. Throws InputError, naming the file and the cause, if it
/// cannot.
void write_files(const Result& result, const std::filesystem::path& folder);

}  // namespace saltus::report
