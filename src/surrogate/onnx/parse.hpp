// An ONNX file's graph, as far as a dense network needs it.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace saltus::surrogate::onnx {

struct Tensor {
  std::vector<std::size_t> shape;
  std::vector<double> numbers;  ///< Empty unless it is of floats or doubles.
};

struct Operation {
  std::string type, name;
  std::vector<std::string> inputs, outputs;
  std::map<std::string, double> attributes;

  double attribute(const std::string& key, double otherwise) const {
    return attributes.contains(key) ? attributes.at(key) : otherwise;
  }
};

struct Model {
  std::vector<Operation> operations;  ///< Without those of the type Constant.
  std::map<std::string, Tensor> constants;
  std::vector<std::string> inputs, outputs;
  std::map<std::string, std::string> metadata;
  std::uint32_t graph_checksum = 0;
};

/// Throws InputError.
Model parse(std::string_view bytes, const std::filesystem::path& folder);

}  // namespace saltus::surrogate::onnx
