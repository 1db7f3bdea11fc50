// The files from which the library's tables read: its text format, CSV, and version 4 of MAT.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace saltus::modelica {

struct MatrixRequest {
  std::string name;
  std::string delimiter = ",";  ///< These two are for CSV.
  double header_lines = 0;
};

struct Matrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values;  ///< Row after row, all finite.
};

/// The extension chooses the format. Throws InputError.
Matrix read_matrix(const std::filesystem::path& file, const MatrixRequest& request);

}  // namespace saltus::modelica
