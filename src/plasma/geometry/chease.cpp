#include "plasma/geometry/chease.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text_file.hpp"
#include "base/words.hpp"
#include "plasma/constants.hpp"
#include "plasma/geometry/numbers.hpp"

namespace saltus::plasma {
namespace {

/// Takes the text up to the first of `ends`, and that character.
std::string_view take(std::string_view& text, std::string_view ends) {
  const std::size_t length = std::min(text.find_first_of(ends), text.size());
  const std::string_view part = text.substr(0, length);
  text.remove_prefix(std::min(length + 1, text.size()));
  return part;
}

struct Column {
  std::string_view name;
  Curve FluxTable::* curve;
  double factor = 1;
};

constexpr Column columns[] = {
    {"PSIchease=psi/2pi", &FluxTable::psi, 2 * pi},
    {"RHO_TOR=sqrt(Phi/pi/B0)", &FluxTable::toroidal_flux},
    {"Ipprofile", &FluxTable::current, 1 / mu_0},
    {"T=RBphi", &FluxTable::field_function},
    {"Int(Rdlp/|grad(psi)|)=Int(Jdchi)", &FluxTable::volume_by_psi},
    {"R_INBOARD", &FluxTable::inner_radius},
    {"R_OUTBOARD", &FluxTable::outer_radius},
    {"elongation", &FluxTable::elongation},
    {"delta_upper", &FluxTable::upper_triangularity},
    {"delta_bottom", &FluxTable::lower_triangularity},
    {"<1/R>profile", &FluxTable::inverse_radius},
    {"<1/R**2>", &FluxTable::inverse_radius_squared},
    {"<|grad(psi)|>", &FluxTable::gradient, 2 * pi},
    {"<|grad(psi)|**2>", &FluxTable::gradient_squared, 4 * pi* pi},
    {"<Bp**2>", &FluxTable::poloidal_squared, 4 * pi* pi},
    {"<B**2>", &FluxTable::field_squared},
    {"<1/B**2>", &FluxTable::inverse_field_squared},
};

/// The names of the columns, from the first line that is not blank.
std::vector<std::string_view> read_names(std::string_view& text, Location& where) {
  std::string_view line;
  for (; line.empty() && !text.empty(); ++where.line) line = trim(take(text, "\n"));
  if (line.starts_with('%') || line.starts_with('#')) line.remove_prefix(1);
  std::vector<std::string_view> names;
  while (!line.empty()) {
    if (const std::string_view name = take(line, " \t"); !name.empty()) names.push_back(name);
  }
  for (const Column& column : columns) {
    if (std::ranges::find(names, column.name) != names.end()) continue;
    throw InputError(where, fmt::format("there is no column \"{}\"; give a CHEASE table in the "
                                        "mat2cols format, whose first line names the columns",
                                        column.name));
  }
  return names;
}

std::vector<Curve> read_rows(std::string_view text, std::size_t width, Location& where) {
  std::vector<Curve> rows;
  for (Location line = where; !text.empty();) {
    ++line.line;
    NumberScanner scanner(trim(take(text, "\n")), line);
    Curve row;
    row.reserve(width);
    while (const auto value = scanner.next("the table")) row.push_back(*value);
    if (row.empty()) continue;
    where = line;
    if (row.size() != width) {
      throw InputError(where, fmt::format("this row has {} numbers for {} columns, so the file is "
                                          "damaged or cut short; copy or export it again",
                                          row.size(), width));
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

FluxTable read_chease(const std::filesystem::path& file) {
  const std::string contents = read_text_file(file);
  std::string_view text = contents;
  Location where{file.string()};
  const std::vector<std::string_view> names = read_names(text, where);
  const std::vector<Curve> rows = read_rows(text, names.size(), where);
  const auto values = [&](std::string_view name, double factor) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (index == names.size()) return Curve();
    return tabulate(rows.size(), [&](std::size_t i) { return rows[i][index] * factor; });
  };

  // Nothing else tells a file that was cut between two rows.
  for (const char* name : {"S-MESH", "RHO_TOR_NORM"}) {
    const Curve radius = values(name, 1);
    if (radius.empty() || (radius.front() < 0.1 && std::abs(radius.back() - 1) < 1e-4)) continue;
    throw InputError(where, fmt::format("{} runs from {:g} to {:g} instead of 0 to 1, so rows are "
                                        "missing; copy or export the file again",
                                        name, radius.front(), radius.back()));
  }
  FluxTable table;
  for (const Column& column : columns) table.*column.curve = values(column.name, column.factor);
  for (double& radius : table.toroidal_flux) radius *= pi * radius;
  prepare(table, {}, where.file);
  return table;
}

}  // namespace saltus::plasma
