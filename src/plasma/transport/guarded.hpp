// A guard on a model of local fluxes, and a surrogate that may stand in for it.
#pragma once

#include <functional>

#include "field/operations.hpp"
#include "plasma/config/section.hpp"
#include "surrogate/predictor.hpp"

namespace saltus::plasma {

/// Fluxes in gyro-Bohm units, as a function of one face's dimensionless numbers.
struct FluxModule {
  static constexpr std::array<const char*, 3> outputs{"efi", "efe", "pfe"};

  std::string name;
  std::vector<std::string> inputs;
  std::shared_ptr<const field::Pointwise> function;
};

struct GuardedFluxes {
  std::vector<Field> fluxes;
  Field ok;
  Field relative_std;
};

class FluxSurrogate {
 public:
  /// Reads the file that the key `surrogate` names. `known` are the inputs that a plasma has.
  /// `real` is called only if the surrogate falls back to it, or was trained on it.
  FluxSurrogate(const Section& table, surrogate::Action action,
                const std::vector<std::string>& known,
                const std::function<std::shared_ptr<const FluxModule>()>& real);

  /// `inputs` are in the order of `known`. `real` gives the real fluxes on the faces that it is
  /// told.
  GuardedFluxes operator()(const std::vector<Field>& inputs, const Field& needed,
                           const std::function<std::vector<Field>(const Field&)>& real) const;

 private:
  std::shared_ptr<const surrogate::Surrogate> surrogate_;
  std::shared_ptr<const field::Pointwise> function_;
  std::vector<std::size_t> inputs_, outputs_;
  bool falls_back_;
};

}  // namespace saltus::plasma
