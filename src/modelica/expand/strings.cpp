// The library's external functions on strings. They run now, so their arguments are structural.
#include <algorithm>
#include <cctype>

#include "modelica/expand/tables.hpp"

namespace saltus::modelica::expansion {

std::optional<Value> call_on_strings(const TableHost& host, const Class& function, Sort result,
                                     std::span<const Value> inputs) {
  Terms& terms = host.terms;
  const auto is = [&](std::string_view name, std::size_t arguments) {
    return function.external == name && inputs.size() == arguments;
  };
  const auto text = [&](std::size_t i) {
    const TermId id = host.settle(inputs[i]);
    terms.require(id, {Base::string});
    return terms.text_of(id);
  };
  const auto count = [&](std::size_t i) {
    const double given = terms[host.settle(inputs[i])].number;
    return given > 0 ? static_cast<std::size_t>(std::min(given, 1e9)) : 0;
  };
  const auto offset = [&](std::size_t i) { return std::max<std::size_t>(count(i), 1) - 1; };
  const auto number = [&](std::size_t n) {
    return Value::of(terms.literal(static_cast<double>(n), result));
  };
  if (is("ModelicaInternal_fullPathName", 1)) return inputs[0];  // The table looks for its file.
  if (is("ModelicaStrings_length", 1)) return number(text(0).size());
  if (is("ModelicaStrings_skipWhiteSpace", 2)) {
    const std::string whole = text(0);
    return number(std::min(whole.find_first_not_of(" \t\n\v\f\r", offset(1)), whole.size()) + 1);
  }
  if (is("ModelicaStrings_substring", 3)) {
    const std::string head = text(0).substr(0, count(2));
    return Value::of(terms.text(head.substr(std::min(offset(1), head.size()))));
  }
  if (is("ModelicaStrings_compare", 3)) {
    std::array both = {text(0), text(1)};
    for (std::size_t i = 0; i < 2 && count(2) == 0; ++i) {
      for (char& c : both[i]) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    }
    return number(both[0] < both[1] ? 1 : both[0] == both[1] ? 2 : 3);
  }
  return std::nullopt;
}

}  // namespace saltus::modelica::expansion
