#include "study/train/train.hpp"

#include <unordered_set>

#include "base/team.hpp"
#include "study/stopwatch.hpp"
#include "study/train/from_samples.hpp"
#include "study/train/ledger.hpp"
#include "study/train/through_runs.hpp"

namespace saltus::study::train {

report::Training run(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                     const std::filesystem::path& folder, std::size_t threads,
                     const Supplied& supplied, const Control& control) {
  const Stopwatch stopwatch;
  Node root = read_case(file, overrides, supplied);
  check_tables(root);
  Keys keys = read_keys(root);
  threads = thread_count(threads);
  Lesson lesson{std::move(root), file, folder, std::move(keys), supplied, threads, control};
  report::Training result = lesson.root.locate([&] {
    return lesson.keys.mode == Mode::networks ? learn_through_runs(lesson)
                                              : learn_from_samples(lesson);
  });
  result.heading.command = "train";
  result.heading.case_name = file.filename().string();
  result.status = control.cancelled() ? march::Status::interrupted : march::Status::ok;
  result.settings = lesson.keys.settings();
  result.overrides = overrides;
  result.warnings.insert(result.warnings.begin(), lesson.warnings.begin(), lesson.warnings.end());
  std::unordered_set<std::string> seen;
  std::erase_if(result.warnings,
                [&](const std::string& text) { return !seen.insert(text).second; });
  result.seconds.solve = stopwatch.seconds();
  report::write_files(result, folder, {lesson.results.begin(), lesson.results.end()});
  if (result.status == march::Status::ok) Ledger::close(lesson);
  return result;
}

}  // namespace saltus::study::train
