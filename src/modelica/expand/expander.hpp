// The state of one expansion. Its methods lie in the files that the headings name.
#pragma once

#include <functional>
#include <span>
#include <unordered_set>

#include "modelica/expand/entities.hpp"
#include "modelica/expand/expand.hpp"
#include "modelica/expand/lookup.hpp"

namespace saltus::modelica::expansion {

/// The deepest that functions may call functions.
constexpr std::size_t call_limit = 200;
/// The deepest nesting of expressions, statements, calls and declarations that need each other.
constexpr int depth_limit = 1500;
constexpr std::size_t while_limit = 100'000;
/// The purpose for which a parameter is settled without need, because nobody changes it.
constexpr std::string_view for_speed = "known before the run";

class Emitter;

class Expander {
 public:
  // expand.cpp
  Expander(const Tree& tree, const Class& file, Dealings& dealings);
  Class run(Tree& target, std::span<OuterExpression> outer);

 private:
  using Lines = std::vector<Line>;
  using Arguments = std::vector<std::optional<Value>>;

  /// One level of recursion, for as long as it lives.
  [[nodiscard]] Override<int> descend();
  void declare(Component& component, Emitter& emitter, std::vector<Declaration>& declarations,
               std::vector<const Scalar*>& scalars);
  void add_attributes(Component& component, Emitter& emitter, std::span<Declaration> declarations);

  // changes.cpp
  /// The one value that the case gives it, if there is one.
  TermId given_value(const Scalar& scalar);
  bool has_given_value(const Scalar& scalar, TermId given);
  Restriction restriction(const Scalar& scalar);
  void review_change(Scalar& scalar);

  // searches.cpp
  TermId fold_entry(TermId entry);
  std::filesystem::path find_file(const std::string& name);
  /// The standard library's external functions for tables and strings.
  std::optional<Value> call_library(Scope& function, std::span<const Value> inputs);

  // scopes.cpp
  Scope& make_scope(const Class& syntax, Scope* parent);
  void add_member(Scope& scope, Component component);
  Scope* find_class(std::string_view name, Scope* scope) const;
  static std::string imported(std::string_view name, const Scope* scope);
  const ResolvedType& resolve_type(const Declaration& declaration, Scope& scope);

  // components.cpp
  const Value& lay_out(Component& component);
  Value lay_out_records(Component& component, const Shape& shape);
  static Component make_field(const Component& owner, const Shape& shape, std::size_t offset,
                              const Declaration& field);
  Shape shape_of(const ResolvedType& type, const std::function<Shape()>& given);
  Value evaluate_source(const Source& source, bool varies);
  const Value* binding(Component& component);
  const Value* attribute(Component& component, std::string_view name);

  // structure.cpp
  /// The term that gives a parameter its value, if it has one before the run.
  TermId definition(const Scalar& scalar);
  bool has_value(TermId root, bool unless_changed = false);
  /// Its value now. The parameters in it become structural; `purpose` says why, as in "a size".
  TermId settle(TermId root, std::string_view purpose);
  TermId settle_step(TermId id, std::string_view purpose, std::vector<TermId>& open);
  TermId settle_scalar(const Value& value, std::string_view purpose);
  std::size_t size_from(const Value& value);
  /// What to do with the branches of an 'if'.
  struct Choice {
    std::function<void(std::size_t, TermId)> take;  ///< A reachable branch, and its condition.
    std::function<void()> forget;                   ///< All that were taken.
    std::function<bool()> fit;                      ///< Whether they can stand side by side.
    bool eager = false;  ///< Decide by parameters that nobody changes, even without need.
  };
  void take_branches(std::span<const NodeId> conditions, const Choice& choice);

  // references.cpp
  /// A subscript node, or a field.
  struct Selector {
    NodeId subscript = no_node;
    std::string_view field;
  };
  struct Reference {
    NodeId head = no_node;
    std::vector<Selector> selectors;
  };
  /// The offsets under each condition. There are several if an index is not known yet.
  using Cases = std::vector<std::pair<TermId, std::vector<std::size_t>>>;
  struct Selection {
    Shape shape;
    Cases cases;
  };
  Reference split(NodeId id) const;
  std::optional<std::size_t> find_local(std::string_view name, Reference& reference);
  Component* find_member(std::string_view name, Reference& reference);
  const Value& find_head(Reference& reference, Value& storage);
  [[noreturn]] void refuse_name(NodeId id);
  /// Without copying or reading it, if it is a whole variable.
  const Value& locate(NodeId id, Value& storage);
  Selection select(const Shape& shape, NodeId subscript, std::size_t skipped = 0);
  Cases positions(const Value& index, std::size_t size);
  Value pick(const Value& array, const Selection& selection);
  /// In searches.cpp. Absent unless one subscript changes, over many Real entries.
  std::optional<Value> pick_from_column(const Value& array, const Selection& selection);
  std::size_t find_field(TermId record, std::string_view name);
  TermId read(TermId id);
  TermId read_variable(Term term);
  TermId read_result(TermId id);

  // flattened.cpp
  Component* find_bracketed(Reference& reference);
  std::optional<Value> gather_elements(const std::string& name);

