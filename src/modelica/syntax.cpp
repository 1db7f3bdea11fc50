#include "modelica/syntax.hpp"

#include <utility>

namespace saltus::modelica {

std::uint32_t Tree::add_file(std::string text, const std::string& file) {
  sources_.push_back({std::move(text), {file, 0}, false});
  return static_cast<std::uint32_t>(sources_.size() - 1);
}

std::uint32_t Tree::add_snippet(std::string text, Location where) {
  sources_.push_back({std::move(text), std::move(where), true});
  return static_cast<std::uint32_t>(sources_.size() - 1);
}

NodeId Tree::add(Node node, std::span<const NodeId> operands) {
  node.first_operand = static_cast<std::uint32_t>(operands_.size());
  node.operand_count = static_cast<std::uint32_t>(operands.size());
  operands_.insert(operands_.end(), operands.begin(), operands.end());
  nodes_.push_back(node);
  return size() - 1;
}

std::uint32_t Tree::add_word(std::string word) {
  words_.push_back(std::move(word));
  return static_cast<std::uint32_t>(words_.size() - 1);
}

std::string Tree::excerpt(NodeId id) const { return shorten(nodes_[id].text); }

Location Tree::locate(Place place) const {
  const Source& source = sources_[place.source];
  return source.snippet ? source.where : Location{source.where.file, place.line};
}

void Tree::fail(Place place, const std::string& message) const {
  const Source& source = sources_[place.source];
  throw InputError(locate(place),
                   source.snippet ? "in \"" + shorten(source.text) + "\": " + message : message);
}

std::string shorten(std::string_view text) {
  constexpr std::size_t longest = 100;
  std::string line;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool continues_character = (byte & 0xC0) == 0x80;
    if (line.size() >= longest && !continues_character) return line + "...";
    if (byte > ' ') {
      line += c;
    } else if (!line.empty() && line.back() != ' ') {
      line += ' ';
    }
  }
  return line;
}

}  // namespace saltus::modelica
