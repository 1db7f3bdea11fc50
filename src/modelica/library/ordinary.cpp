// That form is nearly Modelica. It declares scalars by names such as a[1].b, spells out each
// enumeration in place, and shows records and external objects only by their constructors.
#include "modelica/library/ordinary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "base/words.hpp"
#include "modelica/library/finals.hpp"
#include "modelica/token_stream.hpp"

namespace saltus::modelica {
namespace {

using Tokens = std::span<const Token>;
using Literals = std::vector<std::string_view>;

bool is_name(const Token& token) { return token.type == Token::Type::identifier; }

std::string as_name(std::string_view name) {
  std::string result = "'";
  for (const char c : name) (c == '\'' ? result += '\\' : result) += c;
  return result + "'";
}

class Converter {
 public:
  explicit Converter(std::string ordinary) {
    Lexer lexer(tree_, tree_.add_file(std::move(ordinary), "OpenModelica's flat form"));
    for (Token token = lexer.next(); token.type != Token::Type::end; token = lexer.next()) {
      if (lines_.empty() || lines_.back()[0].place.line != token.place.line) lines_.emplace_back();
      lines_.back().push_back(token);
    }
  }

  std::string run(std::string_view annotation) {
    split();
    survey();
    std::string text;
    for (const Definition& each : definitions_) {
      if (each.is_model || twins_.contains(each.name)) continue;
      const std::size_t dot = std::min(each.name.rfind('.'), each.name.size());
      const std::string owner = as_name(each.name.substr(0, dot)), role = each.name.substr(dot);
      if (role == ".constructor") {
        text += fmt::format("  class {0}\n  extends ExternalObject;\n{1}  end {0};\n", owner,
                            write(each, "function", "constructor"));
      } else if (role != ".destructor") {
        text += write(each, each.is_record ? "record" : "function", as_name(each.name));
      }
    }
    const std::string& whole = definitions_.back().name;
    const std::string name = as_name(whole.substr(whole.rfind('.') + 1));
    text += write(definitions_.back(), "model", name, annotation);
    std::string types;
    for (const Literals& literals : enumerations_) {
      if (is_built_in(literals)) continue;
      types += fmt::format("  type {} = enumeration({});\n", type_of(literals),
                           fmt::join(literals, ", "));
    }
    return fmt::format("//! base 0.1.0\npackage {0}\n{1}{2}end {0};\n", name, types, text);
  }

 private:
  struct Definition {
    std::string name;
    Tokens description;
    std::vector<Tokens> body;
    bool is_model = false, is_record = false;
  };

  // Takes a dotted name. In the model, subscripts that are numbers belong to it.
  static std::string take_name(Tokens& rest, bool in_model) {
    std::size_t end = 1;
    while (end + 1 < rest.size()) {
      if (rest[end].is(".") && is_name(rest[end + 1])) {
        end += 2;
        continue;
      }
      std::size_t close = end;
      while (in_model && close + 2 < rest.size() && rest[close].is(close == end ? "[" : ",") &&
             rest[close + 1].type == Token::Type::integer) {
        close += 2;
      }
      if (close == end || !rest[close].is("]")) break;
      end = close + 1;
    }
    std::string name;
    for (const Token& token : rest.first(end)) name += token.text;
    rest = rest.subspan(end);
    return name;
  }

  static Literals take_enumeration(Tokens& rest) {
    Literals literals;
    for (; !rest.empty() && !rest[0].is(")"); rest = rest.subspan(1)) {
      if (is_name(rest[0])) literals.push_back(rest[0].text);
    }
    rest = rest.subspan(std::min<std::size_t>(1, rest.size()));
    return literals;
  }

  void split() {
    bool is_open = false;
    for (Tokens line : lines_) {
      if (is_open && line.size() > 2 && line[0].is("end") && is_name(line[1])) {
        is_open = false;
      } else if (is_open) {
        definitions_.back().body.push_back(line);
      } else if (const auto name = std::ranges::find_if(line, is_name); name != line.end()) {
        Definition& opened = definitions_.emplace_back(Definition{.is_model = line[0].is("class")});
        opened.description = {name, line.end()};
        opened.name = take_name(opened.description, false);
        opened.is_record = !opened.description.empty() && opened.description[0].text.starts_with(
                                                              "\"Automatically generated record");
        is_open = true;
      }
    }
    if (definitions_.empty() || !definitions_.back().is_model) {
      throw InputError("OpenModelica's flat form holds no model; check that omc is 1.26 or later");
    }
  }

