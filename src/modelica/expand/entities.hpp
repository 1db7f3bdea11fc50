// What the expansion knows about classes, variables and running code.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "modelica/expand/terms.hpp"
#include "saltus/modelica/load.hpp"

namespace saltus::modelica::expansion {

/// Gives a variable another value for as long as it lives.
template <class T>
class Override {
 public:
  Override(T& target, std::type_identity_t<T> value)
      : target_(target), old_(std::exchange(target, std::move(value))) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { target_ = std::move(old_); }

 private:
  T& target_;
  T old_;
};

struct Component;

/// A class, or one instance of a record.
struct Scope {
  const Class* syntax = nullptr;
  Scope* parent = nullptr;
  const Component* owner = nullptr;  ///< Of an instance.
  std::unordered_map<std::string_view, Scope*> classes;
  std::unordered_map<std::string_view, Component*> members;
};

/// An expression, or the part of its value that belongs to one field of a record.
struct Source {
  /// An element of the first dimensions, which have this shape; or, without one, a field.
  struct Step {
    Shape shape;
    std::size_t offset = 0;
    std::string_view field;
  };

  NodeId expression = no_node;
  Scope* scope = nullptr;
  std::vector<Step> path;
};

struct Setting {
  const Modifier* modifier = nullptr;
  Source source;
  bool each = false;
  std::optional<Value> value;  ///< For each scalar of the component that holds this.
};

/// A type's name, followed through all short definitions.
struct ResolvedType {
  Sort sort;
  Scope* record = nullptr;
  std::string library_name;        ///< Such as Modelica.Units.SI.Length.
  std::vector<Source> dimensions;  ///< The declaration's own come first.
  std::vector<Setting> settings;   ///< Outermost first.
};

/// A variable of the model or a package, or a field of one. All is worked out when first needed.
struct Component {
  std::string name;
  const Declaration* declaration = nullptr;
  Scope* scope = nullptr;
  Variability variability = Variability::continuous;
  bool input = false;
  bool final = false;
  /// Is replaced by its binding everywhere: a string, an external object or a package's constant.
  bool replaced = false;
  Source binding;
  std::vector<Setting> settings;  ///< Outermost first.
  std::size_t stronger = 0;       ///< So many of them override the binding.

  bool laying_out = false;
  bool binding_open = false;
  const ResolvedType* type = nullptr;
  std::optional<Value> value;
  std::optional<Value> bound;
  std::vector<Component*> fields;  ///< Of all its records.
};

struct Scalar {
  std::string name;
  Component* component = nullptr;
  std::size_t offset = 0;
  bool final = false;
  bool used = false;
  const ChangedParameter* change = nullptr;
  TermId settled = no_term;  ///< Its value, once the model's structure rests on it.
  NodeId settled_by = no_node;
  std::string_view settled_for;
};

struct Check {
  TermId holds = no_term;
  TermId message = no_term;
  bool warning = false;
  NodeId origin = no_node;
};

/// A variable of a function or an algorithm, or the index of a loop.
struct Local {
  std::string_view name;
  Value value;
  Sort sort;
  bool writable = false;
  bool resizable = false;
  Component* shadows = nullptr;  ///< The model's variable that it stands for.
  NodeId assigned_at = no_node;
  const Declaration* pending = nullptr;  ///< Until its size and first value are worked out.
  bool given = false;
  bool open = false;
};

/// An element of a local: the local's number, and the offset.
using Slot = std::pair<std::size_t, std::size_t>;
using Changes = std::map<Slot, TermId>;

/// A call of a function, an algorithm, or an expression by itself.
struct Activation {
  Scope* scope = nullptr;
  bool in_function = false;
  NodeId call = no_node;
  bool looks_back = false;  ///< Inside pre() or der(), where names mean the model's variables.
  std::deque<Local> locals;
  std::size_t end = 0;        ///< What "end" means in the innermost subscript.
  TermId guard = Terms::yes;  ///< When the code at hand is reached.
  std::vector<Check> checks;

  TermId returned = Terms::no;
  TermId left = Terms::no;  ///< By 'return' or 'break'.
  int open_loops = 0;
  int open_branches = 0;
  std::vector<std::pair<Slot, TermId>> journal;  ///< What the open branches have overwritten.

  TermId& at(Slot slot) { return locals[slot.first].value.terms[slot.second]; }
};

/// A scalar equation.
struct Line {
  struct Branch {
    std::optional<Value> condition;
    Place place;
    std::vector<Line> body;
  };

  Equation::Form form = Equation::Form::equality;
  Place place;
  TermId left = no_term;
  TermId right = no_term;
  std::vector<Branch> branches;
};

inline std::vector<NodeId> conditions_of(const Equation& equation) {
  std::vector<NodeId> conditions;
  conditions.reserve(equation.branches.size());
  for (const Equation::Branch& branch : equation.branches) conditions.push_back(branch.condition);
  return conditions;
}

/// How many equations hold at a time, of Lines or of scalar Equations.
template <class Each>
std::size_t count_equations(const std::vector<Each>& equations) {
  std::size_t count = 0;
  for (const Each& equation : equations) {
    if (equation.form == Equation::Form::equality) ++count;
    if (!equation.branches.empty()) count += count_equations(equation.branches[0].body);
  }
  return count;
}

/// Whether all branches of an if-equation, written or not, have the same number of equations.
template <class Branch>
bool is_balanced(const std::vector<Branch>& branches, bool has_else) {
  const std::size_t count = has_else ? count_equations(branches[0].body) : 0;
  for (const Branch& branch : branches) {
    if (count_equations(branch.body) != count) return false;
  }
  return true;
}

}  // namespace saltus::modelica::expansion
