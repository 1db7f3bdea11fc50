#pragma once

#include "saltus/couple/load.hpp"

namespace saltus::couple {

/// As `load`. The name, description and times of `heading` stand for the whole, where it has them.
/// The outputs that it lists are not hidden.
std::shared_ptr<const march::Model> load_under(const march::Signature& heading,
                                               std::vector<Part> parts,
                                               const std::vector<Connection>& connections,
                                               const Options& options);

}  // namespace saltus::couple
