// The table [sweep] of a case. docs/sweeps.md describes its keys.
#pragma once

#include "report/ensemble/ensemble.hpp"
#include "study/case.hpp"
#include "study/sweep/design.hpp"

namespace saltus::study::sweep {

using report::Fate;
using report::Members;

struct Plan {
  /// Where a quantity of the rows comes from.
  struct Reading {
    std::size_t experiment = 0;
    std::size_t output = 0;
    std::size_t column = 0;
  };

  Case study;  ///< With the swept parameters free.
  Design design;
  report::Ensemble layout;          ///< Without anything that members decide.
  std::vector<std::size_t> places;  ///< Per factor, among the free parameters.
  std::vector<Reading> readings;
  std::optional<std::size_t> objective;  ///< Its column.
  std::optional<std::size_t> gradient;   ///< Its first column.
};

/// As load_case. Throws InputError.
Plan load_plan(const std::filesystem::path& file, const std::vector<std::string>& overrides,
               Workload workload, const Supplied& supplied = {});

}  // namespace saltus::study::sweep
