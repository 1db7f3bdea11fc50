// trace.nc, in the classic format with 64-bit offsets, which every netCDF reader opens.
#include <netcdf.h>
#include <netcdf_mem.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <utility>

#include "report/format.hpp"
#include "report/traces.hpp"

namespace saltus::report {
namespace {

/// Built in memory: given a path, the library would read some as URLs, and rewrite others.
class Dataset {
 public:
  explicit Dataset(StagedFile& file) : file_(file) {
    check(nc_create_mem("trace.nc", NC_64BIT_OFFSET, 0, &id_));
  }
  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;
  ~Dataset() {
    if (id_ >= 0) nc_abort(id_);
  }

  int dimension(const char* name, std::size_t length) {
    int index = 0;
    check(nc_def_dim(id_, name, length, &index));
    return index;
  }

  int variable(const std::string& name, nc_type type, const std::vector<int>& dimensions) {
    int index = 0;
    check(nc_def_var(id_, name.c_str(), type, static_cast<int>(dimensions.size()),
                     dimensions.data(), &index));
    return index;
  }

  void attribute(int owner, const char* name, std::string_view value) {
    if (value.empty()) return;
    const std::string text = valid_utf8(value);
    check(nc_put_att_text(id_, owner, name, text.size(), text.data()));
  }

  void attribute(int owner, const char* name, int value) {
    check(nc_put_att_int(id_, owner, name, NC_INT, 1, &value));
  }

  void end_definitions() {
    int previous = 0;
    check(nc_set_fill(id_, NC_NOFILL, &previous));
    check(nc_enddef(id_));
  }

  /// T must be the variable's own type.
  template <class T>
  void put(int index, std::size_t first, const std::vector<T>& values) {
    const std::size_t count = values.size();
    if (count > 0) check(nc_put_vara(id_, index, &first, &count, values.data()));
  }

  void put_text(int index, const std::string& text) {
    check(nc_put_var_text(id_, index, text.data()));
  }

  void save() {
    NC_memio image{};
    check(nc_close_memio(std::exchange(id_, -1), &image));
    const std::unique_ptr<void, void (*)(void*)> owner(image.memory, std::free);
    file_.write({static_cast<const char*>(image.memory), image.size});
  }

 private:
  void check(int code) const {
    if (code != NC_NOERR) file_.fail(nc_strerror(code));
  }

  StagedFile& file_;
  int id_ = -1;
};

/// ASCII alone, because the library normalises Unicode, which can make two names one.
std::string legal_name(std::string_view name) {
  constexpr std::size_t longest = 200;  // Leaves room for a suffix below NC_MAX_NAME.
  std::string out;
  for (const char c : name.substr(0, longest)) {
    const bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (out.empty() && !letter) out += 'v';
    const bool kept = letter || (c >= '0' && c <= '9') ||
                      std::string_view("_.,[]()+-").find(c) != std::string_view::npos;
    out += kept ? c : '_';
  }
  return out.empty() ? "v" : out;
}

/// One per visible output. A name that is legal already never gives way to a repaired one.
std::vector<std::string> variable_names(const Findings& findings) {
  UniqueNames taken;
  taken.reserve("time");
  if (findings.several_experiments()) {
    for (const char* name : {"experiment", "experiment_name", "experiments", "name_length"}) {
      taken.reserve(name);
    }
  }
  std::vector<std::string> names(findings.outputs.size());
  for (const bool repair : {false, true}) {
    for (std::size_t k = 0; k < names.size(); ++k) {
      if (!names[k].empty()) continue;
      const std::string& name = findings.signature.outputs[findings.outputs[k]].name;
      if (repair) {
        names[k] = taken.claim(legal_name(name));
      } else if (legal_name(name) == name && taken.reserve(name)) {
        names[k] = name;
      }
    }
  }
  return names;
}

void describe(Dataset& dataset, const Findings& findings) {
  dataset.attribute(NC_GLOBAL, "saltus_format", format_version);
  dataset.attribute(NC_GLOBAL, "source", "Saltus " SALTUS_REPORT_VERSION);
  dataset.attribute(NC_GLOBAL, "title", findings.signature.name);
  dataset.attribute(NC_GLOBAL, "comment", findings.signature.description);
  dataset.attribute(NC_GLOBAL, "command", findings.result.command);
  dataset.attribute(NC_GLOBAL, "case", findings.result.case_name);
  dataset.attribute(NC_GLOBAL, "status", findings.status());
  dataset.attribute(NC_GLOBAL, "failure", findings.result.failure);
}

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

void write_netcdf(const Findings& findings, StagedFile& file) {
  static std::mutex library;  // It is not thread-safe.
  const std::lock_guard lock(library);
  Dataset dataset(file);
  describe(dataset, findings);

  std::size_t rows = 0;
  for (const march::Run& run : findings.runs) rows += run.trace.time.size();
  const int row_dimension = dataset.dimension("time", rows);
  const int time = dataset.variable("time", NC_DOUBLE, {row_dimension});
  dataset.attribute(time, "long_name", "time");

  const std::vector<std::string> names = variable_names(findings);
  std::vector<int> variables(names.size());
  for (std::size_t k = 0; k < names.size(); ++k) {
    const march::Variable& output = findings.signature.outputs[findings.outputs[k]];
    variables[k] = dataset.variable(names[k], NC_DOUBLE, {row_dimension});
    dataset.attribute(variables[k], "units", output.unit);
    dataset.attribute(variables[k], "long_name", output.description);
    if (names[k] != output.name) dataset.attribute(variables[k], "original_name", output.name);
  }

  int experiment = -1;
  int experiment_name = -1;
  const std::string name_matrix = padded_names(findings.experiment_names);
  if (findings.several_experiments()) {
    const std::size_t count = findings.experiment_names.size();
    experiment = dataset.variable("experiment", NC_INT, {row_dimension});
    dataset.attribute(experiment, "long_name", "index into experiment_name, from 0");
    experiment_name =
        dataset.variable("experiment_name", NC_CHAR,
                         {dataset.dimension("experiments", count),
                          dataset.dimension("name_length", name_matrix.size() / count)});
    dataset.attribute(experiment_name, "_Encoding", "utf-8");
  }
  dataset.end_definitions();

  if (findings.several_experiments()) dataset.put_text(experiment_name, name_matrix);
  std::size_t first = 0;
  for (std::size_t e = 0; e < findings.runs.size(); ++e) {
    const std::vector<double>& times = findings.runs[e].trace.time;
    dataset.put(time, first, times);
    for (std::size_t k = 0; k < variables.size(); ++k) {
      dataset.put(variables[k], first, findings.column(e, findings.outputs[k]));
    }
    if (findings.several_experiments()) {
      dataset.put(experiment, first, std::vector<int>(times.size(), static_cast<int>(e)));
    }
    first += times.size();
  }
  dataset.save();
}

}  // namespace saltus::report
