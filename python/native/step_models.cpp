// A model step that Python has written down as a graph, and that runs as machine code.
#include <algorithm>
#include <map>

#include "base/vector.hpp"
#include "binding.hpp"
#include "expr/derivatives.hpp"
#include "expr/kernel.hpp"
#include "expr/subgraph.hpp"

namespace saltus::python {
namespace {

using expr::Expr;
using expr::Graph;
using expr::Op;
using march::StepMap;
using Ids = Given<std::uint32_t>;
using Row = std::vector<Expr>;
using Use = expr::Buffer::Use;

// By NumPy's names.
const std::map<std::string, Op> operations{{"negative", Op::neg},
                                           {"absolute", Op::abs},
                                           {"sign", Op::sign},
                                           {"floor", Op::floor},
                                           {"ceil", Op::ceil},
                                           {"sqrt", Op::sqrt},
                                           {"exp", Op::exp},
                                           {"log", Op::log},
                                           {"log10", Op::log10},
                                           {"sin", Op::sin},
                                           {"cos", Op::cos},
                                           {"tan", Op::tan},
                                           {"arcsin", Op::asin},
                                           {"arccos", Op::acos},
                                           {"arctan", Op::atan},
                                           {"sinh", Op::sinh},
                                           {"cosh", Op::cosh},
                                           {"tanh", Op::tanh},
                                           {"logical_not", Op::logical_not},
                                           {"add", Op::add},
                                           {"subtract", Op::sub},
                                           {"multiply", Op::mul},
                                           {"divide", Op::div},
                                           {"power", Op::pow},
                                           {"arctan2", Op::atan2},
                                           {"hypot", Op::hypot},
                                           {"minimum", Op::min},
                                           {"maximum", Op::max},
                                           {"less", Op::less},
                                           {"less_equal", Op::less_equal},
                                           {"equal", Op::equal},
                                           {"logical_and", Op::logical_and},
                                           {"logical_or", Op::logical_or},
                                           {"where", Op::select}};

template <class Make>
Made<std::uint32_t> nodes(std::size_t count, const Make& make) {
  std::vector<std::uint32_t> ids(count);
  for (std::size_t i = 0; i < count; ++i) ids[i] = make(i).id;
  return to_array(std::move(ids));
}

std::optional<Made<std::uint32_t>> apply_operation(Graph& graph, const std::string& name,
                                                   const std::vector<Ids>& operands) {
  const auto found = operations.find(name);
  if (found == operations.end()) return std::nullopt;
  return nodes(operands.at(0).size(), [&](std::size_t i) {
    const auto at = [&](std::size_t k) {
      return k < operands.size() ? Expr{operands[k].data()[i]} : Expr{};
    };
    return graph.apply(found->second, at(0), at(1), at(2));
  });
}

struct Written {
  Graph graph;
  Row point;
  std::array<Row, 3> results;  // By StepMap.
  std::size_t parameters = 0;

  /// Of an entry of Setup::free.
  Expr symbol_of(std::size_t place) const {
    if (place >= parameters) return point[2 + (place - parameters) / 2];
    return point[point.size() - results[0].size() - parameters + place];
  }

  bool feeds_through(std::span<const std::size_t> ports,
                     std::span<const std::size_t> outputs) const {
    Row roots, symbols;
    for (const std::size_t i : outputs) roots.push_back(results[2][i]);
    for (const std::size_t port : ports) symbols.push_back(symbol_of(port));
    return expr::uses_any(graph, roots, symbols);
  }
};

class KernelMaps final : public march::Maps {
 public:
  KernelMaps(Written written, const march::Setup& setup) : written_(std::move(written)) {
    const auto state = written_.point.end() - std::ssize(written_.results[0]);
    for (const std::size_t i : setup.free) {
      const bool is_slope = i >= written_.parameters && (i - written_.parameters) % 2 == 1;
      moving_.push_back(is_slope ? written_.graph.symbol() : written_.symbol_of(i));
    }
    moving_.insert(moving_.end(), state, written_.point.end());
  }

  void value(StepMap map, In point, Out result) override {
    call(Kind::value, map, point.data(), nullptr, result.data());
  }
  void tangent(StepMap map, In point, In changes, Out result) override {
    const std::size_t rows = changes.size() / moving_.size();
    for (std::size_t j = 0; j < rows; ++j) {
      call(Kind::tangent, map, point.data(), changes.data() + j * moving_.size(),
           result.data() + j * (result.size() / rows));
    }
  }
  void adjoint(StepMap map, In point, In weights, Out result) override {
    call(Kind::adjoint, map, point.data(), weights.data(), result.data());
  }

