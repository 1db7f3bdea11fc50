#include "study/train/netcdf_columns.hpp"

#include <fmt/format.h>

#include <map>

#include "base/history_file.hpp"
#include "base/suggest.hpp"
#include "base/text_file.hpp"
#include "base/words.hpp"

namespace saltus::study::train {
namespace {

struct Variable {
  int group = 0, index = 0;
  std::vector<int> dimensions;
  std::vector<std::size_t> lengths;
};

class Reader {
 public:
  explicit Reader(const std::filesystem::path& file)
      : file_(file.string()), bytes_(read_bytes(file)) {
    check(nc_open_mem("samples.nc", NC_NOWRITE, bytes_.size(), bytes_.data(), &root_));
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { nc_close(root_); }

  Columns read(const std::vector<std::string>& names, std::size_t required) {
    list(root_, 0);
    const Variable* widest = nullptr;
    for (const std::string& name : std::span(names).first(required)) {
      const auto found = variables_.find(name);
      if (found == variables_.end())
        fail(fmt::format("there is no variable {}; {}", quote(name), suggest_name(name, known_)));
      if (widest == nullptr || found->second.dimensions.size() > widest->dimensions.size())
        widest = &found->second;
    }
    Columns columns;
    for (std::string name : names) {
      // A name cannot hold a slash.
      std::ranges::replace(name, '/', '_');
      const auto found = variables_.find(name);
      columns.values.push_back(found == variables_.end() ? std::vector<double>{}
                                                         : spread(name, found->second, *widest));
      columns.units.push_back(found == variables_.end() ? "" : unit_of(found->second));
    }
    return columns;
  }

 private:
  [[noreturn]] void fail(const std::string& message) const { throw InputError({file_}, message); }
  void check(int code) const {
    if (code != NC_NOERR)
      fail(
          fmt::format("this cannot be read as netCDF ({}); write it again, with numbers alone in "
                      "the variables that are used",
                      nc_strerror(code)));
  }

  // Of two with one name, the one in the outer or earlier group counts.
  void list(int group, int depth) {
    int count = 0;
    check(nc_inq_nvars(group, &count));
    for (int index = 0; index < count; ++index) {
      std::array<char, NC_MAX_NAME + 1> name{};
      int rank = 0;
      check(nc_inq_var(group, index, name.data(), nullptr, &rank, nullptr, nullptr));
      Variable variable{group, index, std::vector<int>(rank), std::vector<std::size_t>(rank)};
      check(nc_inq_vardimid(group, index, variable.dimensions.data()));
      for (int k = 0; k < rank; ++k)
        check(nc_inq_dimlen(group, variable.dimensions[k], &variable.lengths[k]));
      if (variables_.emplace(name.data(), std::move(variable)).second)
        known_.emplace_back(name.data());
    }
    check(nc_inq_grps(group, &count, nullptr));
    std::vector<int> groups(depth < 8 ? count : 0);
    if (!groups.empty()) check(nc_inq_grps(group, nullptr, groups.data()));
    for (const int inner : groups) list(inner, depth + 1);
  }

  static std::optional<double> attribute(const Variable& variable, const char* name) {
    std::size_t length = 0;
    double value = 0;
    const bool is_there =
        nc_inq_attlen(variable.group, variable.index, name, &length) == NC_NOERR && length == 1 &&
        nc_get_att_double(variable.group, variable.index, name, &value) == NC_NOERR;
    return is_there ? std::optional(value) : std::nullopt;
  }

  static std::string unit_of(const Variable& variable) {
    std::size_t length = 0;
    if (nc_inq_attlen(variable.group, variable.index, "units", &length) != NC_NOERR) return {};
    std::string text(length + 1, '\0');
    if (char* own = nullptr; length == 1 && nc_get_att_string(variable.group, variable.index,
                                                              "units", &own) == NC_NOERR) {
      text = own != nullptr ? own : "";
      nc_free_string(1, &own);
    } else {
      nc_get_att_text(variable.group, variable.index, "units", text.data());
    }
    return text.substr(0, text.find('\0'));
  }

  std::size_t size_of(const Variable& variable) const {
    double size = 1;
    for (const std::size_t length : variable.lengths) size *= static_cast<double>(length);
    if (size > 5e7) fail("a variable has over 50 million values; keep a sample of them");
    return static_cast<std::size_t>(size);
  }

  // By netCDF's conventions, bytes have none.
  double default_fill(const Variable& variable) const {
    nc_type type = NC_NAT;
    check(nc_inq_vartype(variable.group, variable.index, &type));
    const std::map<nc_type, double> fills{{NC_SHORT, NC_FILL_SHORT},
                                          {NC_USHORT, NC_FILL_USHORT},
                                          {NC_INT, NC_FILL_INT},
                                          {NC_UINT, NC_FILL_UINT},
                                          {NC_INT64, static_cast<double>(NC_FILL_INT64)},
                                          {NC_UINT64, static_cast<double>(NC_FILL_UINT64)},
                                          {NC_FLOAT, NC_FILL_FLOAT},
                                          {NC_DOUBLE, NC_FILL_DOUBLE}};
    return fills.contains(type) ? fills.at(type) : NAN;
  }

  std::vector<double> numbers(const Variable& variable) const {
    std::vector<double> values(size_of(variable));
    if (!values.empty()) check(nc_get_var_double(variable.group, variable.index, values.data()));
    const auto fill = attribute(variable, "_FillValue"),
               missing = attribute(variable, "missing_value");
    const double factor = attribute(variable, "scale_factor").value_or(1),
                 offset = attribute(variable, "add_offset").value_or(0);
    std::array valid{attribute(variable, "valid_min").value_or(-HUGE_VAL),
                     attribute(variable, "valid_max").value_or(HUGE_VAL)};
    if (std::size_t length = 0;
        nc_inq_attlen(variable.group, variable.index, "valid_range", &length) == NC_NOERR &&
        length == 2)
      check(nc_get_att_double(variable.group, variable.index, "valid_range", valid.data()));
    const double unset = fill.value_or(default_fill(variable));
    for (double& value : values) {
      const bool is_missing =
          value == unset || value == missing || value < valid[0] || value > valid[1];
      value = is_missing ? NAN : value * factor + offset;
    }
    return values;
  }

  std::vector<double> spread(const std::string& name, const Variable& variable,
                             const Variable& widest) const {
    std::vector<std::size_t> strides(widest.dimensions.size());
    for (std::size_t k = variable.dimensions.size(), stride = 1; k-- > 0;
         stride *= variable.lengths[k]) {
      const auto found = std::ranges::find(widest.dimensions, variable.dimensions[k]);
      if (found == widest.dimensions.end())
        fail(fmt::format("{} has a dimension that the others lack; give them all the same",
                         quote(name)));
      strides[found - widest.dimensions.begin()] = stride;
    }
    const std::vector<double> own = numbers(variable);
    std::vector<double> column(size_of(widest));
    for (std::size_t row = 0; row < column.size(); ++row) {
      std::size_t place = 0;
      for (std::size_t k = strides.size(), rest = row; k-- > 0; rest /= widest.lengths[k])
        place += rest % widest.lengths[k] * strides[k];
      column[row] = own[place];
    }
    return column;
  }

  const std::lock_guard<std::mutex> lock_{netcdf_library};
  std::string file_, bytes_;
  int root_ = -1;
  std::map<std::string, Variable> variables_;
  std::vector<std::string> known_;
};

}  // namespace

bool is_netcdf(const std::filesystem::path& file) {
  const std::string extension = fold(file.extension().string());
  return extension == ".nc" || extension == ".nc4" || extension == ".netcdf" ||
         extension == ".cdf" || extension == ".h5";
}

Columns read_netcdf_columns(const std::filesystem::path& file,
                            const std::vector<std::string>& names, std::size_t required) {
  return Reader(file).read(names, required);
}

}  // namespace saltus::study::train
