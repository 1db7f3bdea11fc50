#include "report/netcdf_file.hpp"

#include <netcdf_mem.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "base/history_file.hpp"
#include "report/format.hpp"

namespace saltus::report {

NetcdfFile::NetcdfFile(StagedFile& file, int format, Place place)
    : lock_(netcdf_library), file_(file), place_(place) {
  check(place == Place::memory ? nc_create_mem("trace.nc", format, 0, &id_)
                               : nc_create(file.lend().c_str(), format, &id_));
  int previous = 0;
  check(nc_set_fill(id_, NC_NOFILL, &previous));
}

void NetcdfFile::describe(const Heading& heading, std::string_view status,
                          std::string_view failure) {
  check(nc_put_att_int(id_, NC_GLOBAL, "saltus_format", NC_INT, 1, &format_version));
  attribute({id_}, "source", "Saltus " SALTUS_REPORT_VERSION);
  attribute({id_}, "title", heading.title);
  attribute({id_}, "comment", heading.description);
  attribute({id_}, "command", heading.command);
  attribute({id_}, "case", heading.case_name);
  attribute({id_}, "status", status);
  attribute({id_}, "failure", failure);
}

void NetcdfFile::save() {
  if (place_ == Place::disk) return check(nc_close(std::exchange(id_, -1)));
  NC_memio image{};
  check(nc_close_memio(std::exchange(id_, -1), &image));
  const std::unique_ptr<void, void (*)(void*)> owner(image.memory, std::free);
  file_.write({static_cast<const char*>(image.memory), image.size});
}

NetcdfFile::~NetcdfFile() {
  if (id_ >= 0) nc_abort(id_);
}

int NetcdfFile::group(const char* name) {
  int id = 0;
  check(nc_def_grp(id_, name, &id));
  return id;
}

int NetcdfFile::dimension(int group, const std::string& name, std::size_t length) {
  int index = 0;
  check(nc_def_dim(group, name.c_str(), length, &index));
  return index;
}

NetcdfFile::Variable NetcdfFile::variable(int group, const std::string& name, nc_type type,
                                          const std::vector<int>& dimensions) {
  int index = 0;
  check(nc_def_var(group, name.c_str(), type, static_cast<int>(dimensions.size()),
                   dimensions.data(), &index));
  return {group, index};
}

void NetcdfFile::attribute(Variable owner, const char* name, std::string_view value) {
  if (value.empty()) return;
  const std::string text = valid_utf8(value);
  check(nc_put_att_text(owner.group, owner.index, name, text.size(), text.data()));
}

void NetcdfFile::long_attribute(Variable owner, const char* name, std::string_view value) {
  const std::string text = valid_utf8(value);
  const char* start = text.c_str();
  check(nc_put_att_string(owner.group, owner.index, name, 1, &start));
}

void NetcdfFile::end_definitions() { check(nc_enddef(id_)); }

void NetcdfFile::put(Variable variable, std::span<const double> values) {
  if (!values.empty()) check(nc_put_var_double(variable.group, variable.index, values.data()));
}

void NetcdfFile::put(Variable variable, const std::vector<std::string>& texts) {
  std::vector<const char*> starts;
  starts.reserve(texts.size());
  for (const std::string& text : texts) starts.push_back(text.c_str());
  check(nc_put_var_string(variable.group, variable.index, starts.data()));
}

void NetcdfFile::check(int code) const {
  if (code != NC_NOERR) file_.fail(nc_strerror(code));
}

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

}  // namespace saltus::report
