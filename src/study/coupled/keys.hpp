// The keys of a coupled case, other than its parts. Both throw InputError.
#pragma once

#include "base/node.hpp"
#include "report/result.hpp"
#include "saltus/couple/load.hpp"

namespace saltus::study::coupled {

couple::Options read_options(const Node& root);
std::vector<couple::Connection> read_connections(const Node& model);

std::vector<report::Setting> settings_of(const couple::Options& options);

}  // namespace saltus::study::coupled
