#include "modelica/builtins.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

namespace saltus::modelica {
namespace {

using expr::Op;

constexpr auto builtins = std::to_array<BuiltinInfo>({
    {Builtin::sqrt, "sqrt", 1, Op::sqrt},
    {Builtin::exp, "exp", 1, Op::exp},
    {Builtin::log, "log", 1, Op::log},
    {Builtin::log10, "log10", 1, Op::log10},
    {Builtin::sin, "sin", 1, Op::sin},
    {Builtin::cos, "cos", 1, Op::cos},
    {Builtin::tan, "tan", 1, Op::tan},
    {Builtin::asin, "asin", 1, Op::asin},
    {Builtin::acos, "acos", 1, Op::acos},
    {Builtin::atan, "atan", 1, Op::atan},
    {Builtin::atan2, "atan2", 2, Op::atan2},
    {Builtin::sinh, "sinh", 1, Op::sinh},
    {Builtin::cosh, "cosh", 1, Op::cosh},
    {Builtin::tanh, "tanh", 1, Op::tanh},
    {Builtin::asinh, "Modelica.Math.asinh", 1},
    {Builtin::acosh, "Modelica.Math.acosh", 1},
    {Builtin::abs, "abs", 1, Op::abs},
    {Builtin::min, "min", 2, Op::min},
    {Builtin::max, "max", 2, Op::max},
    {Builtin::sign, "sign", 1},
    {Builtin::floor, "floor", 1},
    {Builtin::ceil, "ceil", 1},
    {Builtin::integer, "integer", 1},
    {Builtin::div, "div", 2},
    {Builtin::mod, "mod", 2},
    {Builtin::rem, "rem", 2},
    {Builtin::semi_linear, "semiLinear", 3},
    {Builtin::rank, "(rank)", 2},
    {Builtin::cell, "(cell)", 2},
    {Builtin::der, "der", 1},
    {Builtin::pre, "pre", 1},
    {Builtin::edge, "edge", 1},
    {Builtin::change, "change", 1},
    {Builtin::initial, "initial", 0},
    {Builtin::terminal, "terminal", 0},
    {Builtin::delay, "delay", 3, {}, {"expr", "delayTime", "delayMax"}, 1},
    {Builtin::sample, "sample", 2},
    {Builtin::no_event, "noEvent", 1},
    {Builtin::smooth, "smooth", 2},
    {Builtin::homotopy, "homotopy", 2, {}, {"actual", "simplified"}},
    {Builtin::string, "String", 1},
    {Builtin::reinit, "reinit", 2},
    {Builtin::assertion, "assert", 3, {}, {"condition", "message", "level"}, 1},
    {Builtin::terminate, "terminate", 1},
});

constexpr bool in_enum_order() {
  for (std::size_t i = 0; i < builtins.size(); ++i) {
    if (static_cast<std::size_t>(builtins[i].builtin) != i) return false;
  }
  return builtins.back().builtin == Builtin::terminate;
}
static_assert(in_enum_order());

struct NamedConstant {
  std::string_view name;
  Constant constant;
};

constexpr std::string_view constants_package = "Modelica.Constants.";
constexpr double pi = std::numbers::pi;
// These five are exact in the SI.
constexpr double light = 299792458;
constexpr double charge = 1.602176634e-19;
constexpr double planck = 6.62607015e-34;
constexpr double boltzmann = 1.380649e-23;
constexpr double avogadro = 6.02214076e23;
constexpr double permeability = 1.25663706212e-6;  // CODATA 2018, as is G.
constexpr double stefan = 2 * pi * pi * pi * pi * pi * boltzmann * boltzmann * boltzmann *
                          boltzmann / (15 * planck * planck * planck * light * light);

constexpr auto constants = std::to_array<NamedConstant>({
    {"e", {std::numbers::e}},
    {"pi", {pi}},
    {"D2R", {pi / 180}},
    {"R2D", {180 / pi}},
    {"gamma", {std::numbers::egamma}},
    {"eps", {std::numeric_limits<double>::epsilon()}},
    {"small", {std::numeric_limits<double>::min()}},
    {"inf", {std::numeric_limits<double>::max()}},
    {"Integer_inf", {2147483647, true}},
    {"c", {light}},
    {"g_n", {9.80665}},
    {"G", {6.67430e-11}},
    {"q", {charge}},
    {"F", {charge * avogadro}},
    {"h", {planck}},
    {"k", {boltzmann}},
    {"R", {boltzmann * avogadro}},
    {"sigma", {stefan}},
    {"N_A", {avogadro}},
    {"mu_0", {permeability}},
    {"epsilon_0", {1 / (permeability * light * light)}},
    {"T_zero", {-273.15}},
});

}  // namespace

const BuiltinInfo& info(Builtin builtin) { return builtins[static_cast<std::size_t>(builtin)]; }

std::optional<Builtin> find_builtin(std::string_view name) {
  constexpr std::string_view math = "Modelica.Math.";
  const std::string_view alias = name.starts_with(math) ? name.substr(math.size()) : "";
  for (const BuiltinInfo& entry : builtins) {
    const bool in_math = entry.builtin >= Builtin::exp && entry.builtin <= Builtin::tanh;
    if (entry.name == name || (in_math && entry.name == alias)) return entry.builtin;
  }
  return std::nullopt;
}

std::vector<std::string> builtin_names() {
  std::vector<std::string> names;
  names.reserve(builtins.size());
  for (const BuiltinInfo& entry : builtins) names.emplace_back(entry.name);
  return names;
}

std::string_view remedy_for_unsupported(std::string_view name) {
  const auto among = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  if (name == "spatialDistribution") return "use delay() with the time in transit";
  if (name == "pow") return "write a^b";
  if (name == "ln") return "write log(x)";
  if (name == "asinh") return "write Modelica.Math.asinh(x)";
  if (name == "acosh") return "write Modelica.Math.acosh(x)";
  if (name == "Integer") return "write integer(x)";
  if (among({"Clock", "previous", "hold", "subSample", "superSample", "interval"})) {
    return "use 'when sample(start, interval)' and pre()";
  }
  if (name == "isRoot") return "flatten the model with --evaluateStructuralParameters=all";
  if (among({"inStream", "actualStream", "cardinality"})) return "write the equations out";
  return {};
}

bool is_quantity(std::string_view type) {
  for (const std::string_view package :
       {"Modelica.Units.SI.", "Modelica.Units.NonSI.", "Modelica.SIunits."}) {
    if (type.starts_with(package)) return !type.substr(package.size()).starts_with("Complex");
  }
  return false;
}

std::optional<Constant> find_constant(std::string_view name) {
  if (!name.starts_with(constants_package)) return std::nullopt;
  name.remove_prefix(constants_package.size());
  for (const NamedConstant& entry : constants) {
    if (entry.name == name) return entry.constant;
  }
  return std::nullopt;
}

std::vector<std::string> constant_names() {
  std::vector<std::string> names;
  names.reserve(constants.size());
  for (const NamedConstant& entry : constants) {
    names.push_back(std::string(constants_package).append(entry.name));
  }
  return names;
}

}  // namespace saltus::modelica
