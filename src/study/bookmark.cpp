#include "study/bookmark.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text_file.hpp"
#include "report/staged_file.hpp"
#include "report/write.hpp"

namespace saltus::study {

using nlohmann::json;

Bookmark::Bookmark(const Case& study, const std::filesystem::path& folder, bool writes)
    : study_(study), file_(folder / "fit.partial"), next_save_(writes ? 1 : HUGE_VAL) {
  if (std::error_code error; is_regular_file(file_, error)) read();
}

const std::string& Bookmark::identity() {
  if (identity_.empty())
    identity_ = fmt::format("{:016x}/{}", identity_of(study_), study_.fit.starts);
  return identity_;
}

void Bookmark::read() {
  try {
    const json stored = json::parse(read_bytes(file_));
    if (stored.at("format") > 1)
      throw InputError(
          {file_.string()},
          "a newer Saltus began this fit; finish it with that one, or delete this file");
    is_foreign_ = stored.at("identity") != identity();
    if (is_foreign_) return;
    stages_ = stored.at("stages").get<decltype(stages_)>();
    has_resumed_ = true;
  } catch (const json::exception&) {
    throw InputError({file_.string()},
                     "this record of an unfinished fit is damaged; delete it to start afresh");
  }
}

fit::Trail Bookmark::next_stage() {
  const std::size_t stage = next_stage_++;
  stages_.resize(std::max(stages_.size(), next_stage_));
  return {stages_[stage], [this, stage](std::size_t start, const std::vector<double>& values) {
            const std::lock_guard lock(mutex_);
            stages_[stage][start] = values;
            if (clock_.seconds() >= next_save_) save();
          }};
}

void Bookmark::save() {
  const double begun = clock_.seconds();
  try {
    report::make_folder(file_.parent_path());
    report::write_whole(file_,
                        json{{"format", 1}, {"identity", identity()}, {"stages", stages_}}.dump());
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the next save tries again
  }
  next_save_ = clock_.seconds() + std::max(1.0, 50 * (clock_.seconds() - begun));
}

void Bookmark::remove() const {
  std::error_code ignored;
  std::filesystem::remove(file_, ignored);
}

}  // namespace saltus::study
