// A netCDF file in the making.
#pragma once

#include <netcdf.h>

#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/findings.hpp"
#include "report/staged_file.hpp"

namespace saltus::report {

class NetcdfFile {
 public:
  struct Variable {
    int group = 0;
    int index = NC_GLOBAL;
  };
  enum class Place { memory, disk };

  /// `format` is a flag of nc_create.
  NetcdfFile(StagedFile& file, int format, Place place);
  NetcdfFile(const NetcdfFile&) = delete;
  NetcdfFile& operator=(const NetcdfFile&) = delete;
  ~NetcdfFile();

  int root() const { return id_; }
  /// Adds the global attributes.
  void describe(const Heading& heading, std::string_view status, std::string_view failure);
  int group(const char* name);
  int dimension(int group, const std::string& name, std::size_t length);
  Variable variable(int group, const std::string& name, nc_type type,
                    const std::vector<int>& dimensions);
  /// Leaves out an empty one.
  void attribute(Variable owner, const char* name, std::string_view value);
  /// For NC_NETCDF4, where `attribute` is limited to 64 KiB.
  void long_attribute(Variable owner, const char* name, std::string_view value);

  void end_definitions();

  /// The whole variable, converted to its type.
  void put(Variable variable, std::span<const double> values);
  void put(Variable variable, const std::vector<std::string>& texts);
  void save();

  /// Throws InputError if a call of the library has failed.
  void check(int code) const;

 private:
  std::lock_guard<std::mutex> lock_;
  StagedFile& file_;
  Place place_;
  int id_ = -1;
};

/// ASCII alone, because the library normalises Unicode, which can make two names one.
std::string legal_name(std::string_view name);

}  // namespace saltus::report
