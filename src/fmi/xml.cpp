#include "fmi/xml.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text_file.hpp"
#include "base/words.hpp"

namespace saltus::fmi {

std::string_view name_of(pugi::xml_node node) {
  const std::string_view name = node.name();
  return name.substr(name.find(':') + 1);
}

pugi::xml_node child(pugi::xml_node node, std::string_view name) {
  return node.find_child([&](pugi::xml_node each) { return name_of(each) == name; });
}

std::vector<pugi::xml_node> children(pugi::xml_node node, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node each : node.children()) {
    if (each.type() == pugi::node_element && (name.empty() || name_of(each) == name))
      found.push_back(each);
  }
  return found;
}

bool flag(pugi::xml_node node, const char* attribute) {
  return node.attribute(attribute).as_bool();
}

Xml::Xml(const std::filesystem::path& file, std::string label, std::string_view root_name)
    : label_(std::move(label)) {
  std::string text;
  try {
    text = read_text_file(file);
  } catch (const InputError& error) {
    throw InputError({label_}, error.message());
  }
  for (std::ptrdiff_t i = 0; i < std::ssize(text); ++i) {
    if (text[i] == '\n') line_ends_.push_back(i);
  }
  const pugi::xml_parse_result parsed =
      document_.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    throw InputError(
        at(parsed.offset),
        fmt::format("this is not well-formed XML ({}); export it again", parsed.description()));
  }
  if (name_of(root()) != root_name) {
    fail(root(), fmt::format("the file holds {}, not '{}'", quote(root().name()), root_name));
  }
}

Location Xml::at(std::ptrdiff_t offset) const {
  return {label_,
          1 + static_cast<int>(std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin())};
}

void Xml::fail(pugi::xml_node node, const std::string& message) const {
  const bool has_remedy = message.find(';') != std::string::npos;
  throw InputError(where(node), message + (has_remedy ? "" : "; correct it, or export it again"));
}

std::string Xml::text(pugi::xml_node node, const char* attribute) const {
  if (!node.attribute(attribute))
    fail(node, fmt::format("{} lacks '{}'", quote(node.name()), attribute));
  return node.attribute(attribute).value();
}

std::vector<double> Xml::numbers(pugi::xml_node node, const char* attribute) const {
  std::vector<double> found;
  for (std::string_view rest = trim(node.attribute(attribute).value()); !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest = trim(rest.substr(word.size()));
    double& value = found.emplace_back(word == "true" ? 1 : 0);
    if (word == "true" || word == "false") continue;
    const char* const end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data() + (word[0] == '+' ? 1 : 0), end, value);
    // Tools write the largest number rounded up, and the least rounded down.
    if (error == std::errc::result_out_of_range)
      value = std::strtod(std::string(word).c_str(), nullptr);
    if (stop != end)
      fail(node, fmt::format("'{}' is {}, which is no number", attribute, quote(word)));
  }
  return found;
}

std::optional<double> Xml::number(pugi::xml_node node, const char* attribute) const {
  const std::vector<double> found = numbers(node, attribute);
  if (found.size() > 1)
    fail(node, fmt::format("'{}' holds several numbers in place of one", attribute));
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::uint32_t Xml::count(pugi::xml_node node, const char* attribute) const {
  const double value = number(node, attribute).value_or(-1);
  if (!(value >= 0 && value <= std::numeric_limits<std::uint32_t>::max()) ||
      value != std::floor(value)) {
    fail(node, fmt::format("{} needs a whole number as '{}'", quote(node.name()), attribute));
  }
  return static_cast<std::uint32_t>(value);
}

Units Xml::units(pugi::xml_node list) const {
  constexpr std::array bases{"kg", "m", "s", "A", "K", "mol", "cd"};
  Units units;
  for (const pugi::xml_node node : children(list, "Unit")) {
    const pugi::xml_node base = child(node, "BaseUnit");
    if (!base) continue;
    Unit& unit = units[text(node, "name")];
    for (std::size_t k = 0; k < bases.size(); ++k)
      unit.exponents[k] = number(base, bases[k]).value_or(0);
    unit.factor = number(base, "factor").value_or(1);
    unit.offset = number(base, "offset").value_or(0);
  }
  return units;
}

}  // namespace saltus::fmi
