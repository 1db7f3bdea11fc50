// The tables [networks.NAME] of a case: networks as terms of a Modelica model or as a plasma's
// sources. All of these throw InputError.
#pragma once

#include "study/case.hpp"
#include "surrogate/formulas.hpp"

namespace saltus::study {

struct NetworkTerm {
  Node table;  ///< Its key is the name.
  std::vector<std::string> inputs, outputs;
  surrogate::Action action = surrogate::Action::fallback;
  std::shared_ptr<const surrogate::Surrogate> surrogate;  ///< Null until it is trained.
  bool is_learning = false;  ///< Then its weights are parameters, named by `weight_name`.

  std::string weight_name(std::size_t k) const;
};

/// Without their surrogates.
std::vector<NetworkTerm> describe_networks(const Node& root);

/// With the surrogates that they name, or that `supplied` has in training. The case's free
/// parameters begin where their training left them.
std::vector<NetworkTerm> read_networks(Node& root, Files& files, const Supplied& supplied,
                                       std::vector<std::string>& notes);

/// Each adds the output NAME.ok, unless it is learning.
void add_to_equations(const std::vector<NetworkTerm>& terms, LoadedModel& loaded);
void add_as_sources(const std::vector<NetworkTerm>& terms, plasma::Options& options);

/// The network's inputs along a run, by rows, and their units.
std::vector<double> inputs_along(const NetworkTerm& term, const march::Signature& model,
                                 const march::Trace& trace);
std::string unit_of(const std::string& name, const march::Signature& model);

}  // namespace saltus::study
