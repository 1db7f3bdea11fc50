// Cases and parts of kind "fmu".
#pragma once

#include "fmi/model.hpp"
#include "study/model_kind.hpp"

namespace saltus::study {

/// The keys of a case or a part go on top of `options`. Removes the parameters that are text.
LoadedModel load_fmu(Node& root, Files& files, const fmi::Options& options);
/// The same for a unit that is already open.
LoadedModel load_unit(Node& root, const std::shared_ptr<const fmi::Package>& package,
                      fmi::Options options);

}  // namespace saltus::study