  void survey() {
    for (const Definition& each : definitions_) {
      const auto is_output = [](Tokens line) { return line[0].is("output"); };
      if (std::ranges::count_if(each.body, is_output) > 1) has_several_results_.insert(each.name);
      if (each.is_record) survey_record(each);
      bool declares = each.is_model;
      for (const Tokens line : each.body) {
        declares = declares && !line.back().is("equation") && !line.back().is("algorithm");
        survey_line(line, each.is_model, declares);
      }
    }
  }

  // A record variable shows only its fields, so records with the same fields become one type.
  void survey_record(const Definition& record) {
    std::vector<std::string> fields;
    for (Tokens line : record.body) {
      if (line[0].is("output")) continue;
      const auto ends_type = [](const Token& a, const Token& b) {
        return is_name(b) && (is_name(a) || a.is("]") || a.is(")"));
      };
      const auto last = std::ranges::adjacent_find(line, ends_type);
      if (last != line.end()) fields.emplace_back(last[1].text);
    }
    const auto [first, is_new] = records_.try_emplace(fields, record.name);
    if (!is_new) twins_.emplace(record.name, first->second);
  }

  void add_variable(const std::string& name) {
    variables_.insert(name);
    if (name.ends_with(']')) variables_.insert(name.substr(0, name.rfind('[')));
    for (std::size_t dot = 0; (dot = name.find('.', dot + 1)) != std::string::npos;) {
      const std::string field = name.substr(dot + 1, name.find_first_of(".[", dot + 1) - dot - 1);
      std::vector<std::string>& fields = fields_[name.substr(0, dot)];
      if (fields.empty() || fields.back() != field) fields.push_back(field);
    }
  }

  void survey_line(Tokens rest, bool in_model, bool declares) {
    Literals literals;
    std::vector<std::string> names;
    while (!rest.empty()) {
      if (rest[0].is("enumeration")) {
        literals = take_enumeration(rest);
        if (std::ranges::count(enumerations_, literals) == 0) enumerations_.push_back(literals);
        names.emplace_back();
      } else if (is_name(rest[0])) {
        names.push_back(take_name(rest, in_model));
      } else {
        rest = rest.subspan(1);
      }
    }
    if (declares && names.size() > 1) add_variable(names[1]);
    // A binding tells which type's name goes with which literals.
    for (std::size_t k = 2; k < names.size(); ++k) {
      const std::size_t dot = names[k].rfind('.');
      if (dot == std::string::npos || std::ranges::count(literals, names[k].substr(dot + 1)) == 0)
        continue;
      named_.emplace(names[k].substr(0, dot), literals);
    }
  }

  static bool is_built_in(const Literals& literals) {
    return literals == Literals{"never", "avoid", "default", "prefer", "always"};
  }

  std::string type_of(const Literals& literals) const {
    if (is_built_in(literals)) return "StateSelect";
    return fmt::format("'enumeration {}'",
                       std::ranges::find(enumerations_, literals) - enumerations_.begin() + 1);
  }

