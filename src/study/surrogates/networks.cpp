#include "study/surrogates/networks.hpp"

#include <fmt/format.h>

#include "base/suggest.hpp"
#include "base/words.hpp"
#include "march/columns.hpp"
#include "ode/rewrites/rewritable.hpp"
#include "ode/rewrites/terms.hpp"
#include "study/surrogates/load.hpp"
#include "surrogate/store.hpp"

namespace saltus::study {
namespace {

using field::Field;
using ode::Formula;
using surrogate::Action;

template <class Items>
std::size_t find_named(const Items& items, const std::string& name, const Node& key,
                       const char* what) {
  std::vector<std::string> names;
  for (const auto& item : items) {
    if (item.name == name) return names.size();
    names.emplace_back(item.name);
  }
  key.fail(fmt::format("{} is not {}; {}", quote(name), what, suggest_name(name, names)));
}

std::vector<march::Parameter> weights_of(const NetworkTerm& term) {
  std::vector<march::Parameter> weights;
  for (const double value :
       term.is_learning ? surrogate::flatten(term.surrogate->members[0]) : std::vector<double>{})
    weights.push_back({term.weight_name(weights.size()), value});
  return weights;
}

void add_guard(const NetworkTerm& term, expr::Expr trust, ode::System& system) {
  expr::Graph& graph = system.graph;
  const expr::Expr is_trusted = graph.apply(expr::Op::less_equal, graph.constant(1), trust);
  system.signature.outputs.push_back(
      {term.table.key + ".ok", "", "0 where the network's guard fires"});
  system.outputs.push_back(is_trusted);
  constexpr std::array responses{
      "its term fades to 0 there", "its inputs are clamped to the trained ranges",
      "train it there, or choose another 'guard'", "its answer is used all the same"};
  system.assertions.push_back(
      {fmt::format("the network {} is outside what it was trained on; {}", quote(term.table.key),
                   responses[static_cast<std::size_t>(term.action)]),
       term.table.where, is_trusted, term.action != Action::stop});
}

void add_term(const NetworkTerm& term, ode::System& system) {
  expr::Graph& graph = system.graph;
  std::vector<Formula> inputs, weights;
  for (const std::string& name : term.inputs) {
    inputs.emplace_back(
        graph,
        name == "time"
            ? system.time
            : system.outputs[find_named(system.signature.outputs, name, *term.table.find("inputs"),
                                        "a variable of the model")]);
  }
  for (const march::Parameter& weight : weights_of(term)) {
    system.signature.parameters.push_back(weight);
    weights.emplace_back(
        graph,
        system.parameters.emplace_back(graph.symbol(), graph.constant(*weight.value)).symbol);
  }
  const auto found = surrogate::apply_term<Formula>(*term.surrogate, term.action, inputs, weights);
  if (term.surrogate->has_guard()) add_guard(term, found.trust.in(graph), system);
  for (std::size_t j = 0; j < term.outputs.size(); ++j) {
    const std::size_t place =
        find_named(system.signature.inputs, term.outputs[j], *term.table.find("outputs"),
                   "an input of the model, which a network's output must be");
    term.table.locate([&] { ode::replace_input(system, place, found.values[j].in(graph)); });
  }
}

// In the units of the result files.
struct Profile {
  const char* name;
  Field (*of)(const plasma::Plasma&);
};
constexpr std::array<Profile, 6> profiles{
    {{"rho", [](const plasma::Plasma& p) { return p.grid.rho.cell; }},
     {"time", [](const plasma::Plasma& p) { return p.time; }},
     {"T_i", [](const plasma::Plasma& p) { return p.T_i.cell / 1e3; }},
     {"T_e", [](const plasma::Plasma& p) { return p.T_e.cell / 1e3; }},
     {"n_e", [](const plasma::Plasma& p) { return p.n_e.cell; }},
     {"psi", [](const plasma::Plasma& p) { return p.psi.cell; }}}};
struct Channel {
  const char* name;
  const char* unit;
  Field plasma::Source::* member;
};
constexpr std::array<Channel, 4> channels{
    {{"ion_heat", "W/m^3", &plasma::Source::ion_heat},
     {"electron_heat", "W/m^3", &plasma::Source::electron_heat},
     {"particles", "1/(m^3 s)", &plasma::Source::particles},
     {"current", "A/m^2", &plasma::Source::current}}};

void open_file(NetworkTerm& term, Files& files) {
  const Node* file = term.table.find("file");
  if (file == nullptr)
    term.table.fail(
        fmt::format("the network {} has no weights yet; run 'saltus train' on this case, and name "
                    "what it writes as 'file'",
                    quote(term.table.key)));
  const auto& own = *(term.surrogate = std::make_shared<const surrogate::Surrogate>(
                          surrogate::read_surrogate(files.find(*file))));
  if (own.inputs.size() != term.inputs.size() || own.outputs.size() != term.outputs.size()) {
    file->fail(fmt::format(
        "this network takes {} values and gives {}, and the table lists {} and {}; correct the "
        "lists",
        own.inputs.size(), own.outputs.size(), term.inputs.size(), term.outputs.size()));
  }
  // Names may differ, but the same ones in another order are a slip.
  const auto require_order = [&](const auto& items, const std::vector<std::string>& names) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (items[i].name == names[i] || std::ranges::count(names, items[i].name) == 0) continue;
      file->fail(
          fmt::format("this network has {} in place {}, and the table {}; list them in its order",
                      quote(items[i].name), i + 1, quote(names[i])));
    }
  };
  require_order(own.inputs, term.inputs);
  require_order(own.outputs, term.outputs);
}

