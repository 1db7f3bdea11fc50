#include "report/write.hpp"

#include <optional>
#include <system_error>
#include <vector>

#include "report/findings.hpp"
#include "report/page.hpp"
#include "report/staged_file.hpp"
#include "report/traces.hpp"
#include "report/vtu_series.hpp"
#include "saltus/base/error.hpp"

namespace saltus::report {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& path, const std::string& cause) {
  throw InputError({path.string()}, cause + "; choose another folder for the results with --out");
}

/// The folder itself, or the one in which it would be made.
fs::path nearest_existing(const fs::path& folder) {
  for (fs::path path = folder; !path.empty(); path = path.parent_path()) {
    std::error_code error;
    if (fs::symlink_status(path, error).type() == fs::file_type::not_found) continue;
    if (error) refuse(folder, "cannot be reached: " + error.message());
    return path;
  }
  return ".";
}

}  // namespace

void require_writable(const fs::path& folder) {
  if (folder.empty()) refuse(folder, "the name of the folder is empty");
  // Making the folder and removing it again would race with runs that share its parent.
  const fs::path existing = nearest_existing(folder);
  std::error_code error;
  if (!fs::is_directory(existing, error)) refuse(existing, "is not a folder");
  for (const char* name : {"result.json", "trace.csv", "trace.nc", "report.html", "controls.csv"}) {
    if (fs::is_directory(fs::symlink_status(folder / name, error))) {
      refuse(folder / name, "is a folder, where a result file belongs");
    }
  }
  try {
    StagedFile(existing / "result.json").write("{}");
  } catch (const InputError& failure) {
    throw InputError({folder.string()}, failure.message());
  }
}

bool make_folder(const fs::path& folder) {
  require_writable(folder);
  std::error_code error;
  const bool made = fs::create_directories(folder, error);
  if (error) refuse(folder, "cannot be made: " + error.message());
  remove_abandoned(folder);
  return made;
}

void write_files(const Result& result, const fs::path& folder) {
  const bool made = make_folder(folder);
  try {
    const Findings findings(result);
    StagedFile csv(folder / "trace.csv");
    write_csv(findings, csv);
    StagedFile netcdf(folder / "trace.nc");
    (findings.plasma() ? write_plasma_netcdf : write_netcdf)(findings, netcdf);
    StagedFile page(folder / "report.html");
    page.write(to_html(findings));
    StagedFile json(folder / "result.json");
    json.write(to_json(result));
    std::vector<StagedFile*> files{&csv, &netcdf, &page, &json};
    std::optional<StagedFile> controls;
    if (!result.controls.empty()) {
      write_controls(findings, controls.emplace(folder / "controls.csv"));
      files.insert(files.begin(), &*controls);
    }
    StagedSeries series(folder);
    series.write(findings);

    // Nothing is replaced until all are complete. A script may wait for result.json.
    for (StagedFile* file : files) file->seal_for_swap();
    series.publish();
    for (StagedFile* file : files) file->publish();
  } catch (...) {
    if (std::error_code error; made) fs::remove(folder, error);
    throw;
  }
}

}  // namespace saltus::report
