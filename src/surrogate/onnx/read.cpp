// Follows the one chain of operations from the input to the output. Whatever scales or shifts
// between two activations is folded into a layer.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/words.hpp"
#include "saltus/base/error.hpp"
#include "surrogate/onnx/fields.hpp"
#include "surrogate/onnx/parse.hpp"
#include "surrogate/store.hpp"

namespace saltus::surrogate {
namespace {

using onnx::Operation;
using onnx::Tensor;
using Numbers = std::vector<double>;

class Chain {
 public:
  explicit Chain(onnx::Model model) : model_(std::move(model)) {}

  std::vector<Layer> follow() {
    if (model_.inputs.size() != 1 || model_.outputs.size() != 1) {
      throw InputError(
          fmt::format("the network has {} inputs and {} outputs; export it with one array of each",
                      model_.inputs.size(), model_.outputs.size()));
    }
    current_ = model_.inputs[0];
    for (const Operation& operation : model_.operations) {
      operation_ = &operation;
      take(operation);
    }
    if (current_ != model_.outputs[0] || layers_.empty())
      throw InputError(
          "no chain of dense layers leads from the input to the output; export a plain dense "
          "network");
    if (has_scaling()) add_layer(identity(layers_.back().bias.size()));
    return std::move(layers_);
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format(
        "the operator {}{} {}; Saltus reads one chain of Gemm, MatMul, Tanh, Sigmoid, Relu, "
        "BatchNormalization, and arithmetic with constants",
        quote(operation_->type),
        operation_->name.empty() ? "" : " of the node " + quote(operation_->name), cause));
  }

  const Tensor& constant(std::size_t operand) const {
    const auto found = operand < operation_->inputs.size()
                           ? model_.constants.find(operation_->inputs[operand])
                           : model_.constants.end();
    if (found == model_.constants.end()) refuse("joins two branches");
    if (found->second.numbers.empty()) refuse("has weights that are not floats or doubles");
    return found->second;
  }

  // One for all columns, or one for each.
  double at(const Numbers& numbers, std::size_t i, std::size_t width) const {
    if (numbers.size() != 1 && numbers.size() != width) refuse("has a constant of the wrong size");
    return numbers[i % numbers.size()];
  }

  bool has_scaling() const { return factors_ != Numbers{1} || shifts_ != Numbers{0}; }
  bool is_open() const {
    return !layers_.empty() && layers_.back().activation == Activation::linear;
  }

  static Layer identity(std::size_t width) {
    Layer layer{Numbers(width * width), Numbers(width)};
    for (std::size_t i = 0; i < width; ++i) layer.weights[i * (width + 1)] = 1;
    return layer;
  }

  // x becomes factors * x + shifts.
  void scale(const Numbers& factors, const Numbers& shifts) {
    if (is_open()) {
      Layer& layer = layers_.back();
      const std::size_t width = layer.bias.size();
      for (std::size_t k = 0; k < layer.weights.size(); ++k)
        layer.weights[k] *= at(factors, k % width, width);
      for (std::size_t j = 0; j < width; ++j)
        layer.bias[j] = layer.bias[j] * at(factors, j, width) + at(shifts, j, width);
      return;
    }
    const std::size_t width = std::max({factors.size(), shifts.size(), factors_.size()});
    Numbers products(width), sums(width);
    for (std::size_t i = 0; i < width; ++i) {
      products[i] = at(factors_, i, width) * at(factors, i, width);
      sums[i] = at(shifts_, i, width) * at(factors, i, width) + at(shifts, i, width);
    }
    factors_ = products;
    shifts_ = sums;
  }

  void add_layer(Layer layer) {
    const std::size_t m = layer.bias.size(), n = layer.weights.size() / m;
    if (!layers_.empty() && layers_.back().bias.size() != n)
      refuse("has weights of the wrong size");
    for (std::size_t k = 0; k < n * m; ++k) {
      layer.bias[k % m] += at(shifts_, k / m, n) * layer.weights[k];
      layer.weights[k] *= at(factors_, k / m, n);
    }
    factors_ = {1};
    shifts_ = {0};
    layers_.push_back(std::move(layer));
  }

  void multiply(const Operation& operation) {
    const Tensor& matrix = constant(1);
    if (matrix.shape.size() != 2 || operation.attribute("transA", 0) != 0)
      refuse("does not multiply rows by a matrix");
    const bool is_turned = operation.attribute("transB", 0) != 0;
    const std::size_t n = matrix.shape[is_turned ? 1 : 0], m = matrix.shape[is_turned ? 0 : 1];
    Layer layer{Numbers(n * m), Numbers(m)};
    for (std::size_t k = 0; k < n * m; ++k)
      layer.weights[k] =
          operation.attribute("alpha", 1) * matrix.numbers[is_turned ? k % m * n + k / m : k];
    for (std::size_t j = 0; j < m && operation.inputs.size() > 2 && !operation.inputs[2].empty();
         ++j)
      layer.bias[j] = operation.attribute("beta", 1) * at(constant(2).numbers, j, m);
    add_layer(std::move(layer));
  }