bool adopt_values(const surrogate::Surrogate& network, Node& root) {
  bool adopts = false;
  for (Node& table : root.children) {
    for (Node& entry : table.key == "parameters" ? std::span(table.children) : std::span<Node>()) {
      const auto found = network.parameters.find(entry.key);
      if (found == network.parameters.end() || !entry.is_table()) continue;
      if (const Node* value = entry.find("value"); value != nullptr && value->overridden) continue;
      std::erase_if(entry.children, [](const Node& child) { return child.key == "value"; });
      entry.children.push_back({.kind = Node::Kind::real,
                                .key = "value",
                                .path = entry.path,
                                .where = entry.where,
                                .number = found->second});
      adopts = true;
    }
  }
  return adopts;
}

}  // namespace

std::string NetworkTerm::weight_name(std::size_t k) const {
  return fmt::format("{}.weight[{}]", table.key, k + 1);
}

std::vector<NetworkTerm> describe_networks(const Node& root) {
  std::vector<NetworkTerm> terms;
  const Node* all = root.find("networks");
  if (all == nullptr) return terms;
  for (const Node& table : all->entries()) {
    table.allow({"inputs", "outputs", "layers", "activation", "scale", "file", "guard"});
    terms.push_back({table, table.require("inputs", "[\"x\", \"v\"]").as_names(),
                     table.require("outputs", "[\"force\"]").as_names(),
                     read_action(table.find("guard"), Action::fallback)});
  }
  return terms;
}

std::vector<NetworkTerm> read_networks(Node& root, Files& files, const Supplied& supplied,
                                       std::vector<std::string>& notes) {
  std::vector<NetworkTerm> terms = describe_networks(root);
  for (NetworkTerm& term : terms) {
    const auto learning = supplied.networks.find(term.table.key);
    term.is_learning = learning != supplied.networks.end();
    if (term.is_learning) {
      term.surrogate = learning->second;
      continue;
    }
    open_file(term, files);
    if (!term.surrogate->has_guard())
      notes.push_back(
          fmt::format("the network {} {}", quote(term.table.key), surrogate::unguarded));
    for (std::size_t i = 0; i < term.inputs.size() && term.surrogate->has_guard(); ++i) {
      if (const std::string& own = term.surrogate->inputs[i].name; own != term.inputs[i])
        notes.push_back(fmt::format("the network {} was trained on {}, and is given {}",
                                    quote(term.table.key), quote(own), quote(term.inputs[i])));
    }
    if (adopt_values(*term.surrogate, root))
      notes.push_back(
          fmt::format("the free parameters take the values that were fitted with the network {}",
                      quote(term.table.key)));
  }
  return terms;
}