  // expressions.cpp
  Value evaluate(NodeId id);
  std::vector<Value> evaluate_all(std::span<const NodeId> ids);
  TermId evaluate_scalar(NodeId id);
  Value evaluate_chain(NodeId id);
  TermId compare(Kind relation, TermId a, TermId b);
  Value evaluate_conditional(NodeId id);
  Value evaluate_range(NodeId id);
  Value evaluate_matrix(NodeId id);
  /// The body's values, and in `shape` the sizes of the ranges.
  std::vector<Value> evaluate_comprehension(NodeId id, Shape& shape);
  /// Calls `turn` for each value of a `named` range, until it returns false. Gives their number.
  std::size_t iterate(NodeId iterator, const std::function<bool()>& turn);

  // calls.cpp
  /// All its results, which may be unset.
  std::vector<Value> call(NodeId id);
  std::vector<Value> dispatch(NodeId id);
  Value call_on_arrays(NodeId id, const std::string& name);
  std::vector<Value> call_builtin(NodeId id, Builtin builtin);
  std::array<NodeId, 3> arrange(NodeId id, const BuiltinInfo& function);
  Value convert_enumeration(NodeId id, const Class* target);
  void call_assert(NodeId id, const std::array<NodeId, 3>& x);
  void add_check(Check check);
  void require(TermId holds, const std::string& message);

  // functions.cpp
  struct Outcome {
    std::vector<Value> results;
    std::vector<Check> checks;
  };
  std::vector<Value> call_function(NodeId id, Scope& function);
  Value evaluate_argument(NodeId id, Scope& function, const Declaration& input);
  std::vector<Value> call_for_each(Scope& function, Arguments arguments);
  std::vector<Value> invoke(Scope& function, Arguments arguments);
  void settle_counters(Arguments& arguments);
  Outcome run_body(Scope& function);
  void initialise(Local& local);
  TermId blank_record(const Declaration& declaration, const ResolvedType& type);
  std::vector<Value> call_external(Scope& function, std::span<const Value> inputs);

  // statements.cpp
  /// Code that runs only where an earlier 'return' or 'break' was not taken.
  struct Remainder {
    TermId left = no_term;
    TermId returned = no_term;
    TermId guard = no_term;
    std::size_t mark = 0;
  };
  void execute(std::span<const Equation> statements);
  bool execute(std::span<const Equation> statements, std::vector<Remainder>& open);
  void go_on(std::vector<Remainder>& open);
  void close(std::vector<Remainder>& open);
  void execute_if(const Equation& statement);
  void execute_loop(const Equation& statement);
  void execute_while(const Equation::Branch& loop, std::vector<Remainder>& open);
  /// In searches.cpp. False, with nothing done, unless the loop searches a long sorted array.
  bool search_sorted(const Equation::Branch& loop);
  std::optional<double> find_bound(NodeId condition);
  /// Pairs each target on the left with its value.
  std::vector<std::pair<NodeId, Value>> results(const Equation& equation);
  void assign(NodeId target, const Value& value);
  void store(const Value& old, std::span<const Selector> selectors, const Value& value,
             const std::function<void(std::size_t, TermId)>& put);
  void write(Slot slot, TermId term);
  Changes rewind(std::size_t mark);

  // equations.cpp
  Lines expand_equations(std::span<const Equation> equations);
  void expand_equation(const Equation& equation, Lines& lines);
  void expand_if(const Equation& equation, Lines& lines);
  Value when_condition(NodeId id);
  void equate(const Value& left, const Value& right, Place place, Lines& lines);
  void flush_checks(Lines& lines);
  /// Whether it is a call of reinit() or terminate().
  bool is_action(const Value& value) const;

  // algorithms.cpp
  using Targets = std::vector<Component*>;
  void expand_algorithm(std::span<const Equation> statements, bool initial, Lines& lines);
  Line expand_when_statement(const Equation& statement, std::size_t first, std::size_t last);
  void find_targets(const Equation& statement, Targets& targets);
  void shadow(Component& component, bool initial, bool in_when);
  TermId first_value(TermId declared, bool initial, bool in_when);
  void conclude(std::size_t first, std::size_t last, Place place, Lines& lines);

  const Tree& tree_;
  Dealings& dealings_;
  std::unordered_map<std::string_view, const ChangedParameter*> changed_names_;
  bool base_;  // The file is Base Modelica.
  std::optional<std::unordered_set<std::string_view>> final_names_;
  Class state_select_;
  Class assertion_level_;
  Terms terms_;
  Lookup lookup_{terms_};
  std::deque<Scope> scopes_;
  std::deque<Component> components_;
  std::deque<Scalar> scalars_;
  Scope* root_ = nullptr;
  Scope* model_ = nullptr;
  std::map<std::pair<const Declaration*, Scope*>, ResolvedType> types_;
  std::map<std::pair<NodeId, Scope*>, Value> sources_;
  std::unordered_map<TermId, TermId> settled_;
  std::array<std::unordered_set<TermId>, 2> valued_;  // By has_value()'s second argument.
  std::map<std::pair<const Scope*, std::vector<std::size_t>>, Outcome> outcomes_;
  /// The model's members with brackets in their names, by their names without.
  std::optional<std::unordered_map<std::string, std::map<Shape, Component*>>> elements_;
  Lines binding_checks_;
  Lines initial_checks_;
  Activation* frame_ = nullptr;
  std::vector<const Scope*> calls_;
  int depth_ = 0;
};

}  // namespace saltus::modelica::expansion