 private:
  enum class Kind { value, tangent, adjoint };

  expr::Kernel compile(Kind kind, const Row& roots) {
    Graph& graph = written_.graph;
    Row seeds(kind == Kind::value ? 0 : kind == Kind::tangent ? moving_.size() : roots.size());
    for (Expr& seed : seeds) seed = graph.symbol();
    const Row results = kind == Kind::value     ? roots
                        : kind == Kind::tangent ? expr::tangents(graph, roots, moving_, seeds)
                                                : expr::adjoints(graph, roots, seeds, moving_);
    const std::vector<expr::Buffer> buffers{
        {Use::read, written_.point}, {Use::read, seeds}, {Use::write, results}};
    // A comparison must come out the same in all three.
    return {graph, buffers, 1, expr::Backend::best, expr::Rounding::separate};
  }

  void call(Kind kind, StepMap map, const double* point, const double* seeds,
            const double* result) {
    const auto index = static_cast<std::size_t>(map);
    std::optional<expr::Kernel>& kernel = kernels_[static_cast<std::size_t>(kind)][index];
    if (!kernel) {
      kernel = compile(kind, written_.results[index]);
      scratch_.resize(std::max(scratch_.size(), kernel->scratch_size()));
    }
    const std::array buffers{point, seeds, result};
    (*kernel)(buffers.data(), scratch_.data());
  }

  Written written_;
  Row moving_;
  std::array<std::array<std::optional<expr::Kernel>, 3>, 3> kernels_;
  Array scratch_;
};

Row row_of(nb::handle array) {
  const auto ids = nb::cast<Ids>(array);
  Row row(ids.size());
  std::ranges::transform(span_of(ids), row.begin(), [](std::uint32_t id) { return Expr{id}; });
  return row;
}

// `model` is a saltus._models.Traced. Without a `part`, it is the whole.
void supply_step_model(study::Supplied& supplied, nb::handle model, const std::string& part) {
  using Names = std::vector<std::string>;
  march::Signature signature{.name = nb::cast<std::string>(model.attr("name"))};
  for (const auto& [name, value] :
       nb::cast<std::vector<std::pair<std::string, double>>>(model.attr("parameters"))) {
    signature.parameters.push_back({name, value});
  }
  for (const std::string& name : nb::cast<Names>(model.attr("input_names")))
    signature.inputs.push_back({name});
  for (const std::string& name : nb::cast<Names>(model.attr("output_names")))
    signature.outputs.push_back({name});
  const auto written = std::make_shared<const Written>(Written{
      nb::cast<const Graph&>(model.attr("graph")),
      row_of(model.attr("point")),
      {row_of(model.attr("start")), row_of(model.attr("step")), row_of(model.attr("outputs"))},
      signature.parameters.size()});
  const march::MappedOptions options{
      .steps = {.states = written->results[0].size(),
                .step = nb::cast<double>(model.attr("step_size")),
                .whole_steps = nb::cast<bool>(model.attr("whole_steps")),
                .state_names = nb::cast<Names>(model.attr("state_names"))},
      .feeds_through = [written](auto ports,
                                 auto outputs) { return written->feeds_through(ports, outputs); },
      .method = "own step",
      .maps =
          [written](const march::Setup& setup) {
            return std::make_unique<KernelMaps>(*written, setup);
          }};
  (part.empty() ? supplied.own : supplied.parts[part]) = [signature, options](const Node& root) {
    root.find("model")->allow({"smoothing"});
    return study::load_mapped(root, signature, options, study::read_objective(root));
  };
}

}  // namespace

void bind_step_models(nb::module_& module) {
  nb::class_<Graph>(module, "Graph")
      .def(nb::init<>())
      .def("symbols",
           [](Graph& graph, std::size_t count) {
             return nodes(count, [&](std::size_t /*i*/) { return graph.symbol(); });
           })
      .def("constants",
           [](Graph& graph, const Given<double>& numbers) {
             return nodes(numbers.size(),
                          [&](std::size_t i) { return graph.constant(numbers.data()[i]); });
           })
      .def("apply", apply_operation);
  module.def("supply_step_model", supply_step_model);
}

}  // namespace saltus::python
