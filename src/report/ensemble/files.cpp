// A sweep's result.json, trace.csv and trace.nc.
#include <fmt/format.h>

#include <algorithm>

#include "report/cells.hpp"
#include "report/ensemble/ensemble.hpp"
#include "report/json_object.hpp"
#include "report/netcdf_file.hpp"

namespace saltus::report {
namespace {

using Quantity = Ensemble::Quantity;
using Role = Quantity::Role;

std::string quantile_name(std::size_t k) {
  return fmt::format("q{:02.0f}", 100 * quantile_levels[k]);
}

Object statistics_json(const Ensemble& ensemble, Role role) {
  Object all;
  for (const Quantity* quantity : ensemble.with(role)) {
    const Spread& spread = quantity->spreads.back();
    Json json{
        {"mean", spread.mean}, {"std", spread.deviation}, {"min", spread.min}, {"max", spread.max}};
    for (std::size_t k = 0; k < quantile_levels.size(); ++k)
      json[quantile_name(k)] = spread.quantiles[k];
    all.add(quantity->variable.name, std::move(json));
  }
  return all;
}

Object indices_json(const Ensemble& ensemble) {
  Object all;
  for (const Quantity& quantity : ensemble.quantities) {
    Object by_parameter;
    for (std::size_t j = 0; j < quantity.indices.size(); ++j) {
      const SobolIndex& index = quantity.indices[j];
      by_parameter.add(ensemble.quantities[j].variable.name, {{"first", index.first},
                                                              {"first_error", index.first_error},
                                                              {"total", index.total},
                                                              {"total_error", index.total_error}});
    }
    all.add_unless_empty(quantity.variable.name, std::move(by_parameter));
  }
  return all;
}

// The bands of the outputs that have them; else one row with all at the end.
std::string to_csv(const Ensemble& ensemble) {
  std::vector<const Quantity*> outputs = ensemble.with(Role::output);
  std::erase_if(outputs,
                [&](const Quantity* each) { return each->length < ensemble.times.size(); });
  std::string out = "time";
  for (const Quantity* output : outputs) {
    const std::string name = inert(output->variable.name);
    out += ',' + quote(name + ".mean") + ',' + quote(name + ".std");
    for (std::size_t k = 0; k < quantile_levels.size(); ++k)
      out += ',' + quote(name + '.' + quantile_name(k));
  }
  for (std::size_t row = 0; row < ensemble.times.size(); ++row) {
    append(out += '\n', ensemble.times[row]);
    for (const Quantity* output : outputs) {
      const Spread& spread = output->spreads[row];
      append(out += ',', spread.mean);
      append(out += ',', spread.deviation);
      for (const double quantile : spread.quantiles) append(out += ',', quantile);
    }
  }
  return out + '\n';
}

// Written on the disk, since the members need not fit in memory.
class MemberWriter {
 public:
  MemberWriter(const Ensemble& ensemble, StagedFile& file)
      : ensemble_(ensemble), file_(file, NC_NETCDF4, NetcdfFile::Place::disk), root_(file_.root()) {
    file_.describe(ensemble.heading, ensemble.status_name(), ensemble.failure);
    file_.attribute({root_}, "design", ensemble.design);
    const int member = file_.dimension(root_, "member", ensemble.members);
    const int time = file_.dimension(root_, "time", ensemble.times.size());
    const int remark = file_.dimension(root_, "remark", ensemble.remark_count);
    const NetcdfFile::Variable times = define("time", NC_DOUBLE, {time});
    status_ = define("status", NC_BYTE, {member});
    file_.attribute(status_, "long_name", "0 ok, 1 stalled, 2 failed, 3 not run yet");
    remark_member_ = define("remark_member", NC_INT64, {remark});
    remark_text_ = define("remark_text", NC_STRING, {remark});
    file_.attribute(remark_text_, "long_name", "why that member failed, or its warnings");
    names_.reserve("member");
    names_.reserve("remark");
    for (const Quantity& quantity : ensemble.quantities) {
      const march::Variable& variable = quantity.variable;
      variables_.push_back(define(
          fmt::format("{}{}", quantity.role == Role::gradient ? "gradient_" : "", variable.name),
          NC_DOUBLE, quantity.length > 1 ? std::vector{member, time} : std::vector{member}));
      constexpr std::array roles{"parameter", "output", "gradient"};
      file_.attribute(variables_.back(), "role", roles.at(static_cast<std::size_t>(quantity.role)));
      file_.attribute(variables_.back(), "units", variable.unit);
      file_.attribute(variables_.back(), "long_name", variable.description);
    }
    file_.end_definitions();
    file_.put(times, ensemble.times);
  }

