// The table [train] of a case. docs/surrogates.md describes its keys.
#pragma once

#include "base/node.hpp"
#include "report/result.hpp"
#include "surrogate/training.hpp"

namespace saltus::study::train {

enum class Mode { table, model, part, transport, networks };

struct Keys {
  Node table;
  Mode mode = Mode::table;
  surrogate::Recipe recipe;
  std::size_t samples = 0;
  double scatter = 0;
  std::size_t rounds = 0;
  double covered = 0.01;
  double decay = 0;

  std::vector<report::Setting> settings() const;
};

/// Both throw InputError.
Keys read_keys(const Node& root);
/// `layers` and `activation`.
void read_shape(const Node& table, surrogate::Recipe& recipe);

}  // namespace saltus::study::train
