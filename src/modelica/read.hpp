// The whole front end: text to system.
#pragma once

#include <span>
#include <string>

#include "ode/system.hpp"
#include "saltus/modelica/load.hpp"

namespace saltus::modelica {

struct Dealings;
struct FlatModel;

/// All but the lowering. `text` is already decoded. Both throw InputError.
FlatModel read_model(std::string text, const std::string& file,
                     std::span<const ExtraOutput> extra_outputs, Dealings& dealings);

ode::System read_system(std::string text, const std::string& file,
                        std::span<const ExtraOutput> extra_outputs = {},
                        std::span<const ChangedParameter> changed = {},
                        std::span<const std::filesystem::path> folders = {});

}  // namespace saltus::modelica
