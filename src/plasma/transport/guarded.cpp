#include "plasma/transport/guarded.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/words.hpp"
#include "plasma/constants.hpp"
#include "surrogate/store.hpp"

namespace saltus::plasma {
namespace {

class Predicted final : public field::Pointwise {
 public:
  explicit Predicted(surrogate::Predictor predictor) : predictor_(std::move(predictor)) {}

  std::size_t outputs() const override { return predictor_.width(); }
  void evaluate(std::span<const double> inputs, std::size_t points, std::span<double> values,
                Array& scratch) const override {
    predictor_.evaluate(inputs, points, values, scratch);
  }
  void differentiate(std::span<const double> inputs, std::size_t points, std::span<double> slopes,
                     Array& scratch) const override {
    predictor_.differentiate(inputs, points, slopes, scratch);
  }

 private:
  surrogate::Predictor predictor_;
};

bool was_learnt_from(const surrogate::Surrogate& surrogate, const FluxModule& module) {
  if (!std::ranges::equal(surrogate.inputs, module.inputs, {}, &surrogate::Input::name) ||
      !std::ranges::equal(surrogate.outputs, FluxModule::outputs, {}, &surrogate::Output::name))
    return false;
  Array scratch;
  return std::ranges::all_of(surrogate.witnesses, [&](const surrogate::Witness& witness) {
    std::array<double, FluxModule::outputs.size()> found{};
    module.function->evaluate(witness.inputs, 1, found, scratch);
    return surrogate.confirms(witness, found);
  });
}

}  // namespace

FluxSurrogate::FluxSurrogate(const Section& table, surrogate::Action action,
                             const std::vector<std::string>& known,
                             const std::function<std::shared_ptr<const FluxModule>()>& real)
    : surrogate_(std::make_shared<const surrogate::Surrogate>(
          surrogate::read_surrogate(table.find_file("surrogate", table.text("surrogate", {}))))),
      function_(std::make_shared<const Predicted>(
          surrogate::Predictor(surrogate_, action == surrogate::Action::clamp))),
      falls_back_(action == surrogate::Action::fallback) {
  for (const surrogate::Input& input : surrogate_->inputs) {
    if (inputs_.emplace_back(std::ranges::find(known, input.name) - known.begin()) < known.size())
      continue;
    table.fail("surrogate",
               fmt::format("takes {}, which a plasma does not have; train it on some of {}",
                           quote(input.name), fmt::join(known, ", ")));
  }
  const std::vector<surrogate::Output>& outputs = surrogate_->outputs;
  for (const char* name : FluxModule::outputs) {
    if (outputs_.emplace_back(std::ranges::find(outputs, name, &surrogate::Output::name) -
                              outputs.begin()) < outputs.size())
      continue;
    table.fail("surrogate", fmt::format("does not give '{}'; train it on the fluxes {}", name,
                                        fmt::join(FluxModule::outputs, ", ")));
  }
  if (!surrogate_->has_guard())
    table.warn(std::string("transport.surrogate ") + surrogate::unguarded);
  if (falls_back_) real();
  if (surrogate_->witnesses.empty() || was_learnt_from(*surrogate_, *real())) return;
  table.fail(
      "surrogate",
      "was trained on other weights or modes than this table has; use those, or train it again");
}

GuardedFluxes FluxSurrogate::operator()(
    const std::vector<Field>& inputs, const Field& needed,
    const std::function<std::vector<Field>(const Field&)>& real) const {
  std::vector<Field> own;
  own.reserve(inputs_.size());
  for (const std::size_t i : inputs_) {
    const surrogate::Input& input = surrogate_->inputs[own.size()];
    if (input.is_constant() && inputs[i].size() == 1 && !inputs[i].is_constant())
      throw InputError(surrogate::lacks_slope(input));
    own.push_back(inputs[i]);
  }
  const std::vector<Field> found = field::apply(function_, own, needed);
  const std::size_t m = surrogate_->outputs.size();
  const Field& trust = found[m];
  GuardedFluxes result{.ok = trust >= 1};
  const std::vector<Field> others = falls_back_ ? real(needed && trust < 1) : std::vector<Field>{};
  Field square, variance;
  for (const std::size_t j : outputs_) {
    const Field& flux = found[j];
    result.fluxes.push_back(falls_back_ ? select(trust > 0, trust * flux, 0) +
                                              (1 - trust) * others[result.fluxes.size()]
                                        : flux);
    square += flux * flux;
    variance += found[m + 1 + j] * found[m + 1 + j];
  }
  result.relative_std =
      field::frozen((falls_back_ ? trust : 1) * sqrt(variance / (square + variance + tiny)));
  return result;
}

}  // namespace saltus::plasma
