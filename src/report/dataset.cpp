#include "report/dataset.hpp"

#include <algorithm>

#include "report/format.hpp"

namespace saltus::report {
namespace {

/// The names as a matrix of characters, one row each: the classic format has no strings.
std::string padded_names(const std::vector<std::string>& names) {
  std::size_t width = 1;
  for (const std::string& name : names) width = std::max(width, printable(name).size());
  std::string matrix;
  for (const std::string& name : names) {
    std::string row = printable(name);
    row.resize(width, '\0');
    matrix += row;
  }
  return matrix;
}

}  // namespace

Dataset::Dataset(const Findings& findings, StagedFile& file, int format)
    : NetcdfFile(file, format, Place::memory), findings_(findings) {
  const Result& result = findings.result;
  describe(
      {result.command, result.case_name, findings.signature.name, findings.signature.description},
      findings.status(), result.failure);
}

void Dataset::define_experiments(int row_dimension) {
  if (!findings_.several_experiments()) return;
  const std::size_t count = findings_.experiment_names.size();
  const std::size_t width = padded_names(findings_.experiment_names).size() / count;
  experiment_ = variable(root(), "experiment", NC_INT, {row_dimension});
  attribute(experiment_, "long_name", "index into experiment_name, from 0");
  experiment_name_ =
      variable(root(), "experiment_name", NC_CHAR,
               {dimension(root(), "experiments", count), dimension(root(), "name_length", width)});
  attribute(experiment_name_, "_Encoding", "utf-8");
}

void Dataset::put_experiments(const std::vector<std::size_t>& rows) {
  if (!findings_.several_experiments()) return;
  std::vector<double> indices;
  for (std::size_t e = 0; e < rows.size(); ++e) {
    indices.insert(indices.end(), rows[e], static_cast<double>(e));
  }
  put(experiment_, indices);
  const std::string matrix = padded_names(findings_.experiment_names);
  check(nc_put_var_text(root(), experiment_name_.index, matrix.data()));
}

}  // namespace saltus::report
