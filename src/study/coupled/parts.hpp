// A part is loaded as a case of its own, made of its table and its share of the parameters.
#pragma once

#include "fmi/ssp/system.hpp"
#include "saltus/couple/load.hpp"
#include "study/model_kind.hpp"

namespace saltus::study::coupled {

struct LoadedPart {
  couple::Part part;
  LoadedModel loaded;
};

/// Both methods remove the parameters that become part of the model, and throw InputError.
struct PartLoader {
  Node& root;
  Files& files;
  std::size_t threads;
  const Supplied& supplied;
  const std::vector<couple::Connection>& connections;
  std::optional<double> macro_step;

  /// `table` is an entry of [model.parts].
  LoadedPart load(const Node& table) const;
  /// `table` may add times and constant inputs to a component of an SSP system.
  LoadedPart load(const fmi::ssp::Component& component, const Node* table) const;
};

}  // namespace saltus::study::coupled
