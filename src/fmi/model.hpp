// A unit as a model, with what a case needs beyond <saltus/fmi/load.hpp>.
#pragma once

#include "fmi/package.hpp"
#include "saltus/fmi/load.hpp"

namespace saltus::fmi {

struct Loaded {
  std::shared_ptr<const march::Model> model;
  Options options;  ///< With the unit's defaults filled in.
  std::vector<std::string> warnings;
};

/// With `split`, steps of co-simulation are that many times shorter.
Loaded load_package(std::shared_ptr<const Package> package, const Options& options,
                    double split = 1);

}  // namespace saltus::fmi
