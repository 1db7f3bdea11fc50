// The netCDF file of a result with runs.
#pragma once

#include "report/netcdf_file.hpp"

namespace saltus::report {

class Dataset : public NetcdfFile {
 public:
  /// Begins with the global attributes that describe the result.
  Dataset(const Findings& findings, StagedFile& file, int format);

  /// With several experiments, defines the variables that say which one each row belongs to.
  void define_experiments(int row_dimension);
  /// `rows` has the number of rows of each experiment.
  void put_experiments(const std::vector<std::size_t>& rows);

 private:
  const Findings& findings_;
  Variable experiment_;
  Variable experiment_name_;
};

}  // namespace saltus::report