  void calculate(const std::string& type, bool comes_first) {
    Numbers numbers = constant(comes_first ? 1 : 0).numbers;
    if (type == "Div" && !comes_first) refuse("divides by a value that changes");
    for (double& number : numbers)
      number = type == "Div" ? 1 / number : type == "Sub" && comes_first ? -number : number;
    if (type == "Mul" || type == "Div") return scale(numbers, {0});
    scale({type == "Sub" && !comes_first ? -1.0 : 1.0}, numbers);
  }

  void normalise_batch(const Operation& operation) {
    Numbers factors = constant(1).numbers, shifts(factors.size());
    for (std::size_t i = 0, width = factors.size(); i < width; ++i) {
      factors[i] /=
          std::sqrt(at(constant(4).numbers, i, width) + operation.attribute("epsilon", 1e-5));
      shifts[i] =
          at(constant(2).numbers, i, width) - factors[i] * at(constant(3).numbers, i, width);
    }
    scale(factors, shifts);
  }

  void activate(Activation activation) {
    if (layers_.empty()) refuse("comes before the first layer");
    if (!is_open()) add_layer(identity(layers_.back().bias.size()));
    layers_.back().activation = activation;
  }

  void take(const Operation& operation) {
    const std::string& type = operation.type;
    const auto is_one_of = [&](std::initializer_list<std::string_view> types) {
      return std::ranges::count(types, type) > 0;
    };
    const bool comes_first = !operation.inputs.empty() && operation.inputs[0] == current_;
    const bool is_arithmetic = is_one_of({"Add", "Sub", "Mul", "Div"});
    const double to = operation.attribute("to", onnx::double_type);
    const bool keeps =
        is_one_of({"Identity", "Flatten", "Reshape", "Squeeze", "Dropout", "Cast"}) &&
        (to == onnx::double_type || to == onnx::float_type);
    if (!is_arithmetic && !keeps &&
        !is_one_of({"Gemm", "MatMul", "Tanh", "Sigmoid", "Relu", "BatchNormalization"}))
      refuse("is not supported");
    if (type == "Identity" && !comes_first) {
      model_.constants[operation.outputs[0]] = constant(0);
      return;
    }
    if (!comes_first &&
        !(is_arithmetic && operation.inputs.size() == 2 && operation.inputs[1] == current_))
      refuse("is on a branch of its own");
    if (is_arithmetic) calculate(type, comes_first);
    if (type == "Gemm" || type == "MatMul") multiply(operation);
    if (type == "BatchNormalization") normalise_batch(operation);
    const auto activation = std::ranges::find(activation_names, fold(type));
    if (activation != activation_names.end())
      activate(static_cast<Activation>(activation - activation_names.begin()));
    current_ = operation.outputs[0];
  }

  onnx::Model model_;
  const Operation* operation_ = nullptr;
  std::string current_;
  std::vector<Layer> layers_;
  Numbers factors_{1}, shifts_{0};  // They wait for the next layer.
};

// The metadata may list them, a line each.
std::vector<std::string> names_of(const std::string& listed, char letter, std::size_t count) {
  std::vector<std::string> names;
  for (const auto line : listed | std::views::split('\n'))
    names.emplace_back(line.begin(), line.end());
  if (names.size() == count) return names;
  names.resize(count);
  for (std::size_t i = 0; i < count; ++i) names[i] = fmt::format("{}{}", letter, i + 1);
  return names;
}

}  // namespace

Surrogate from_onnx(std::string_view bytes, const std::filesystem::path& folder) {
  onnx::Model model = onnx::parse(bytes, folder);
  std::map<std::string, std::string> metadata = std::move(model.metadata);
  if (metadata[onnx::graph_key] == std::to_string(model.graph_checksum))
    return from_text(metadata[onnx::whole_key]);
  Surrogate surrogate{.origin = "an ONNX file", .members = {Chain(std::move(model)).follow()}};
  const Network network({surrogate.members[0]});
  for (const std::string& name : names_of(metadata["inputs"], 'x', network.inputs()))
    surrogate.inputs.push_back({name});
  for (const std::string& name : names_of(metadata["outputs"], 'y', network.outputs()))
    surrogate.outputs.push_back({name});
  return surrogate;
}

}  // namespace saltus::surrogate
