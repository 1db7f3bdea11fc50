// Transport and source modules that Python writes down on fields.
#include <map>

#include "binding.hpp"

namespace saltus::python {
namespace {

using field::Field;
using Fields = std::vector<Field>;
using Unary = Field (*)(const Field&);
using Binary = Field (*)(const Field&, const Field&);

// By NumPy's names.
const std::map<std::string, Unary> unaries{
    {"negative", field::operator- }, {"absolute", field::abs}, {"sqrt", field::sqrt},
     {"exp", field::exp}, {"log", field::log}, {"log10", field::log10}, {"tanh", field::tanh},
     {"arctan", field::atan},
     {"logical_not", field::operator!},
      {"sum", field::sum},
      {"max", field::largest},
      {"min", field::smallest},
      {"cumsum", field::running_sum}};
const std::map<std::string, Binary> binaries{
    {"add", field::operator+ },
     {"subtract", field::operator- },
      {"multiply", field::operator* },
       {"divide", field::operator/ }, {"power", field::pow}, {"minimum", field::min},
        {"maximum", field::max},
        {"less", field::operator<},
         {"less_equal", field::operator<= }, {"equal", field::equal},
          {"logical_and", field::operator&& }, {"logical_or", field::operator|| } };

std::optional<Field> apply_operation(const std::string& name, const Fields& operands) {
  if (const auto found = unaries.find(name); found != unaries.end())
    return found->second(operands.at(0));
  if (const auto found = binaries.find(name); found != binaries.end())
    return found->second(operands.at(0), operands.at(1));
  if (name == "where") return field::select(operands.at(0), operands.at(1), operands.at(2));
  if (name == "concatenate") return field::join(operands);
  return std::nullopt;
}

// The plasma's fields by dotted name.
class Listing {
 public:
  explicit Listing(const plasma::Plasma& p) {
    add("", "time", p.time, "T_i", p.T_i, "T_e", p.T_e, "n_e", p.n_e, "psi", p.psi, "q", p.q,
        "shear", p.shear, "Ip", p.Ip);
    add("grid.", "rho", p.grid.rho, "width", p.grid.width);
    const plasma::Ions& i = p.ions;
    add("ions.", "n_i", i.n_i, "n_impurity", i.n_impurity, "Z_i", i.Z_i, "Z_impurity", i.Z_impurity,
        "Z_eff", i.Z_eff, "A_i", i.A_i, "A_impurity", i.A_impurity);
    const plasma::Geometry& g = p.geometry;
    add("geometry.", "major_radius", g.major_radius, "minor_radius", g.minor_radius, "vacuum_field",
        g.vacuum_field, "boundary_flux", g.boundary_flux, "boundary_flux_rate",
        g.boundary_flux_rate, "volume", g.volume, "area", g.area, "volume_slope", g.volume_slope,
        "area_slope", g.area_slope, "inner_radius", g.inner_radius, "outer_radius", g.outer_radius,
        "elongation", g.elongation, "triangularity", g.triangularity, "field_function",
        g.field_function, "g0", g.g0, "g1", g.g1, "g2", g.g2, "g3", g.g3, "g2g3_over_rho",
        g.g2g3_over_rho, "field_squared", g.field_squared, "inverse_field_squared",
        g.inverse_field_squared);
  }

  std::vector<std::pair<std::string, Field>> fields;

 private:
  template <class Part, class... Rest>
  void add(const std::string& prefix, const char* name, const Part& part, const Rest&... rest) {
    put(prefix + name, part);
    if constexpr (sizeof...(rest) > 0) add(prefix, rest...);
  }
  void put(const std::string& name, const Field& part) { fields.emplace_back(name, part); }
  void put(const std::string& name, const plasma::Radial& part) {
    add(name + ".", "cell", part.cell, "face", part.face);
  }
  void put(const std::string& name, const plasma::Profile& part) {
    add(name + ".", "cell", part.cell, "face", part.face, "slope", part.slope);
  }
};

// The function gives the members of Output, in order.
Fields call_module(const Shared& function, const plasma::Plasma& now,
                   const plasma::Parameters& parameters) {
  return call_python([&] {
    const std::vector<std::pair<std::string, Field>> own(parameters.begin(), parameters.end());
    return nb::cast<Fields>((*function)(Listing(now).fields, own));
  });
}

void supply_transport(study::Supplied& supplied, nb::object function) {
  supplied.plasma.modules.transport = [kept = share(std::move(function))](const auto& now,
                                                                          const auto& parameters) {
    const Fields f = call_module(kept, now, parameters);
    return plasma::Transport{f[0], f[1], f[2], f[3], f[4], f[5]};
  };
}

void supply_source(study::Supplied& supplied, const std::string& name, nb::object function) {
  supplied.plasma.modules.sources[name] = [kept = share(std::move(function))](
                                              const auto& now, const auto& parameters) {
    const Fields f = call_module(kept, now, parameters);
    return plasma::Source{f[0], f[1], f[2], f[3], f[4]};
  };
}

}  // namespace

void bind_plasma_modules(nb::module_& module) {
  nb::class_<Field>(module, "Field").def("size", &Field::size).def("slice", field::slice);
  module.def("constant_field", [](const Given<double>& numbers) {
    return numbers.size() == 1 ? Field(*numbers.data()) : Field(span_of(numbers));
  });
  module.def("apply_to_fields", apply_operation);
  module.def("supply_transport", supply_transport);
  module.def("supply_source", supply_source);
  module.def("supply_parameter",
             [](study::Supplied& supplied, const std::string& name, double value) {
               supplied.plasma.parameters.push_back({name, value});
             });
}

}  // namespace saltus::python
