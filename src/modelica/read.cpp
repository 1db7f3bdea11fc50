#include "modelica/read.hpp"

#include <utility>

#include "modelica/analysis.hpp"
#include "modelica/lower.hpp"
#include "modelica/parser.hpp"

namespace saltus::modelica {

ode::System read_system(std::string text, const std::string& file,
                        std::span<const ExtraOutput> extra_outputs) {
  Tree tree;
  const Class syntax = parse_class(tree, tree.add_file(std::move(text), file));
  std::vector<FlatModel::Extra> extras;
  for (const ExtraOutput& output : extra_outputs) {
    const NodeId value = parse_expression(tree, tree.add_snippet(output.expression, output.where));
    extras.push_back({output.name, value, output.integrate});
  }
  return lower(analyse(std::move(tree), syntax, std::move(extras)));
}

}  // namespace saltus::modelica
