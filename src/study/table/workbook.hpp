// A sheet of an .xlsx workbook (ECMA-376, part 1), as text for the table reader.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace saltus::study {

/// Each row is the line of its number, with tabs between cells. Numbers keep their stored digits
/// and get the mark `decimal`. `sheet` may be left out if only one holds numbers. Throws
/// InputError.
std::string read_workbook(const std::filesystem::path& file,
                          const std::optional<std::string>& sheet, char decimal);

}  // namespace saltus::study
