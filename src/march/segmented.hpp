// A model whose run can be cut into segments, at nodes where its states are set anew.
//
// Inputs say when the nodes are, and where the states go. At a node the derivatives start afresh
// too, from one seed parameter per state. So one tangent sweep gives every segment's derivatives by
// its own first states and by the parameters.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "saltus/march/model.hpp"

namespace saltus::march {

struct Segmented {
  struct State {
    std::string name;
    double nominal = 1;
    std::string seed;     ///< A parameter. Its value has no effect.
    std::string arrived;  ///< An output: the value just before the last node, or at the start.
    /// Inputs: the value to take at a node, and whether to. Both are empty for a discrete value,
    /// which always runs on.
    std::string target;
    std::string takes_target;
    std::vector<std::pair<std::string, double>> shown_by;  ///< Outputs that equal it, with a sign.

    bool discrete() const { return target.empty(); }
  };

  std::shared_ptr<const Model> model;
  std::string counter;  ///< An input, which starts at 0 and changes at each node.
  std::vector<State> states;
};

}  // namespace saltus::march
