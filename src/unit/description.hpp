#pragma once

#include "unit/catalogue.hpp"

namespace saltus::unit {

/// The text of modelDescription.xml.
std::string describe(const Catalogue& catalogue, const std::string& identifier,
                     const std::string& token);

}  // namespace saltus::unit
