// saltus export
#pragma once

#include "report/export.hpp"
#include "study/model_kind.hpp"

namespace saltus::study {

struct Exported {
  report::Export facts;
  std::vector<std::string> notes;
};

/// Writes the case's model as an FMU, with the case's parameters and times. Throws InputError.
Exported export_fmu(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                    const std::filesystem::path& target, const Supplied& supplied = {});

/// Writes a surrogate as an ONNX network. Throws InputError.
Exported export_onnx(const std::filesystem::path& file, const std::filesystem::path& target);

}  // namespace saltus::study
