#include "fmi/model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fmi/smooth.hpp"
#include "fmi/stepper.hpp"
#include "march/tangent_cost.hpp"
#include "saltus/march/detail/retunable.hpp"

namespace saltus::fmi {
namespace {

using Places = std::span<const std::size_t>;

constexpr const char* parameter_refusal =
    "an FMU is driven by its inputs alone; connect one of those";

bool follows(const Layout& layout, Places ports, Places outputs) {
  return std::ranges::any_of(outputs, [&](std::size_t output) {
    const auto& needs = layout.variable(layout.outputs[output]).dependencies;
    return !needs || std::ranges::any_of(ports, [&](std::size_t port) {
      return std::ranges::count(*needs, layout.inputs[(port - layout.parameters.size()) / 2]) > 0;
    });
  });
}

class Model final : public march::Model,
                    public march::TangentCost,
                    public march::detail::Couplable {
 public:
  explicit Model(std::shared_ptr<const Layout> layout) : layout_(std::move(layout)) {}

  const march::Signature& signature() const override { return layout_->signature; }
  std::unique_ptr<march::Stepper> stepper(const march::Setup& setup) const override {
    return make_stepper(*layout_, setup);
  }
  double accuracy() const override { return layout_->accuracy(); }
  std::size_t cheap_tangents() const override { return 1; }
  std::string lack_of_adjoint() const override {
    return layout_->package->label() + " hides its state";
  }

  Habits habits() const override {
    return {.step = layout_->options.step.value_or(0) / layout_->split,
            .whole_steps = !layout_->interface.variable_step,
            .rolls_back = layout_->interface.saves_state,
            .tangent_noise = accuracy() / difference_step(*layout_)};
  }
  std::string refusal(std::size_t port) const override {
    return port < layout_->parameters.size() ? parameter_refusal : "";
  }
  bool is_discrete(std::size_t port) const override {
    return !layout_->variable(layout_->inputs[(port - layout_->parameters.size()) / 2])
                .is_continuous;
  }
  bool feeds_through(Places ports, Places outputs) const override {
    return follows(*layout_, ports, outputs);
  }

 private:
  std::shared_ptr<const Layout> layout_;
};

std::shared_ptr<const march::Model> smooth_model(const std::shared_ptr<const Layout>& layout) {
  std::vector<std::string> names;
  for (const std::size_t i : layout->description().states) {
    for (std::size_t k = 0; k < layout->variable(i).size; ++k)
      names.push_back(layout->variable(i).element_name(k));
  }
  return march::mapped_model(
      layout->signature,
      {.steps = {.states = layout->description().state_count,
                 .step = layout->options.step.value_or(0),
                 .state_names = names},
       .reads_slopes = true,
       .feeds_through = [layout](Places ports,
                                 Places outputs) { return follows(*layout, ports, outputs); },
       .parameter_refusal = parameter_refusal,
       .accuracy = layout->accuracy(),
       .method = fmt::format("FMI {} model exchange by CVODES, with the unit's derivatives by "
                             "states and inputs and differences by parameters, steps",
                             layout->description().version),
       .maps = [layout](const march::Setup& setup) { return make_maps(*layout, setup); }});
}

}  // namespace

Loaded load_package(std::shared_ptr<const Package> package, const Options& options, double split) {
  const auto layout = std::make_shared<Layout>(std::move(package), options);
  layout->split = split;
  Loaded loaded{.options = layout->options};
  std::string warning;
  loaded.model =
      is_smooth(*layout, warning) ? smooth_model(layout) : std::make_shared<const Model>(layout);
  if (!warning.empty()) loaded.warnings.push_back(warning);
  return loaded;
}

std::shared_ptr<const march::Model> load(const std::filesystem::path& file,
                                         const Options& options) {
  return load_package(std::make_shared<const Package>(file, file.string()), options).model;
}

}  // namespace saltus::fmi
