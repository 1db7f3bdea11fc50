// A file is MessagePack as Flax writes it. An array is an extension value that holds MessagePack
// again: its shape, the name of its type, and its bytes.
#include "plasma/transport/qlknn_file.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <span>
#include <system_error>

#include "saltus/base/error.hpp"

namespace saltus::plasma {
namespace {

using Json = nlohmann::json;
using Bytes = std::vector<std::uint8_t>;

Bytes read_bytes(const std::filesystem::path& path) {
  constexpr std::uintmax_t largest = 1U << 30U;
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw InputError("it cannot be read: " + error.message());
  if (size > largest) throw InputError("it is larger than 1 GiB");
  Bytes bytes(size);
  std::ifstream stream(path, std::ios::binary);
  if (!stream.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(size))) {
    throw InputError("it cannot be read");
  }
  return bytes;
}

// The library's reader recurses without a limit of its own.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): it calls them as a template
struct DepthCheck : nlohmann::detail::json_sax_acceptor<Json> {
  int depth = 0;
  bool start_array(std::size_t /*size*/) {
    if (++depth > 40) throw InputError("it is nested too deeply");
    return true;
  }
  bool end_array() { return depth-- > 0; }
  bool start_object(std::size_t size) { return start_array(size); }
  bool end_object() { return end_array(); }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

Json unpack(const Bytes& bytes) {
  DepthCheck check;
  Json::sax_parse(bytes, &check, Json::input_format_t::msgpack);
  return Json::from_msgpack(bytes);
}

std::size_t count_of(const Json& value) {
  if (!value.is_number_unsigned()) throw InputError("a size is no whole number");
  return value;
}

template <class Number>
std::vector<double> widen(const Bytes& bytes) {
  std::vector<double> numbers(bytes.size() / sizeof(Number));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    Number number;
    std::memcpy(&number, bytes.data() + i * sizeof number, sizeof number);
    numbers[i] = number;
  }
  return numbers;
}

std::vector<double> numbers_of(const Json& value) {
  const Json array = unpack(value.get_binary());
  const auto type = array.at(1).get<std::string>();
  if (type != "float32" && type != "float64") {
    throw InputError(fmt::format("it has numbers of type '{}', not float32 or float64", type));
  }
  const Bytes& bytes = array.at(2).get_binary();
  std::vector<double> numbers = type == "float32" ? widen<float>(bytes) : widen<double>(bytes);
  double count = 1;
  for (const Json& extent : array.at(0)) count *= extent.get<double>();
  if (count != static_cast<double>(numbers.size())) {
    throw InputError("an array does not have the size that it declares");
  }
  return numbers;
}

/// Training leaves one copy of the parameters per device, along a first axis.
surrogate::Layer read_layer(const Json& dense, std::size_t inputs, std::size_t outputs,
                            surrogate::Activation activation) {
  surrogate::Layer layer{numbers_of(dense.at("kernel")), numbers_of(dense.at("bias")), activation};
  if (outputs == 0 || layer.bias.empty() || layer.bias.size() % outputs != 0 ||
      layer.weights.size() != inputs * layer.bias.size()) {
    throw InputError(
        fmt::format("a layer does not have {} inputs and {} outputs", inputs, outputs));
  }
  layer.weights.resize(inputs * outputs);
  layer.bias.resize(outputs);
  return layer;
}

std::vector<surrogate::Layer> read_layers(const Json& config, const Json& parameters) {
  using surrogate::Activation;
  const auto type = config.at("network_type").get<std::string>();
  if (type != "mlp") {
    throw InputError(fmt::format("its network_type is '{}', and Saltus has only 'mlp'", type));
  }
  const Json& shape = config.at("network_config");
  const std::map<std::string, Activation> activations = {
      {"relu", Activation::relu}, {"sigmoid", Activation::sigmoid}, {"tanh", Activation::tanh}};
  const auto name = shape.at("activation").get<std::string>();
  if (!activations.contains(name)) {
    throw InputError(fmt::format("its activation is '{}', not relu, sigmoid or tanh", name));
  }
  const std::size_t hidden = count_of(shape.at("num_hiddens"));
  if (hidden + 1 != parameters.size()) throw InputError("it lacks layers, or has too many");
  std::vector<surrogate::Layer> layers;
  for (std::size_t k = 0; k <= hidden; ++k) {
    const bool last = k == hidden;
    layers.push_back(
        read_layer(parameters.at(fmt::format("Dense_{}", k)),
                   k == 0 ? config.at("input_names").size() : layers.back().bias.size(),
                   last ? config.at("target_names").size() : count_of(shape.at("hidden_size")),
                   last ? Activation::linear : activations.at(name)));
  }
  return layers;
}

template <class Pair>
std::vector<Pair> read_pairs(const Json& statistics, const char* first, const char* second) {
  const std::vector<double> a = numbers_of(statistics.at(first));
  const std::vector<double> b = numbers_of(statistics.at(second));
  if (a.empty() || a.size() != b.size()) {
    throw InputError(fmt::format("{} and {} are empty or differ in size", first, second));
  }
  std::vector<Pair> pairs(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) pairs[i] = {a[i], b[i]};
  return pairs;
}

std::vector<surrogate::Scale> read_scales(const Json& statistics, const char* mean,
                                          const char* deviation) {
  auto scales = read_pairs<surrogate::Scale>(statistics, mean, deviation);
  for (surrogate::Scale& scale : scales) {
    if (scale.deviation == 0) scale.deviation = 1;  // It was constant in training.
  }
  return scales;
}

std::map<std::string, ModeFlux> read_fluxes(const Json& config) {
  const auto targets = config.at("target_names").get<std::vector<std::string>>();
  const auto index_of = [&](const Json& value) -> std::size_t {
    const auto name = value.get<std::string>();
    const auto found = std::ranges::find(targets, name);
    if (found == targets.end()) throw InputError(fmt::format("it lacks the target '{}'", name));
    return found - targets.begin();
  };
  std::map<std::string, ModeFlux> fluxes;
  for (const auto& [name, flux] : config.at("flux_map").items()) {
    const std::size_t target = index_of(flux.at("target"));
    const Json& denominator = flux.at("denominator");
    fluxes[name] =
        denominator.is_null() ? ModeFlux{target} : ModeFlux{index_of(denominator), target};
  }
  return fluxes;
}

QlknnFile parse(const Bytes& bytes) {
  const Json root = unpack(bytes);
  const Json config = unpack(root.at("config").get_binary());
  surrogate::Definition definition{read_layers(config, root.at("params").at("params"))};
  if (const Json& statistics = config.at("stats_data"); !statistics.is_null()) {
    if (config.at("normalize_inputs").get<bool>()) {
      definition.input_scales = read_scales(statistics, "input_mean", "input_stddev");
    }
    if (config.at("normalize_targets").get<bool>()) {
      definition.output_scales = read_scales(statistics, "target_mean", "target_stddev");
    }
    definition.ranges = read_pairs<surrogate::Interval>(statistics, "input_min", "input_max");
  }
  return {surrogate::Network(definition), config.at("input_names").get<std::vector<std::string>>(),
          read_fluxes(config)};
}

}  // namespace

QlknnFile read_qlknn_file(const std::filesystem::path& path) {
  std::string cause;
  try {
    return parse(read_bytes(path));
  } catch (const InputError& error) {
    cause = error.message();
  } catch (const Json::parse_error& error) {
    cause = fmt::format("it is cut short, damaged or of another format, at byte {}", error.byte);
  } catch (const Json::exception& error) {
    const std::string text = error.what();
    cause = "it is damaged or of another format: " + text.substr(text.find("] ") + 2);
  }
  throw InputError({path.string()},
                   "this is not a usable QLKNN model, as " + cause +
                       "; the fusion-surrogates package has one: pip install --no-deps "
                       "--force-reinstall fusion-surrogates");
}

}  // namespace saltus::plasma
