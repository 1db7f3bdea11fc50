#include "study/sweep/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/words.hpp"
#include "march/plan.hpp"
#include "study/steering.hpp"
#include "study/sweep/read_design.hpp"
#include "study/table/source.hpp"

namespace saltus::study::sweep {
namespace {

using Role = report::Ensemble::Quantity::Role;

std::size_t add(report::Ensemble& layout, Role role, march::Variable variable,
                std::size_t length = 1) {
  layout.quantities.push_back({role, std::move(variable), layout.width, length});
  layout.width += length;
  return layout.quantities.back().column;
}

std::vector<Node> listed(const Node* names) {
  if (names == nullptr) return {};
  return names->kind == Node::Kind::list ? names->children : std::vector{*names};
}

void lay_out_parameters(Plan& plan) {
  const march::Problem& problem = plan.study.problem;
  for (Factor& factor : plan.design.factors) {
    const std::string& name = factor.entry.key;
    const auto free = std::ranges::find_if(problem.free, [&](const march::FreeParameter& each) {
      return each.name == name && !each.experiment;
    });
    if (free == problem.free.end())
      factor.entry.fail(quote(name) +
                        " is not one parameter that all experiments share; name such a one");
    const march::Parameter& declared =
        *std::ranges::find(problem.model->signature().parameters, name, &march::Parameter::name);
    confine(factor, declared);
    plan.places.push_back(static_cast<std::size_t>(free - problem.free.begin()));
    add(plan.layout, Role::parameter, {name, declared.unit, declared.description});
  }
}

std::vector<std::size_t> choose_outputs(const Node& section, const march::Signature& model) {
  std::vector<std::size_t> chosen;
  std::vector<std::string> known;
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    if (model.outputs[i].hidden) continue;
    chosen.push_back(i);
    known.push_back(model.outputs[i].name);
  }
  if (section.find("outputs") == nullptr) return chosen;
  chosen.clear();
  for (const Node& name : listed(section.find("outputs"))) {
    const auto found = std::ranges::find(model.outputs, name.as_text(), &march::Variable::name);
    if (found == model.outputs.end())
      name.fail("the model has no output " + quote(name.text) + "; " +
                suggest_name(name.text, known));
    const auto index = static_cast<std::size_t>(found - model.outputs.begin());
    if (std::ranges::count(chosen, index) == 0) chosen.push_back(index);
  }
  return chosen;
}

void choose_times(const Node& section, std::size_t outputs, Plan& plan) {
  const march::Problem& problem = plan.study.problem;
  std::vector<march::Cell> cells;
  march::Setup setup = march::make_plan(problem, 0, cells).setup;
  const std::optional<fit::Moment> stop = constraints_of(plan.study).stop;
  if (stop && std::ranges::count(plan.places, stop->terms.at(0).first) == 0)
    setup.stop = stop->at(problem.start_values());
  const bool has_span = setup.stop > setup.start && problem.experiments.size() == 1;
  constexpr std::size_t usual = 101;
  constexpr double usual_numbers = 2e7, most_per_member = 1e6;
  const bool is_small =
      plan.design.members() * static_cast<double>(outputs * usual) <= usual_numbers &&
      outputs * usual < 100'000;
  std::size_t count = has_span && is_small ? usual : 1;
  if (const Node* times = section.find("times")) {
    count = times->as_count(1);
    if (count > 1 && !has_span)
      times->fail("only one experiment over a span of time has outputs over time; remove 'times'");
    if (static_cast<double>(count) * static_cast<double>(outputs) > most_per_member ||
        static_cast<double>(count) > most_per_member) {
      times->fail(
          fmt::format("a member may keep up to {:g} numbers; take fewer 'times' or 'outputs'",
                      most_per_member));
    }
  }
  for (std::size_t k = 0; k + 1 < count; ++k) {
    plan.layout.times.push_back(setup.start + (setup.stop - setup.start) * static_cast<double>(k) /
                                                  static_cast<double>(count - 1));
  }
  plan.layout.times.push_back(setup.stop);
}

void lay_out_results(const Node& section, Plan& plan) {
  const march::Problem& problem = plan.study.problem;
  const march::Signature& model = problem.model->signature();
  report::Ensemble& layout = plan.layout;
  const std::vector<std::size_t> outputs = choose_outputs(section, model);
  choose_times(section, outputs.size(), plan);
  if (plan.study.has_objective()) plan.objective = add(layout, Role::output, {"objective"});
  for (std::size_t e = 0; e < problem.experiments.size(); ++e) {
    for (const std::size_t i : outputs) {
      march::Variable variable = model.outputs[i];
      if (plan.objective && variable.name == "objective") variable.name += "_2";
      if (problem.experiments.size() > 1)
        variable.name = problem.experiments[e].name + "." + variable.name;
      plan.readings.push_back(
          {e, i, add(layout, Role::output, std::move(variable), layout.times.size())});
    }
  }
  const Node* gradient = section.find("gradient");
  if (gradient == nullptr || !gradient->as_boolean()) return;
  if (!plan.objective)
    gradient->fail("there is no objective to differentiate; add [data] or an [objective]");
  plan.gradient = layout.width;
  for (std::size_t j = 0; j < problem.free.size(); ++j)
    add(layout, Role::gradient, {problem.label(j)});
}

void describe(Plan& plan) {
  const Case& study = plan.study;
  const Design& design = plan.design;
  report::Ensemble& layout = plan.layout;
  const march::Signature& model = study.problem.model->signature();
  layout.heading = {"sweep", study.file.filename().string(), model.name, model.description};
  constexpr std::array names{"grid", "table", "random", "sobol"};
  layout.design = names.at(static_cast<std::size_t>(design.kind));
  layout.members = static_cast<std::size_t>(design.members());
  layout.settings = study.settings;
  if (design.kind >= Design::Kind::random) {
    layout.settings.push_back({"sweep.samples", std::uint64_t{design.samples}});
    layout.settings.push_back({"sweep.seed", design.seed});
  }
  layout.overrides = study.overrides;
  layout.warnings.insert(layout.warnings.end(), study.warnings.begin(), study.warnings.end());
  if (!constraints_of(study).list.empty()) {
    layout.warnings.emplace_back(
        "a sweep does not judge [constraints], so members may break them; keep their sides as "
        "outputs");
  }
  layout.seconds.load = study.load_seconds;
}

}  // namespace

Plan load_plan(const std::filesystem::path& file, const std::vector<std::string>& overrides,
               Workload workload, const Supplied& supplied) {
  Node root = read_case(file, overrides, supplied);
  const Node section = root.find("sweep") != nullptr ? *root.find("sweep")
                                                     : Node{.path = "sweep", .where = root.where};
  section.allow(with_format_keys({"design", "parameters", "samples", "seed", "indices", "file",
                                  "outputs", "times", "gradient"}));
  Plan plan;
  Files files(file.parent_path());
  plan.design = read_design(root, section, files, plan.layout.warnings);
  free_factors(plan.design, root);
  for (const Node& name : listed(section.find("outputs"))) workload.probes.push_back(name);
  workload.sweeps = true;
  plan.study = build_case(std::move(root), file, overrides, workload, supplied);
  plan.study.sources.insert(plan.study.sources.end(), files.found().begin(), files.found().end());
  describe(plan);
  lay_out_parameters(plan);
  section.locate([&] { lay_out_results(section, plan); });
  return plan;
}

}  // namespace saltus::study::sweep
