// The syntax tree. Expressions live in one array, operands before their users, so that every later
// stage is a loop and no length of sum or chain can overflow the stack.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <initializer_list>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "saltus/base/error.hpp"

namespace saltus::modelica {

using NodeId = std::uint32_t;
constexpr NodeId no_node = std::numeric_limits<NodeId>::max();

// clang-format off
enum class Kind : std::uint8_t {
  real, integer, boolean,  // The value is `number`.
  string, name, call,      // The text or name is word `index`.
  named,                   // An argument "name = operand".
  list,                    // {operands}
  negate, add, subtract, multiply, divide, power,
  less, less_equal, greater, greater_equal, equal, not_equal,
  logical_not, logical_and, logical_or,
  choose,                  // if, then, else

  // The expansion removes these. It reads an `index` of 1 on arithmetic as the dot of ".*".
  range,          // first, last; or first, step, last
  subscript,      // The first operand, subscripted by the others.
  member,         // The field `index`, a word, of the operand.
  colon, last,    // ":" and "end" in a subscript
  matrix, row,    // [row; row]
  comprehension,  // The first operand over the others, `named` ranges; `index` is 1 in braces.
  tuple,          // (a, , b), with a colon for each gap

  // The analysis replaces names and calls by these.
  time,
  enumeration,                       // Its name is word `index`.
  variable, der, pre, edge, change,  // Of variable `index`; no operands.
  builtin,                           // `index` is a Builtin.
  demand,                            // Its operand, which must meet FlatModel::demands[index].
  fires,                             // One of the operands has just become true.
};
// clang-format on

/// A line of one of the tree's sources.
struct Place {
  std::uint32_t source = 0;
  int line = 0;
};

struct Node {
  Kind kind = Kind::real;
  Place place;
  std::uint32_t index = 0;
  double number = 0;
  std::string_view text;  ///< As written.
  std::uint32_t first_operand = 0;
  std::uint32_t operand_count : 31 = 0;
  bool quiet : 1 = false;  ///< Makes no events wherever it stands, but its operands may.
};

class Column;

/// Expressions, and the texts that they came from.
class Tree {
 public:
  Tree() = default;
  // Nodes point into the sources, so a copy would point into the original.
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  Tree(Tree&&) noexcept = default;
  Tree& operator=(Tree&&) noexcept = default;
  ~Tree() = default;

  std::uint32_t add_file(std::string text, const std::string& file);
  /// A text that stands at `where` in a file of another kind.
  std::uint32_t add_snippet(std::string text, Location where);
  std::string_view source(std::uint32_t index) const { return sources_[index].text; }

  /// Takes over the texts of a tree whose nodes were copied into this one.
  void take_sources(Tree& other) { sources_.swap(other.sources_); }

  NodeId add(Node node, std::span<const NodeId> operands);
  NodeId add(const Node& node, std::initializer_list<NodeId> operands = {}) {
    return add(node, std::span(operands.begin(), operands.size()));
  }
  Node& operator[](NodeId id) { return nodes_[id]; }
  const Node& operator[](NodeId id) const { return nodes_[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }

  /// The view lasts until the next `add`.
  std::span<NodeId> operands(NodeId id) {
    return std::span(operands_).subspan(nodes_[id].first_operand, nodes_[id].operand_count);
  }
  std::span<const NodeId> operands(NodeId id) const {
    return std::span(operands_).subspan(nodes_[id].first_operand, nodes_[id].operand_count);
  }

  std::uint32_t add_word(std::string word);
  const std::string& word(NodeId id) const { return words_[nodes_[id].index]; }

  /// A node's text on one line, cut short if it is long.
  std::string excerpt(NodeId id) const;
  Location locate(Place place) const;
  /// Throws InputError.
  [[noreturn]] void fail(Place place, const std::string& message) const;
  [[noreturn]] void fail(NodeId id, const std::string& message) const {
    fail(nodes_[id].place, message);
  }

  /// The first operand of Builtin::rank and Builtin::cell is the number of one of these.
  std::vector<std::shared_ptr<const Column>> columns;

 private:
  struct Source {
    std::string text;
    Location where;
    bool snippet = false;
  };

  std::deque<Source> sources_;
  std::vector<Node> nodes_;
  std::vector<NodeId> operands_;
  std::vector<std::string> words_;
};

/// Text on one line, cut short if it is long.
std::string shorten(std::string_view text);

/// In rising order of freedom.
enum class Variability : std::uint8_t { constant, parameter, discrete, continuous };

struct Modifier {
  std::string name;
  NodeId value = no_node;
  bool each = false;
  bool final = false;
  std::vector<Modifier> modifiers;  ///< Of a record's field.
};

struct Declaration {
  std::string name;
  Place place;
  std::string type;
  Variability variability = Variability::continuous;
  bool input = false;
  bool final = false;
  std::vector<Modifier> modifiers;
  NodeId binding = no_node;
  std::string description;
  bool output = false;
  std::vector<NodeId> dimensions;
};

/// An equation, or a statement of an algorithm, where an equality assigns to its left side.
struct Equation {
  // clang-format off
  enum class Form {
    equality, call, if_equation, when_equation,
    // The expansion removes these. A loop has one branch, and 'for' a `named` range as condition.
    for_loop, while_loop, break_loop, return_now,
  };
  // clang-format on
  struct Branch {
    NodeId condition = no_node;  ///< None for `else`.
    Place place;
    std::vector<Equation> body;
  };

  Form form = Form::equality;
  Place place;
  NodeId left = no_node;  ///< Or the call.
  NodeId right = no_node;
  std::vector<Branch> branches;
};

struct Import {
  std::string alias;
  std::string name;
};

struct Class {
  enum class Form { model, package, function, record, alias, enumeration, external_object };

  std::string name;
  std::string description;
  std::vector<Import> imports;
  std::vector<Declaration> declarations;
  std::vector<Equation> equations;
  std::vector<Equation> initial_equations;
  NodeId start_time = no_node;
  NodeId stop_time = no_node;

  // The expansion removes the rest.
  Form form = Form::model;
  Place place;
  std::vector<Class> classes;
  std::vector<std::vector<Equation>> algorithms;
  std::vector<std::vector<Equation>> initial_algorithms;
  Declaration alias;                  ///< What a short type definition stands for.
  std::vector<std::string> literals;  ///< Of an enumeration.
  std::string external;               ///< The foreign function that computes this one.
  bool generates_events = false;
};

}  // namespace saltus::modelica
