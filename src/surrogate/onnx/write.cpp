#include <fmt/format.h>
#include <fmt/ranges.h>
#include <protozero/pbf_writer.hpp>

#include <algorithm>

#include "saltus/base/error.hpp"
#include "surrogate/onnx/fields.hpp"
#include "surrogate/store.hpp"

namespace saltus::surrogate {
namespace {

using namespace onnx;
using protozero::pbf_writer;
using Numbers = std::vector<double>;

// The members side by side. They share the inputs, and the last layer takes their mean.
std::vector<Layer> merged(const std::vector<std::vector<Layer>>& members) {
  if (members.size() == 1) return members[0];
  const auto is_alike = [&](const std::vector<Layer>& layers) {
    return layers.back().activation == Activation::linear &&
           std::ranges::equal(layers, members[0], [](const Layer& a, const Layer& b) {
             return a.activation == b.activation && a.bias.size() == b.bias.size();
           });
  };
  if (!std::ranges::all_of(members, is_alike))
    throw InputError("the members differ in shape; train them together");
  const std::size_t count = members.size(), depth = members[0].size();
  std::vector<Layer> layers;
  for (std::size_t l = 0; l < depth; ++l) {
    const std::size_t m = members[0][l].bias.size(), n = members[0][l].weights.size() / m;
    const bool is_last = l + 1 == depth;
    const std::size_t rows = l == 0 ? n : count * n, columns = is_last ? m : count * m;
    const double share = is_last ? 1 / static_cast<double>(count) : 1;
    Layer& layer =
        layers.emplace_back(Numbers(rows * columns), Numbers(columns), members[0][l].activation);
    for (std::size_t k = 0; k < count; ++k) {
      for (std::size_t j = 0; j < m; ++j) {
        const std::size_t column = (k * m + j) % columns;
        layer.bias[column] += share * members[k][l].bias[j];
        for (std::size_t i = 0; i < n; ++i)
          layer.weights[(k * n + i) % rows * columns + column] +=
              share * members[k][l].weights[i * m + j];
      }
    }
  }
  return layers;
}

class GraphWriter {
 public:
  std::string constant(const Numbers& numbers, std::size_t rows = 0) {
    pbf_writer item(writer_, graph::initializer);
    if (rows > 0) item.add_uint64(tensor::dims, rows);
    item.add_uint64(tensor::dims, numbers.size() / std::max<std::size_t>(rows, 1));
    item.add_int32(tensor::type, double_type);
    item.add_string(tensor::name, fmt::format("c{}", ++count_));
    item.add_bytes(tensor::raw, reinterpret_cast<const char*>(numbers.data()),
                   numbers.size() * sizeof(double));
    return fmt::format("c{}", count_);
  }

  std::string apply(const char* operation, const std::vector<std::string>& operands,
                    std::string result = {}) {
    if (result.empty()) result = fmt::format("v{}", ++count_);
    pbf_writer item(writer_, graph::node);
    for (const std::string& operand : operands) item.add_string(node::input, operand);
    item.add_string(node::output, result);
    item.add_string(node::op_type, operation);
    return result;
  }

  void declare(std::uint32_t role, const char* name, std::size_t width) {
    pbf_writer item(writer_, role);
    item.add_string(value::name, name);
    pbf_writer kind(item, value::type), array(kind, type::tensor);
    array.add_int32(type::element, double_type);
    pbf_writer shape(array, type::shape);
    pbf_writer(shape, type::dim).add_string(type::symbol, "points");
    pbf_writer(shape, type::dim).add_uint64(type::size, width);
  }

  std::string finish() {
    writer_.add_string(graph::name, "surrogate");
    return bytes_;
  }

 private:
  std::string bytes_;
  pbf_writer writer_{bytes_};
  std::size_t count_ = 0;
};

template <class Item, class Get>
auto each_of(const std::vector<Item>& items, const Get& get) {
  std::vector<decltype(get(items[0]))> found(items.size());
  std::ranges::transform(items, found.begin(), get);
  return found;
}

std::string graph_of(const Surrogate& surrogate) {
  GraphWriter graph;
  const auto means = [](const auto& item) { return item.scale.mean; };
  const auto deviations = [](const auto& item) { return item.scale.deviation; };
  std::string v = graph.apply("Sub", {"inputs", graph.constant(each_of(surrogate.inputs, means))});
  v = graph.apply("Div", {v, graph.constant(each_of(surrogate.inputs, deviations))});
  for (const Layer& layer : merged(surrogate.members)) {
    constexpr std::array operations{"", "Relu", "Sigmoid", "Tanh"};
    v = graph.apply("Gemm",
                    {v, graph.constant(layer.weights, layer.weights.size() / layer.bias.size()),
                     graph.constant(layer.bias)});
    if (layer.activation != Activation::linear)
      v = graph.apply(operations[static_cast<std::size_t>(layer.activation)], {v});
  }
  const std::vector<Output>& outputs = surrogate.outputs;
  const bool has_knees =
      std::ranges::any_of(outputs, [](const Output& output) { return output.knee > 0; });
  v = graph.apply("Mul", {v, graph.constant(each_of(outputs, deviations))});
  v = graph.apply("Add", {v, graph.constant(each_of(outputs, means))}, has_knees ? "" : "outputs");
  if (has_knees) {
    // Runtimes lack Sinh in double precision.
    const auto times = [&](const std::string& x, const auto& factor) {
      return graph.apply("Mul", {x, graph.constant(each_of(outputs, factor))});
    };
    const std::string bent =
        times(v, [](const Output& output) { return output.knee > 0 ? 1.0 : 0.0; });
    const std::string gap = graph.apply(
        "Sub", {graph.apply("Exp", {bent}), graph.apply("Exp", {graph.apply("Neg", {bent})})});
    graph.apply("Add",
                {times(gap, [](const Output& output) { return output.knee / 2; }),
                 graph.apply("Sub", {v, bent})},
                "outputs");
  }
  graph.declare(graph::input, "inputs", surrogate.inputs.size());
  graph.declare(graph::output, "outputs", outputs.size());
  return graph.finish();
}

}  // namespace

std::string to_onnx(const Surrogate& surrogate) {
  const std::string graph = graph_of(surrogate);
  std::string bytes;
  pbf_writer writer(bytes);
  writer.add_int64(model::ir_version, 8);
  writer.add_string(model::producer, "Saltus");
  writer.add_message(model::graph, graph);
  pbf_writer(writer, model::opset).add_int64(opset::version, 14);
  const auto note = [&](const char* key, const std::string& text) {
    pbf_writer item(writer, model::metadata);
    item.add_string(entry::key, key);
    item.add_string(entry::value, text);
  };
  note("inputs", fmt::format("{}", fmt::join(each_of(surrogate.inputs,
                                                     [](const Input& input) { return input.name; }),
                                             "\n")));
  note("outputs",
       fmt::format("{}", fmt::join(each_of(surrogate.outputs,
                                           [](const Output& output) { return output.label(); }),
                                   "\n")));
  note(whole_key, to_text(surrogate));
  note(graph_key, std::to_string(checksum(graph)));
  return bytes;
}

}  // namespace saltus::surrogate
