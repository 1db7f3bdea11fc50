// The one file here that knows the JSON library.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <unordered_set>

#include "base/text_file.hpp"
#include "base/words.hpp"
#include "plasma/config/read.hpp"

namespace saltus::plasma {
namespace {

using Kind = Node::Kind;

// The parser tells no positions, so its input keeps count of the lines.
struct LineCounter {
  // NOLINTBEGIN(readability-identifier-naming)
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;
  // NOLINTEND(readability-identifier-naming)

  const char* at = nullptr;
  int* line = nullptr;  ///< Of the last character that was read and is no white space.
  int current = 1;

  const char& operator*() const { return *at; }
  LineCounter& operator++() {
    if (*at == '\n') ++current;
    if (*at != '\n' && *at != ' ' && *at != '\t') *line = current;
    ++at;
    return *this;
  }
  bool operator==(const LineCounter& other) const { return at == other.at; }
};

std::string explain(std::string_view text, std::size_t position, std::string_view what) {
  constexpr std::size_t reach = 2;
  const std::string_view near =
      text.substr(std::min(text.size(), position - std::min(position, reach)));
  for (const std::string_view word : {"NaN", "nan", "Inf", "inf"}) {
    if (near.substr(0, reach + 2).find(word) != std::string_view::npos) {
      return "NaN and Infinity cannot be used; write a finite number, or null for the default";
    }
  }
  if (what.find("overflow") != std::string_view::npos) {
    return "a number is too large; write one below 1e308";
  }
  if (position > text.size()) return "the JSON ends too early; is the file cut short?";
  if (const auto cause = what.find(" - "); cause != std::string_view::npos) {
    what.remove_prefix(cause + 3);
  }
  return fmt::format(
      "{}; in JSON, keys and text stand in double quotes, commas stand only between items, and "
      "there are no comments",
      what.substr(0, what.find(';')));
}

class TreeBuilder {
 public:
  TreeBuilder(const std::string& text, const std::string& file) : text_(text), where_{file, 1} {}

  Node build() {
    nlohmann::json::sax_parse(LineCounter{text_.data(), &where_.line},
                              LineCounter{text_.data() + text_.size()}, this);
    return std::move(root_);
  }

  bool null() { return add(Kind::null, 0); }
  bool boolean(bool value) { return add(Kind::boolean, value ? 1 : 0); }
  bool number_float(double value, const std::string& /*text*/) { return add(Kind::real, value); }
  bool number_integer(std::int64_t value) {
    Node& node = next(Kind::integer);
    node.integer = value;
    node.number = static_cast<double>(value);
    return true;
  }
  bool number_unsigned(std::uint64_t value) {
    if (value > std::numeric_limits<std::int64_t>::max()) {
      return add(Kind::real, static_cast<double>(value));
    }
    return number_integer(static_cast<std::int64_t>(value));
  }
  bool string(const std::string& value) {
    next(Kind::text).text = value;
    return true;
  }
  static bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Kind::table); }
  bool start_array(std::size_t /*size*/) { return open(Kind::list); }
  bool end_object() { return end_array(); }
  bool end_array() {
    open_.pop_back();
    return true;
  }
  bool key(const std::string& name) {
    Node& table = *open_.back().node;
    Node& entry = table.children.emplace_back();
    entry.key = name;
    entry.path = table.path.empty() ? name : table.path + "." + name;
    entry.where = where_;
    if (!open_.back().keys.insert(name).second) {
      entry.fail(fmt::format("{} is given twice, first on line {}; remove one", quote(entry.path),
                             table.find(name)->where.line));
    }
    return true;
  }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const std::exception& error) const {
    throw InputError(where_, explain(text_, position, error.what()));
  }

 private:
  struct Open {
    Node* node = nullptr;
    std::unordered_set<std::string> keys;
  };

  Node& next(Kind kind) {
    Node* node = &root_;
    if (open_.empty()) {
      root_.where = {where_.file};
    } else if (Node& parent = *open_.back().node; parent.is_table()) {
      node = &parent.children.back();
    } else {
      node = &parent.children.emplace_back();
      node->path = fmt::format("{}[{}]", parent.path, parent.children.size() - 1);
      node->where = where_;
    }
    node->kind = kind;
    return *node;
  }

  bool add(Kind kind, double number) {
    next(kind).number = number;
    return true;
  }

  bool open(Kind kind) {
    constexpr std::size_t deepest = 40;
    if (open_.size() > deepest)
      throw InputError(where_,
                       "tables and lists are nested too deeply, over 40 levels; flatten them");
    open_.push_back({&next(kind)});
    return true;
  }

  const std::string& text_;
  Location where_;
  Node root_;
  std::vector<Open> open_;
};

void write_text(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    if (static_cast<unsigned char>(c) < ' ') {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  out += '"';
}

void write(const Node& node, std::string& out) {
  if (node.is_table() || node.kind == Kind::list) {
    out += node.is_table() ? '{' : '[';
    for (const Node& child : node.children) {
      if (&child != node.children.data()) out += ',';
      if (node.is_table()) {
        write_text(child.key, out);
        out += ':';
      }
      write(child, out);
    }
    out += node.is_table() ? '}' : ']';
  } else if (node.kind == Kind::text) {
    write_text(node.text, out);
  } else if (node.kind == Kind::integer) {
    out += std::to_string(node.integer);
  } else if (node.kind == Kind::real && std::isfinite(node.number)) {
    // The point stays, since it decides whether a profile's keys are radii.
    const std::string digits = fmt::format("{}", node.number);
    out += digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
  } else if (node.kind == Kind::boolean) {
    out += node.number != 0 ? "true" : "false";
  } else {
    out += "null";
  }
}

}  // namespace

Node parse_json(std::string_view text, const std::string& file) {
  const std::string decoded = decode_text(text, file);
  if (trim(decoded).empty())
    throw InputError({file}, "the file is empty; the least it holds is {}");
  return TreeBuilder(decoded, file).build();
}

std::string to_json(const Node& root) {
  std::string out;
  write(root, out);
  return out;
}

}  // namespace saltus::plasma
