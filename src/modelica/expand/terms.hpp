// The scalars and arrays that the expansion computes with. A term is a scalar expression over the
// model's variables. Terms never change and may be shared, and operations on literals fold.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "modelica/builtins.hpp"
#include "modelica/syntax.hpp"

namespace saltus::modelica::expansion {

/// The most elements of one array, and the most scalar variables of a model.
constexpr std::size_t element_limit = 2'000'000;
constexpr std::size_t rank_limit = 32;
/// The most terms, copied elements and turns of loops, all counted together.
constexpr std::size_t work_limit = 30'000'000;

using TermId = std::uint32_t;
constexpr TermId no_term = no_node;

enum class Base : std::uint8_t { real, integer, boolean, string, enumeration, record };

struct Sort {
  Base base = Base::real;
  const Class* definition = nullptr;  ///< Of an enumeration or a record.

  bool operator==(const Sort&) const = default;
  bool is_number() const { return base == Base::real || base == Base::integer; }
  /// Real takes Integer, and a record any other with the same fields.
  bool accepts(const Sort& given) const;
  std::string name() const;
};

struct Term {
  enum class Form : std::uint8_t {
    literal,
    text,  ///< A string, number `index` among the texts.
    time,
    variable,  ///< Number `index` among the scalars.
    operation,
    call,     ///< Of the Builtin `index`.
    record,   ///< Number `index` among the records.
    unset,    ///< A function's variable before its first assignment.
    partial,  ///< The second operand if the first is true, else unset.
  };

  Form form = Form::literal;
  Kind operation = Kind::real;
  Variability variability = Variability::constant;  ///< All that changes counts as continuous.
  bool quiet : 1 = false;
  bool declared : 1 = false;  ///< Stands for a declaration, not for one use of it.
  NodeId origin = no_node;
  std::uint32_t index = 0;
  std::array<TermId, 3> operands = {no_term, no_term, no_term};
  Sort sort;
  double number = 0;

  bool is_literal() const { return form == Form::literal; }
  bool is_fixed() const { return variability <= Variability::parameter; }
};

using Shape = std::vector<std::size_t>;

/// A scalar or an array, whose last index runs fastest.
struct Value {
  Shape shape;
  std::vector<TermId> terms;
  /// Of a function's input only: the caller's array, which holds the terms instead.
  const Value* lender = nullptr;

  static Value of(TermId term) { return {{}, {term}}; }
  std::size_t rank() const { return shape.size(); }
};

/// "a scalar" or "an array of size [2, 3]".
std::string describe(const Shape& shape);

/// Makes terms. Every method throws InputError at `origin` for operands of the wrong type.
class Terms {
 public:
  static constexpr TermId no = 0;
  static constexpr TermId yes = 1;

  explicit Terms(const Tree& tree);

  /// A copy, since making a term may move the others.
  Term operator[](TermId id) const { return terms_[id]; }
  std::size_t size() const { return terms_.size(); }

  /// New terms come from this node, and errors are blamed on it.
  NodeId origin = no_node;
  Place place = {0, 1};  ///< Stands in where there is no origin.
  Place here() const { return origin == no_node ? place : tree_[origin].place; }
  /// New terms make no events.
  bool quiet = false;
  /// While it is on, equal terms are one term, and keep their first origin.
  void share(bool on);

  TermId add(Term term);
  TermId literal(double number, Sort sort = {});
  TermId integer(double number) { return literal(number, {Base::integer}); }
  TermId text(std::string content);
  TermId record(const Class& definition, std::vector<Value> fields, bool declared = false);
  TermId apply(Kind operation, TermId a, TermId b = no_term);
  /// Also joins records, field by field, and variables that only one side has set.
  TermId choose(TermId condition, TermId then, TermId otherwise);
  TermId call(Builtin builtin, std::span<const TermId> arguments);
  TermId call(Builtin builtin, TermId argument) { return call(builtin, {&argument, 1}); }

  TermId invert(TermId a) { return apply(Kind::logical_not, a); }
  TermId both(TermId a, TermId b) { return apply(Kind::logical_and, a, b); }
  TermId either(TermId a, TermId b) { return apply(Kind::logical_or, a, b); }

  const std::string& text_of(TermId id) const { return texts_[terms_[id].index]; }
  const std::vector<Value>& fields(TermId id) const { return records_[terms_[id].index]; }
  void require(TermId id, Sort sort) const;
  /// As the value of a variable of this type.
  TermId convert(TermId id, Sort sort);

  /// The number of elements, which must be within the limit.
  std::size_t count(const Shape& shape) const;
  void spend(std::size_t work);
  [[noreturn]] void fail(const std::string& message) const;
  /// The origin's text in quotes.
  std::string quoted() const;

 private:
  struct Hash {
    std::size_t operator()(const Term& term) const;
  };
  struct Same {
    bool operator()(const Term& a, const Term& b) const;
  };

  TermId make(Term term, std::span<const TermId> operands);
  TermId arithmetic(Kind operation, TermId a, TermId b);
  TermId compare(Kind operation, TermId a, TermId b);
  TermId logic(Kind operation, TermId a, TermId b);
  TermId choose_records(TermId condition, TermId then, TermId otherwise);
  TermId choose_unset(TermId condition, TermId then, TermId otherwise);
  Sort common(TermId a, TermId b) const;

  const Tree& tree_;
  std::vector<Term> terms_;
  std::deque<std::string> texts_;
  std::deque<std::vector<Value>> records_;
  std::unordered_map<Term, TermId, Hash, Same> shared_;
  bool sharing_ = false;
  std::size_t work_ = 0;
};

}  // namespace saltus::modelica::expansion
