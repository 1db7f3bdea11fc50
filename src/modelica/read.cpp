#include "modelica/read.hpp"

#include <utility>

#include "modelica/analysis.hpp"
#include "modelica/expand/expand.hpp"
#include "modelica/lower.hpp"
#include "modelica/parser.hpp"

namespace saltus::modelica {

FlatModel read_model(std::string text, const std::string& file,
                     std::span<const ExtraOutput> extra_outputs, Dealings& dealings) {
  Tree tree;
  Class classes = parse_file(tree, tree.add_file(std::move(text), file));
  std::vector<OuterExpression> outer;
  for (const ExtraOutput& output : extra_outputs) {
    const NodeId value = parse_expression(tree, tree.add_snippet(output.expression, output.where));
    outer.push_back({value, output.integrate});
  }
  const Class syntax = expand(tree, std::move(classes), outer, dealings);
  std::vector<FlatModel::Extra> extras;
  extras.reserve(outer.size());
  for (std::size_t i = 0; i < outer.size(); ++i) {
    extras.push_back({extra_outputs[i].name, outer[i].value, extra_outputs[i].integrate});
  }
  return analyse(std::move(tree), syntax, std::move(extras));
}

ode::System read_system(std::string text, const std::string& file,
                        std::span<const ExtraOutput> extra_outputs,
                        std::span<const ChangedParameter> changed,
                        std::span<const std::filesystem::path> folders) {
  Dealings dealings{changed, folders};
  return lower(read_model(std::move(text), file, extra_outputs, dealings));
}

}  // namespace saltus::modelica
