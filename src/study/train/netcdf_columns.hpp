// Variables of a netCDF file as the columns of one table.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace saltus::study::train {

struct Columns {
  std::vector<std::vector<double>> values;  ///< Empty for one that the file lacks. NaN is missing.
  std::vector<std::string> units;
  std::vector<int> lines;  ///< Per row of a text file.
};

bool is_netcdf(const std::filesystem::path& file);

/// There is a row for each element of the variable with most dimensions, and the others repeat
/// along those that they lack. The first `required` must be there. Throws InputError.
Columns read_netcdf_columns(const std::filesystem::path& file,
                            const std::vector<std::string>& names, std::size_t required);

}  // namespace saltus::study::train