void add_to_equations(const std::vector<NetworkTerm>& terms, LoadedModel& loaded) {
  if (terms.empty()) return;
  adapt_models(
      [terms](const std::shared_ptr<const march::Model>& model) {
        return ode::rewrite(*model, [&](ode::System& system) {
          for (const NetworkTerm& term : terms) add_term(term, system);
        });
      },
      loaded);
  loaded.smooth = {};
}

void add_as_sources(const std::vector<NetworkTerm>& terms, plasma::Options& options) {
  for (const NetworkTerm& term : terms) {
    if (term.action == Action::stop)
      term.table.find("guard")->fail(
          "a source cannot stop a run; choose \"fallback\", \"clamp\" or \"report\"");
    std::vector<std::size_t> from, to;
    for (const std::string& name : term.inputs)
      from.push_back(find_named(profiles, name, *term.table.find("inputs"),
                                "something that a source can read"));
    for (const std::string& name : term.outputs)
      to.push_back(
          find_named(channels, name, *term.table.find("outputs"), "something that a source gives"));
    const std::vector<march::Parameter> own = weights_of(term);
    options.parameters.insert(options.parameters.end(), own.begin(), own.end());
    options.modules.sources[term.table.key] = [=](const plasma::Plasma& plasma,
                                                  const plasma::Parameters& parameters) {
      std::vector<Field> inputs, weights;
      for (const std::size_t k : from) inputs.push_back(profiles[k].of(plasma));
      for (const march::Parameter& weight : own) weights.push_back(parameters.at(weight.name));
      const auto found =
          surrogate::apply_term<Field>(*term.surrogate, term.action, inputs, weights);
      plasma::Source source{.ok = found.trust >= 1};
      for (std::size_t j = 0; j < to.size(); ++j) source.*channels[to[j]].member = found.values[j];
      return source;
    };
  }
}

std::string unit_of(const std::string& name, const march::Signature& model) {
  for (const march::ArrayOutput& array : model.arrays) {
    if (array.name == name) return array.unit;
  }
  for (const Channel& channel : channels) {
    if (!model.arrays.empty() && channel.name == name) return channel.unit;
  }
  const auto found = std::ranges::find(model.outputs, name, &march::Variable::name);
  return found != model.outputs.end() ? found->unit : "";
}

std::vector<double> inputs_along(const NetworkTerm& term, const march::Signature& model,
                                 const march::Trace& trace) {
  const std::size_t n = term.inputs.size(),
                    cells = model.arrays.empty() ? 1 : model.axes[0].places.size();
  std::vector<double> rows(trace.time.size() * cells * n);
  for (std::size_t i = 0; i < n; ++i) {
    const std::string& name = term.inputs[i];
    const bool is_plain = name == "time" || (name == "rho" && !model.arrays.empty());
    const std::vector<double> column =
        is_plain ? std::vector<double>{} : march::column_of(model, trace, name);
    // A profile may have the axis and the edge besides the cells.
    const std::size_t width = column.size() / trace.time.size();
    for (std::size_t p = 0; p < rows.size() / n; ++p) {
      rows[p * n + i] = name == "time" ? trace.time[p / cells]
                        : is_plain     ? model.axes[0].places[p % cells]
                                   : column[p / cells * width + p % cells + (width - cells) / 2];
    }
  }
  return rows;
}

}  // namespace saltus::study
