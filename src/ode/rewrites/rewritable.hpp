// A model whose equations can be changed into those of another model.
#pragma once

#include <functional>
#include <memory>

#include "saltus/march/model.hpp"

namespace saltus::ode {

struct System;
using Rewrite = std::function<void(System&)>;

class Rewritable {
 public:
  virtual ~Rewritable() = default;
  virtual std::shared_ptr<const march::Model> rewritten(const Rewrite& change) const = 0;
};

/// Null if the model is not made of equations.
inline std::shared_ptr<const march::Model> rewrite(const march::Model& model,
                                                   const Rewrite& change) {
  const auto* source = dynamic_cast<const Rewritable*>(&model);
  return source != nullptr ? source->rewritten(change) : nullptr;
}

}  // namespace saltus::ode
