// Settles whether a table's numbers use decimal points or decimal commas.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "study/table/numeral.hpp"

namespace saltus::study {

/// A column's values under both marks, and what its cells say about which is meant.
struct PendingColumn {
  struct Witness {
    std::string cell;
    int line = 0;
  };

  std::string name;
  std::vector<double> with_point;
  std::vector<double> with_comma;
  std::optional<Witness> point;        ///< The first cell that only a decimal point explains.
  std::optional<Witness> comma;        ///< Likewise for a decimal comma.
  std::optional<Witness> maybe_point;  ///< The first like "1.234".
  std::optional<Witness> maybe_comma;  ///< The first like "1,234".
  bool grouped = false;
  bool hundreds = false;  ///< It has a cell like "950".

  /// A numeral that is not valid adds a missing value.
  void add(const Numeral& numeral, std::string_view cell, int line);
};

/// The values of each column. Throws InputError where two readings remain.
std::vector<std::vector<double>> settle_decimals(std::vector<PendingColumn> columns,
                                                 std::optional<char> decimal, char separator,
                                                 const std::string& file);

}  // namespace saltus::study