  void add(const Members& members) {
    put(status_, members, 0, 1);
    for (std::size_t k = 0; k < variables_.size(); ++k) {
      put(variables_[k], members, ensemble_.quantities[k].column, ensemble_.quantities[k].length);
    }
    const std::size_t count = members.remarks.size();
    if (count == 0) return;
    std::vector<double> numbers(count);
    std::vector<std::string> texts(count);
    std::vector<const char*> starts(count);
    for (std::size_t k = 0; k < count; ++k) {
      numbers[k] = static_cast<double>(members.remarks[k].member);
      starts[k] = (texts[k] = valid_utf8(members.remarks[k].text)).c_str();
    }
    file_.check(nc_put_vara_double(root_, remark_member_.index, &remarks_, &count, numbers.data()));
    file_.check(nc_put_vara_string(root_, remark_text_.index, &remarks_, &count, starts.data()));
    remarks_ += count;
  }

  void save() { file_.save(); }

 private:
  NetcdfFile::Variable define(const std::string& name, nc_type type,
                              const std::vector<int>& shape) {
    const std::string legal = names_.claim(legal_name(name));
    const NetcdfFile::Variable variable = file_.variable(root_, legal, type, shape);
    if (legal != name) file_.attribute(variable, "original_name", name);
    return variable;
  }

  void put(NetcdfFile::Variable variable, const Members& members, std::size_t column,
           std::size_t length) {
    numbers_.resize(members.count * length);
    for (std::size_t m = 0; m < members.count; ++m) {
      for (std::size_t k = 0; k < length; ++k) {
        numbers_[m * length + k] = members.rows[m * ensemble_.width + column + k];
      }
    }
    const std::array<std::size_t, 2> start{members.first, 0}, count{members.count, length};
    file_.check(
        nc_put_vara_double(root_, variable.index, start.data(), count.data(), numbers_.data()));
  }

  const Ensemble& ensemble_;
  NetcdfFile file_;
  int root_;
  UniqueNames names_;
  NetcdfFile::Variable status_, remark_member_, remark_text_;
  std::vector<NetcdfFile::Variable> variables_;
  std::vector<double> numbers_;
  std::size_t remarks_ = 0;
};

}  // namespace

std::vector<const Quantity*> Ensemble::with(Role role) const {
  std::vector<const Quantity*> found;
  for (const Quantity& quantity : quantities) {
    if (quantity.role == role) found.push_back(&quantity);
  }
  return found;
}

std::string_view Ensemble::status_name() const {
  return status == march::Status::ok       ? "ok"
         : status == march::Status::failed ? "failed"
                                           : "stalled";
}

std::string to_json(const Ensemble& ensemble) {
  Object json;
  json.add("format", format_version);
  json.add("status", ensemble.status_name());
  if (ensemble.status == march::Status::interrupted) json.add("interrupted", true);
  if (!ensemble.failure.empty()) json.add("failure", ensemble.failure);
  json.add("version", SALTUS_REPORT_VERSION);
  json.add("command", ensemble.heading.command);
  json.add("case", ensemble.heading.case_name);
  json.add("model", ensemble.heading.title);
  json.add("design", ensemble.design);
  json.add("members", {{"count", ensemble.members},
                       {"ok", ensemble.count(Fate::ok)},
                       {"stalled", ensemble.count(Fate::stalled)},
                       {"failed", ensemble.count(Fate::failed)},
                       {"pending", ensemble.count(Fate::pending)},
                       {"resumed", ensemble.resumed}});
  json.add_unless_empty("swept", statistics_json(ensemble, Role::parameter));
  json.add_unless_empty("statistics", statistics_json(ensemble, Role::output));
  json.add_unless_empty("gradient_statistics", statistics_json(ensemble, Role::gradient));
  json.add_unless_empty("sobol", indices_json(ensemble));
  Json remarks = Json::array();
  for (const Remark& remark : ensemble.remarks)
    remarks.push_back({{"member", remark.member}, {"text", remark.text}});
  json.add("remarks", std::move(remarks));
  if (!ensemble.method.empty()) json.add("method", ensemble.method);
  json.add("workers", {{"ranks", ensemble.ranks}, {"threads", ensemble.threads}});
  return finish_json(json, ensemble.settings, ensemble.overrides, ensemble.seconds,
                     ensemble.warnings);
}

void write_files(const Ensemble& ensemble, const MemberSource& source,
                 const std::filesystem::path& folder) {
  StagedFile csv(folder / "trace.csv"), netcdf(folder / "trace.nc"), page(folder / "report.html"),
      json(folder / "result.json");
  MemberWriter writer(ensemble, netcdf);
  source([&](const Members& members) { writer.add(members); });
  writer.save();
  csv.write(to_csv(ensemble));
  page.write(to_html(ensemble));
  json.write(to_json(ensemble));
  const std::array files{&csv, &netcdf, &page, &json};
  for (StagedFile* file : files) file->seal_for_swap();
  for (StagedFile* file : files) file->publish();
}

}  // namespace saltus::report
