// The equilibrium IDS of an IMAS netCDF file (Imbeaux et al., Nucl. Fusion 55 (2015) 123006).
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "plasma/geometry/equilibrium.hpp"

namespace saltus::plasma {

/// Methods throw InputError, naming the file and the entry that is missing or wrong.
class ImasFile {
 public:
  explicit ImasFile(const std::filesystem::path& file);

  /// Of the slices; not empty.
  const Curve& times() const { return times_; }
  /// Prepared. The `config` is warned of what had to be assumed.
  FluxTable slice(std::size_t index, const Section& config) const;

 private:
  /// The numbers of one slice, or all of them if `index` is empty. None if they were not filled.
  Curve entry(const std::string& name, std::optional<std::size_t> index) const;
  Curve required(const std::string& name, std::optional<std::size_t> index) const;
  void check(int status) const;

  std::string file_;
  std::shared_ptr<void> closer_;
  int group_ = 0;
  Curve times_;
};

}  // namespace saltus::plasma
