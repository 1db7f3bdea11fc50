// The command `inspect`.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "report/inspection.hpp"
#include "study/model_kind.hpp"

namespace saltus::study {

/// Takes what load_case() does, but needs no times, inputs or values. For a bare model, it writes a
/// starter case into `folder`, unless that is empty. Throws InputError.
report::Inspection inspect(const std::filesystem::path& file,
                           const std::vector<std::string>& overrides,
                           const std::filesystem::path& folder, const Supplied& supplied = {});

/// Writes a case that runs the bare model `file`, whose keys are `root`, and a table for its
/// inputs. Replaces no file. Records in `inspection` what it did.
void write_starter(const std::filesystem::path& file, const Node& root,
                   const std::filesystem::path& folder, report::Inspection& inspection);

}  // namespace saltus::study
