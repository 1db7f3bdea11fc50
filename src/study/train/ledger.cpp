#include "study/train/ledger.hpp"

#include <fmt/format.h>

#include "base/text_file.hpp"
#include "plasma/config/read.hpp"
#include "report/staged_file.hpp"
#include "report/write.hpp"

namespace saltus::study::train {
namespace {

constexpr const char* state_name = "training.state";

}  // namespace

Ledger::Ledger(Lesson& lesson, const std::vector<std::string>& results) : folder_(lesson.folder) {
  std::error_code error;
  for (const std::filesystem::path& source : lesson.sources) {
    for (const std::string& name : results) {
      if (equivalent(source, folder_ / name, error))
        throw InputError({source.string()},
                         "the case reads this file, and the results would replace it; choose "
                         "another folder with --out");
    }
  }
  report::require_writable(folder_);
  const std::uint64_t identity =
      identity_of({.sources = lesson.sources, .keys = plasma::to_json(lesson.root)});
  if (exists(folder_ / state_name, error)) {
    std::optional<surrogate::Checkpoint> earlier =
        surrogate::from_bytes(read_bytes(folder_ / state_name));
    has_resumed = earlier && earlier->identity == identity;
    if (has_resumed) state = std::move(*earlier);
    if (!has_resumed) {
      lesson.warnings.push_back(fmt::format(
          "{} is {}, so the training begins anew", (folder_ / state_name).string(),
          earlier ? "from another case or other files" : "damaged, or from another version"));
    }
  }
  state.identity = identity;
}

void Ledger::write(const std::string& name, std::string_view bytes) const {
  report::make_folder(folder_);
  report::write_whole(folder_ / name, bytes);
}

void Ledger::save() const { write(state_name, surrogate::to_bytes(state)); }

void Ledger::close(const Lesson& lesson) {
  std::error_code ignored;
  remove(lesson.folder / state_name, ignored);
  remove(lesson.surrogate_file(), ignored);
}

}  // namespace saltus::study::train
