// A surrogate as a model: a part without memory, or a whole model's outputs at the times it has.
#pragma once

#include "study/surrogates/mapping.hpp"
#include "surrogate/formulas.hpp"

namespace saltus::study {

struct StandIn {
  /// Without members, the real module answers everywhere, and the model only shows where it is
  /// asked.
  std::shared_ptr<const surrogate::Surrogate> surrogate;
  surrogate::Action action = surrogate::Action::stop;
  std::shared_ptr<const Mapping> real;  ///< Null if there is none.
  /// Its name, times, parameters and inputs. The last two together are the surrogate's inputs.
  march::Signature signature;
};

/// The outputs are the surrogate's, guard.ok, NAME.std for each, and hidden, what `seen_name`
/// names.
std::shared_ptr<const march::Model> make_model(StandIn stand_in);

/// The output that shows an input of the surrogate.
std::string seen_name(std::size_t input);

}  // namespace saltus::study