  // A literal whose type stays in doubt is left as a name, which the reader then refuses.
  std::string spell(const std::string& name, bool in_model) const {
    const std::size_t dot = name.rfind('.');
    if (variables_.contains(name) && in_model) return as_name(name);
    if (const auto twin = twins_.find(name); twin != twins_.end()) return as_name(twin->second);
    if (const auto whole = fields_.find(name); in_model && whole != fields_.end()) {
      if (const auto type = records_.find(whole->second); type != records_.end()) {
        std::vector<std::string> parts;
        for (const std::string& field : whole->second)
          parts.push_back(spell(fmt::format("{}.{}", name, field), true));
        return fmt::format("{}({})", as_name(type->second), fmt::join(parts, ", "));
      }
    }
    if (dot == std::string::npos) return name;
    const std::string owner = name.substr(0, dot), last = name.substr(dot + 1);
    if (last == "constructor") return as_name(owner);
    if (owner == "StateSelect" || owner == "AssertionLevel") return name;
    const auto has_it = [&](const Literals& each) { return std::ranges::count(each, last) > 0; };
    if (const auto found = named_.find(owner); found != named_.end() && has_it(found->second)) {
      return type_of(found->second) + "." + last;
    }
    if (in_model && std::ranges::count_if(enumerations_, has_it) == 1) {
      return type_of(*std::ranges::find_if(enumerations_, has_it)) + "." + last;
    }
    return as_name(name);
  }

  std::string write_line(Tokens rest, const Definition& in) const {
    struct Call {
      std::size_t begin = 0;
      std::string name;
    };
    std::string text;
    std::vector<Call> calls;
    Call last;
    if (rest[0].is("protected") || (in.is_record && rest[0].is("input"))) rest = rest.subspan(1);
    while (!rest.empty()) {
      const Token& token = rest[0];
      if (!text.empty() && token.text.data()[-1] == ' ') text += ' ';
      if (token.is("enumeration")) {
        text += type_of(take_enumeration(rest));
        continue;
      }
      if (is_name(token)) {
        last = {text.size(), take_name(rest, in.is_model)};
        text += spell(last.name, in.is_model);
        continue;
      }
      text += token.text;
      rest = rest.subspan(1);
      if (token.is("(")) calls.push_back(last.name.empty() ? Call{text.size() - 1} : last);
      last = {};
      if (!token.is(")") || calls.empty()) continue;
      const Call call = calls.back();
      calls.pop_back();
      if (rest.size() < 3 || !rest[0].is("[") || call.name.empty()) continue;
      if (has_several_results_.contains(call.name) && rest[1].text == "1") {
        rest = rest.subspan(3);
      } else {
        text = fmt::format("{}({})", text.substr(0, call.begin), text.substr(call.begin));
      }
    }
    return text;
  }

  std::string write(const Definition& each, std::string_view kind, std::string_view name,
                    std::string_view annotation = {}) const {
    std::string text = fmt::format("  {} {} {}\n", kind, name,
                                   each.description.empty() ? "" : each.description[0].text);
    for (const Tokens line : each.body) {
      if (!each.is_record || !line[0].is("output")) text += "    " + write_line(line, each) + "\n";
    }
    // The modifiers of a result are left out, and Complex's constructor consists of those.
    if (each.name.ends_with("'constructor'.fromReal")) {
      text += "    algorithm result.re := re; result.im := im;\n";
    }
    if (!annotation.empty()) text += fmt::format("    {}\n", annotation);
    return text + fmt::format("  end {};\n", name);
  }

  Tree tree_;
  std::vector<std::vector<Token>> lines_;
  std::vector<Definition> definitions_;  // The model is the last.
  std::vector<Literals> enumerations_;
  std::map<std::string, Literals> named_;
  std::map<std::vector<std::string>, std::string> records_;  // By their fields.
  std::map<std::string, std::string> twins_;
  std::map<std::string, std::vector<std::string>> fields_;  // Of each part of a variable's name.
  std::set<std::string> variables_, has_several_results_;
};

}  // namespace

bool is_garbled(std::string_view base) {
  if (!is_base_modelica(base) || base.find("[:].") != base.npos) return true;
  std::set<std::string_view> records;
  for (base.remove_prefix(std::min(base.rfind("\n  model "), base.size())); !base.empty();) {
    const std::string_view line = take_line(base);
    const std::string_view head = trim(line.substr(0, line.find_first_of("(=\";")));
    if (!line.starts_with("    parameter '")) continue;
    if (head.find("'.'") != head.npos || !records.insert(head).second) return true;
  }
  return false;
}

std::string to_base_modelica(std::string ordinary, std::string_view annotation) {
  return Converter(std::move(ordinary)).run(annotation);
}

}  // namespace saltus::modelica
