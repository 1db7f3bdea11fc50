#include "report/vtu_series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <system_error>

#include "report/vtu.hpp"
#include "saltus/base/error.hpp"

namespace saltus::report {
namespace {

namespace fs = std::filesystem;

/// How the file at this place in the results' folder begins.
std::string heading(const fs::path& place) {
  return fmt::format("<?xml version=\"1.0\"?>\n<!-- Saltus replaces this file while it is {} -->\n",
                     place.generic_string());
}

fs::file_type type_of(const fs::path& path) {
  std::error_code error;
  return fs::symlink_status(path, error).type();
}

bool is_ours(const fs::path& folder, const fs::path& place) {
  if (type_of(folder / place) != fs::file_type::regular) return false;
  const std::string expected = heading(place);
  std::string start(expected.size(), '\0');
  std::ifstream(folder / place, std::ios::binary)
      .read(start.data(), static_cast<std::streamsize>(start.size()));
  return start == expected;
}

std::vector<fs::path> names_in(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path name = entry->path().filename();
    if (name.string().starts_with(prefix)) names.push_back(name);
  }
  return names;
}

/// Whether a series of this name would replace nothing but an earlier one.
bool is_free(const fs::path& folder, const std::string& name) {
  const std::string list = name + ".pvd";
  if (type_of(folder / list) != fs::file_type::not_found && !is_ours(folder, list)) return false;
  const fs::file_type type = type_of(folder / name);
  if (type != fs::file_type::directory) return type == fs::file_type::not_found;
  return std::ranges::all_of(names_in(folder / name, "frame_"), [&](const fs::path& file) {
    return file.extension() != ".vtu" || is_ours(folder, name / file);
  });
}

/// The experiment's number keeps names apart that differ only in case or in what is replaced.
std::string series_name(const Findings& findings, std::size_t experiment) {
  constexpr std::size_t longest = 60;
  if (!findings.several_experiments()) return "body";
  std::string name = findings.experiment_names[experiment].substr(0, longest);
  const auto unsafe = [](char c) {
    return !((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'));
  };
  std::ranges::replace_if(name, unsafe, '_');
  return fmt::format("body_{}_{}", experiment + 1, name);
}

/// The first and the last, and the first to reach each multiple of the interval.
std::vector<std::size_t> frame_rows(const SolidTrace& trace, std::optional<double> interval) {
  std::vector<std::size_t> rows = trace.rows();
  if (!interval) return rows;
  std::vector<std::size_t> kept;
  double previous = -1;
  for (const std::size_t row : rows) {
    const double multiple = std::floor((trace.time(row) - trace.time(0)) / *interval + 1e-9);
    if (multiple > previous || row == rows.back()) kept.push_back(row);
    previous = multiple;
  }
  return kept;
}

void check(const std::error_code& error, const fs::path& path, std::string_view action) {
  if (!error) return;
  throw InputError({path.string()},
                   fmt::format("cannot be {}: {}; make room or grant access there, or choose "
                               "another folder with --out",
                               action, error.message()));
}

bool remove_if_ours(const fs::path& folder, const fs::path& place) {
  if (!is_ours(folder, place)) return false;
  std::error_code error;
  fs::remove(folder / place, error);
  check(error, folder / place, "removed");
  return true;
}

void remove_if_empty(const fs::path& folder) {
  std::error_code not_empty;
  fs::remove(folder, not_empty);
}

}  // namespace

StagedSeries::MadeFolder::~MadeFolder() { remove_if_empty(path); }

void StagedSeries::write(const Findings& findings) {
  if (!findings.result.solid) return;
  for (std::size_t e = 0; e < findings.runs.size(); ++e) {
    if (!findings.runs[e].trace.time.empty()) write_series(findings, e);
  }
}

void StagedSeries::write_series(const Findings& findings, std::size_t experiment) {
  constexpr int most_attempts = 100;
  const std::string wanted = series_name(findings, experiment);
  std::string name = wanted;
  for (int attempt = 2; !is_free(folder_, name); ++attempt) {
    if (attempt > most_attempts) {
      check(std::make_error_code(std::errc::file_exists), folder_ / wanted, "made");
    }
    name = fmt::format("{}-{}", wanted, attempt);
  }
  std::error_code error;
  if (fs::create_directory(folder_ / name, error)) made_.emplace_back(folder_ / name);
  check(error, folder_ / name, "made");
  remove_abandoned(folder_ / name);

  const SolidView& view = findings.result.solid.value();
  const SolidTrace trace(findings, experiment);
  const VtuWriter writer(view, trace);
  std::string list =
      heading(name + ".pvd") + "<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";
  std::size_t count = 0;
  for (const std::size_t row : frame_rows(trace, view.interval)) {
    const std::string place = fmt::format("{}/frame_{:04}.vtu", name, count++);
    StagedFile& frame = files_.emplace_back(folder_ / place);
    frame.write(heading(place));
    writer.write(row, frame);
    frame.seal();
    list += fmt::format("<DataSet timestep=\"{}\" file=\"{}\"/>\n", trace.time(row), place);
  }
  StagedFile& file = files_.emplace_back(folder_ / (name + ".pvd"));
  file.write(list + "</Collection>\n</VTKFile>\n");
  file.seal();
}

void StagedSeries::publish() {
  // A list goes before its frames, and comes after them, so none ever names a wrong one.
  const std::vector<fs::path> names = names_in(folder_, "body");
  for (const fs::path& name : names) remove_if_ours(folder_, name);
  for (const fs::path& name : names) {
    if (type_of(folder_ / name) != fs::file_type::directory) continue;
    bool held_frames = false;
    for (const fs::path& file : names_in(folder_ / name, "frame_")) {
      held_frames |= remove_if_ours(folder_, name / file);
    }
    // One that is used again holds the new frames, under hidden names.
    if (held_frames) remove_if_empty(folder_ / name);
  }
  for (StagedFile& file : files_) file.publish();
}

}  // namespace saltus::report
