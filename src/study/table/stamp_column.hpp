// A table's times, where they are stamps. The whole column decides how each is read.
#pragma once

#include "study/table/header.hpp"

namespace saltus::study {

/// Its arguments must outlive it. Throws InputError.
class StampColumn {
 public:
  StampColumn(const Header& header, const TableRequest& request, const std::string& file);

  /// Loggers often give the date, or AM and PM, a column of its own. This joins them.
  std::optional<std::string> stamp_in(const Row& row, int line) const;
  void add(std::string stamp) { cells_.push_back(std::move(stamp)); }
  std::size_t size() const { return cells_.size(); }
  /// Takes a hint such as "mm:ss", and says whether `text` has one.
  bool take_unit(std::string_view text);

  /// Refuses stamps of different kinds, and those with two readings.
  std::vector<Stamp> read(const std::vector<int>& lines, std::vector<std::string>& warnings) const;

 private:
  [[noreturn]] void fail(std::size_t k, int line, std::string_view message) const;
  std::vector<Stamp> only_reading(const std::vector<int>& lines, ClockForm form) const;

  const Header& header_;
  const TableRequest& request_;
  const std::string& file_;
  std::vector<std::size_t> spare_;  ///< The cells that nothing else reads.
  std::optional<std::size_t> date_, clock_;
  std::optional<ClockForm> form_;
  std::vector<std::string> cells_;
};

}  // namespace saltus::study
