// What modelDescription.xml says, in the same form for FMI 2 and 3.
#pragma once

#include <cmath>
#include <cstdint>

#include "fmi/xml.hpp"

namespace saltus::fmi {

/// Named as in FMI 3. FMI 2 has float64, int32, boolean and string.
// clang-format off
enum class Type {
  float64, float32, int8, uint8, int16, uint16, int32, uint32, int64, uint64, boolean, string, other
};
// clang-format on

enum class Causality { parameter, input, output, local, other };

struct Variable {
  std::string name, description, unit;
  std::uint32_t reference = 0;
  Type type = Type::other;
  Causality causality = Causality::other;
  bool is_continuous = false;
  bool is_fixed = false;     ///< It does not change after the start.
  bool takes_start = false;  ///< It may be set before the start.
  std::vector<std::size_t> shape;
  std::size_t size = 1;
  std::vector<double> start;  ///< One per element, or none.
  double min = -HUGE_VAL, max = HUGE_VAL;
  /// Of an output: the variables that it follows at once. Absent if that may be any.
  std::optional<std::vector<std::size_t>> dependencies;

  bool is_real() const { return type <= Type::float32; }
  bool is_number() const { return type <= Type::boolean; }
  /// Such as "x[2,1]", with the last index running fastest.
  std::string element_name(std::size_t k) const;
  /// The same as a parameter of the model.
  std::string parameter_name(std::size_t k) const {
    return element_name(k) + (causality > Causality::input ? ".start" : "");
  }
};

struct Capabilities {
  std::string identifier;
  bool once_per_process = false;
  bool saves_state = false;
  bool directional = false, adjoint = false;
  bool variable_step = true;
  bool takes_slopes = false;
};

struct Description {
  int version = 0;
  std::string name, description, token;
  std::optional<Capabilities> co_simulation, model_exchange;
  std::vector<Variable> variables;
  std::vector<std::size_t> states, rates;  ///< Variables, in the order of the state vector.
  std::size_t state_count = 0, indicator_count = 0;
  std::optional<double> start, stop, step, tolerance;
  Units units;
};

/// Throws InputError.
Description read_description(const std::filesystem::path& file, const std::string& label);

}  // namespace saltus::fmi
