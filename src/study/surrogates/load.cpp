#include "study/surrogates/load.hpp"

#include <fmt/format.h>

#include "base/words.hpp"
#include "saltus/march/detail/retunable.hpp"
#include "study/case.hpp"
#include "study/parameters.hpp"
#include "surrogate/store.hpp"

namespace saltus::study {
namespace {

using surrogate::Action;
using Shared = std::shared_ptr<const surrogate::Surrogate>;

Shared open(const Node& name, Files& files) {
  return std::make_shared<const surrogate::Surrogate>(surrogate::read_surrogate(files.find(name)));
}

bool takes(const surrogate::Surrogate& surrogate, const std::string& name) {
  return std::ranges::count(surrogate.inputs, name, &surrogate::Input::name) > 0;
}

void keep_parameters_of(const surrogate::Surrogate& surrogate, Node& owner) {
  for (Node& table : owner.children) {
    if (table.key == "parameters") {
      std::erase_if(table.children, [&](const Node& entry) {
        return !takes(surrogate, entry.key) && !entry.is_table();
      });
    } else if (table.key == "data" || owner.kind == Node::Kind::list) {
      keep_parameters_of(surrogate, table);
      std::erase_if(table.children, [](const Node& entry) { return entry.key == "inputs"; });
    }
  }
}

// Frees the surrogate's parameters, which the case may fix.
std::shared_ptr<const Mapping> map_problem(march::Problem problem,
                                           const surrogate::Surrogate& surrogate) {
  for (const march::Parameter& parameter : problem.model->signature().parameters) {
    if (!takes(surrogate, parameter.name) ||
        std::ranges::count(problem.free, parameter.name, &march::FreeParameter::name) > 0)
      continue;
    const auto fixed = problem.experiments[0].parameters.extract(parameter.name);
    problem.free.push_back({parameter.name, fixed ? fixed.mapped() : parameter.value.value_or(1)});
  }
  return std::make_shared<const Mapping>(problem, surrogate);
}

void require_same_module(const Mapping& real, const surrogate::Surrogate& surrogate) {
  Mapper mapper(real);
  std::vector<double> found(surrogate.outputs.size());
  for (const surrogate::Witness& witness : surrogate.witnesses) {
    try {
      mapper.evaluate(witness.inputs, found);
    } catch (const NumericalError&) {
      found[0] = NAN;
    }
    if (surrogate.confirms(witness, found)) continue;
    throw InputError(
        "the model no longer gives what the surrogate was trained on, so its equations, times, "
        "inputs or "
        "other parameters have changed; change them back, or train it again");
  }
}

LoadedModel loaded_from(StandIn stand_in) {
  LoadedModel loaded{
      .settings = {
          {"model.guard", surrogate::action_names[static_cast<std::size_t>(stand_in.action)]}}};
  if (!stand_in.surrogate->members.empty() && !stand_in.surrogate->has_guard())
    loaded.warnings.push_back(std::string("the network ") + surrogate::unguarded);
  loaded.model = make_model(std::move(stand_in));
  return loaded;
}

}  // namespace

Action read_action(const Node* key, Action usual) {
  return key != nullptr ? static_cast<Action>(key->as_choice(surrogate::action_names)) : usual;
}

LoadedModel load_bare_surrogate(const Node& root, Files& files, bool is_part) {
  const Node& model = *root.find("model");
  model.allow({"kind", "file", "guard"});
  if (const Node* time = root.find("time")) time->allow({"start", "stop"});
  const Node& file = model.require("file", "\"model.surrogate\"");
  StandIn stand_in{open(file, files), read_action(model.find("guard"), Action::stop)};
  if (stand_in.action == Action::fallback)
    model.find("guard")->fail(
        "there is no real module to fall back to; name that as 'file', and this as 'surrogate'");
  march::Signature& signature = stand_in.signature;
  signature = {.name = std::filesystem::path(file.text).stem().string(),
               .description = "A surrogate of " + stand_in.surrogate->origin};
  for (const surrogate::Input& input : stand_in.surrogate->inputs) {
    if (is_part) signature.inputs.push_back({input.name, input.unit});
    if (!is_part) signature.parameters.push_back({input.name, input.scale.mean, input.unit});
  }
  const std::vector<surrogate::Output>& outputs = stand_in.surrogate->outputs;
  if (is_part && outputs[0].time)
    file.fail(
        "this surrogate gives a whole run, so it cannot be a part; train one with train.part");
  signature.start = std::ranges::min(outputs, {}, &surrogate::Output::time).time;
  signature.stop = std::ranges::max(outputs, {}, &surrogate::Output::time).time;
  return file.locate([&] { return loaded_from(std::move(stand_in)); });
}

LoadedModel stand_in_for(std::shared_ptr<const Mapping> real, Shared surrogate, Action action) {
  require_same_module(*real, *surrogate);
  const march::Signature& own = real->model->signature();
  march::Signature signature{
      .name = own.name, .description = own.description, .start = own.start, .stop = own.stop};
  for (const march::Parameter& parameter : own.parameters) {
    if (takes(*surrogate, parameter.name)) signature.parameters.push_back(parameter);
  }
  if (!surrogate->outputs[0].time) signature.inputs = own.inputs;
  return loaded_from({std::move(surrogate), action, std::move(real), std::move(signature)});
}

LoadedModel load_with_surrogate(Node& root, Files& files, std::size_t threads,
                                const Supplied& supplied) {
  const Node model = *root.find("model");
  const Node& key = *model.find("surrogate");
  const Shared surrogate = open(key, files);
  Node inner = root;
  remove_surrogate(inner);
  if (const Node* controls = root.find("controls"))
    controls->fail("a surrogate cannot take controls; remove one of them");
  const Case real =
      build_case(std::move(inner), files.folder() / "case", {}, {.threads = threads}, supplied);
  if (real.problem.experiments.size() > 1)
    key.fail("a surrogate stands for one experiment; keep one [data]");
  if (!surrogate->outputs[0].time && !real.problem.model->signature().timeless)
    key.fail(
        "this surrogate has no times, so it cannot stand for a run; train one on this case, or "
        "name it as 'file' of a case of its own");
  LoadedModel loaded = key.locate([&] {
    return stand_in_for(map_problem(real.problem, *surrogate), surrogate,
                        read_action(model.find("guard"), Action::fallback));
  });
  loaded.final_terms = real.problem.experiments[0].final_terms;
  for (const std::string& term : loaded.final_terms) {
    if (std::ranges::count(surrogate->outputs, term, &surrogate::Output::name) == 0)
      key.fail("the surrogate was trained without this [objective]; train it again");
  }
  loaded.files = real.sources;
  loaded.warnings.insert(loaded.warnings.end(), real.warnings.begin(), real.warnings.end());
  keep_parameters_of(*surrogate, root);
  std::erase_if(root.children, [](const Node& table) { return table.key == "inputs"; });
  return loaded;
}

std::shared_ptr<const Mapping> map_part(Node& own, const LoadedModel& real,
                                        const surrogate::Surrogate& surrogate, double stop) {
  const march::Signature& signature = real.model->signature();
  const double start = signature.start.value_or(0);
  const double step = dynamic_cast<const march::detail::Couplable*>(real.model.get()) != nullptr
                          ? dynamic_cast<const march::detail::Couplable&>(*real.model).habits().step
                          : 0;
  march::Problem problem{
      real.model,
      {{.start = start,
        .stop = start + (step > 0 ? step * std::max(100.0, std::ceil((stop - start) / step))
                                  : std::max(1.0, stop - start))}}};
  for (const march::Variable& input : signature.inputs)
    problem.experiments[0].inputs.push_back({input.name, {start}, {0}});
  read_parameters(own, {nullptr}, real.computed, problem);
  keep_parameters_of(surrogate, own);
  return map_problem(std::move(problem), surrogate);
}

void replace_part(const Node& table, Node& own, Files& files, LoadedModel& loaded) {
  const Node* key = table.find("surrogate");
  if (key == nullptr) return;
  const Shared surrogate = open(*key, files);
  if (surrogate->outputs[0].time)
    key->fail(
        "this surrogate gives a whole run, so it cannot be a part; train one with train.part");
  const std::vector<std::filesystem::path> read = loaded.files;
  loaded = key->locate([&] {
    return stand_in_for(map_part(own, loaded, *surrogate), surrogate,
                        read_action(table.find("guard"), Action::fallback));
  });
  loaded.files = read;
}

void remove_surrogate(Node& root) {
  for (Node& table : root.children) {
    if (table.key == "model")
      std::erase_if(table.children, [](const Node& entry) {
        return entry.key == "surrogate" || entry.key == "guard";
      });
  }
}

}  // namespace saltus::study
