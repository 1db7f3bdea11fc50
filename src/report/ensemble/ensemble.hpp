// What a sweep found out, apart from the numbers of its single members.
#pragma once

#include <array>
#include <cmath>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "report/findings.hpp"

namespace saltus::report {

constexpr std::array quantile_levels{0.05, 0.25, 0.5, 0.75, 0.95};

/// Of the finite values of one number. NaN where there are too few.
struct Spread {
  double mean = NAN;
  double deviation = NAN;
  double min = NAN;
  double max = NAN;
  std::array<double, quantile_levels.size()> quantiles{NAN, NAN, NAN, NAN, NAN};
};

/// The share of a variance that one parameter causes alone, and together with others.
struct SobolIndex {
  double first = 0;
  double first_error = 0;
  double total = 0;
  double total_error = 0;
};

struct Remark {
  std::size_t member = 0;
  std::string text;
};

enum class Fate { ok, stalled, failed, pending };

/// Neighbouring members. Each row begins with its Fate, and the quantities say where the rest is.
struct Members {
  std::size_t first = 0;
  std::size_t count = 0;
  std::vector<double> rows;
  std::vector<Remark> remarks;  ///< In order, and at most one for each member.
};

struct Ensemble {
  struct Quantity {
    enum class Role { parameter, output, gradient };
    Role role = Role::output;
    march::Variable variable;
    std::size_t column = 0;
    std::size_t length = 1;           ///< Over 1 if it has a number for each of `times`.
    std::vector<Spread> spreads;      ///< One for each number.
    std::vector<double> sample;       ///< The last number of a few members; the same for all.
    std::vector<SobolIndex> indices;  ///< Of the last number, by parameter.
  };

  Heading heading;
  march::Status status = march::Status::ok;
  std::string failure;
  std::string design;
  std::size_t members = 0;
  std::array<std::size_t, 4> fates{};  ///< How many have each.
  std::size_t resumed = 0;             ///< Those that an earlier start had finished.
  std::size_t ranked = 0;              ///< Those that the quantiles come from.
  std::size_t remark_count = 0;
  std::vector<Remark> remarks;  ///< The first few.
  std::vector<double> times;
  std::vector<Quantity> quantities;  ///< The parameters come first.
  std::size_t width = 1;             ///< Of a row.
  std::string method;
  std::size_t threads = 1;
  std::size_t ranks = 1;
  std::vector<Setting> settings;
  std::vector<std::string> overrides;
  Seconds seconds;
  std::vector<std::string> warnings;

  std::size_t count(Fate fate) const { return fates.at(static_cast<std::size_t>(fate)); }
  std::vector<const Quantity*> with(Quantity::Role role) const;
  /// As Findings::status.
  std::string_view status_name() const;
};

std::string to_json(const Ensemble& ensemble);
std::string to_text(const Ensemble& ensemble);
std::string to_html(const Ensemble& ensemble);

/// Gives all the members in order, a few at a time.
using MemberSource = std::function<void(const std::function<void(const Members&)>&)>;

/// Writes the four result files into a folder that exists, each whole or not at all.
void write_files(const Ensemble& ensemble, const MemberSource& source,
                 const std::filesystem::path& folder);

}  // namespace saltus::report
