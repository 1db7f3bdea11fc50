// The file's own functions and record constructors. A call runs the body on terms. Equal terms are
// shared, and an equal call runs once, so the result grows only with the work that differs.
#include <fmt/format.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "modelica/expand/arrays.hpp"
#include "modelica/expand/expander.hpp"
#include "modelica/expand/random.hpp"

namespace saltus::modelica::expansion {
namespace {

// One check for each assertion in the text, however often it was passed.
std::vector<Check> join(Terms& terms, const std::vector<Check>& checks) {
  std::vector<Check> joined;
  std::map<std::pair<NodeId, bool>, std::size_t> places;
  for (const Check& check : checks) {
    const auto [place, added] = places.try_emplace({check.origin, check.warning}, joined.size());
    if (added) joined.push_back(check);
    joined[place->second].holds = terms.both(joined[place->second].holds, check.holds);
  }
  return joined;
}

std::vector<std::size_t> key_of(const std::vector<std::optional<Value>>& arguments, bool quiet) {
  std::vector<std::size_t> key = {quiet ? 1U : 0U};
  for (const std::optional<Value>& argument : arguments) {
    key.push_back(argument ? 1 + argument->rank() : 0);
    if (!argument) continue;
    key.push_back(argument->terms.size());  // 0 if it is lent, and so in no key that was kept.
    key.insert(key.end(), argument->shape.begin(), argument->shape.end());
    key.insert(key.end(), argument->terms.begin(), argument->terms.end());
  }
  return key;
}

}  // namespace

std::vector<Value> Expander::call_function(NodeId id, Scope& function) {
  const Class& syntax = *function.syntax;
  const std::span<const NodeId> given = tree_.operands(id);
  std::vector<std::size_t> inputs;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < syntax.declarations.size(); ++i) {
    const Declaration& each = syntax.declarations[i];
    const bool is_set =
        each.binding != no_node && (each.final || each.variability == Variability::constant);
    const bool takes_all = base_ && given.size() == syntax.declarations.size();
    if (syntax.form == Class::Form::record ? !is_set || takes_all : each.input) {
      inputs.push_back(i);
      names.push_back(each.name);
    }
  }
  Arguments arguments(syntax.declarations.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const bool named = tree_[given[i]].kind == Kind::named;
    std::size_t position = i;
    if (named) {
      const std::string& name = tree_.word(given[i]);
      position = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
      if (position == names.size()) {
        tree_.fail(given[i], fmt::format("{}() has no input '{}'; {}", syntax.name, name,
                                         suggest_name(name, names)));
      }
    }
    if (position >= inputs.size() || arguments[inputs[position]]) {
      tree_.fail(given[i], fmt::format("{}() has no input left for '{}'; remove it", syntax.name,
                                       tree_.excerpt(given[i])));
    }
    arguments[inputs[position]] =
        evaluate_argument(named ? tree_.operands(given[i])[0] : given[i], function,
                          syntax.declarations[inputs[position]]);
  }
  for (const std::size_t i : inputs) {
    if (arguments[i] || syntax.declarations[i].binding != no_node) continue;
    tree_.fail(id, fmt::format("'{}' gives no value for the input '{}'; add one", tree_.excerpt(id),
                               syntax.declarations[i].name));
  }
  terms_.origin = id;
  return call_for_each(function, std::move(arguments));
}

// A long array is lent, not copied, or a call for each of its elements would take quadratic time.
Value Expander::evaluate_argument(NodeId id, Scope& function, const Declaration& input) {
  constexpr std::size_t most_copied = 64;
  const Class& syntax = *function.syntax;
  if (tree_[id].kind == Kind::name && !input.dimensions.empty() &&
      syntax.form == Class::Form::function && syntax.external.empty()) {
    const ResolvedType& type = resolve_type(input, function);
    Value storage;
    const Value& array = locate(id, storage);
    if (&array != &storage && array.terms.size() > most_copied && type.sort.is_number() &&
        array.rank() == type.dimensions.size() && terms_[array.terms[0]].sort == type.sort) {
      return {array.shape, {}, &array};
    }
  }
  return evaluate(id);
}

// Arguments with more dimensions than their inputs ask for one call per element.
std::vector<Value> Expander::call_for_each(Scope& function, Arguments arguments) {
  const NodeId id = terms_.origin;
  Shape outer;
  std::vector<std::size_t> spread;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i]) continue;
    const Value& argument = *arguments[i];
    const Declaration& declaration = function.syntax->declarations[i];
    const ResolvedType& type = resolve_type(declaration, function);
    terms_.origin = id;
    for (const TermId term : argument.terms) terms_.require(term, type.sort);
    if (argument.rank() == type.dimensions.size()) continue;
    Shape extra = argument.shape;
    extra.resize(argument.rank() - std::min(argument.rank(), type.dimensions.size()));
    if (extra.empty() || (!outer.empty() && extra != outer)) {
      terms_.fail(fmt::format("{} gives {} to the input '{}'; make the sizes agree",
                              terms_.quoted(), describe(argument.shape), declaration.name));
    }
    outer = extra;
    spread.push_back(i);
  }
  if (spread.empty()) return invoke(function, std::move(arguments));
  std::vector<Value> parts;
  Arguments part = arguments;
  for (std::size_t offset = 0, count = terms_.count(outer); offset < count; ++offset) {
    for (const std::size_t i : spread) part[i] = slice(*arguments[i], outer.size(), offset);
    std::vector<Value> results = invoke(function, part);
    if (results.empty()) terms_.fail(terms_.quoted() + " has no value; call it for each element");
    parts.push_back(std::move(results[0]));
  }
  return {stack(terms_, outer, parts)};
}

std::vector<Value> Expander::invoke(Scope& function, Arguments arguments) {
  const Class& syntax = *function.syntax;
  const NodeId id = terms_.origin;
  if (calls_.size() == call_limit) {
    terms_.fail(
        fmt::format("calls nest more than {} deep at {}; a recursion must end by values "
                    "that are known before the run, so write a loop instead",
                    call_limit, terms_.quoted()));
  }
  if (std::ranges::find(calls_, &function) != calls_.end()) settle_counters(arguments);
  const bool was_quiet = terms_.quiet;
  auto key = std::pair<const Scope*, Shape>(&function, key_of(arguments, was_quiet));
  terms_.spend(key.second.size());
  Outcome outcome;
  if (const auto found = outcomes_.find(key); found != outcomes_.end()) {
    outcome = found->second;
  } else {
    // A table decides for itself which of its relations make events.
    const bool quiet = was_quiet || (!syntax.generates_events && syntax.external.empty());
    Activation frame{.scope = &function, .in_function = true, .call = id};
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      frame.locals.push_back({.name = syntax.declarations[i].name,
                              .value = arguments[i].value_or(Value{}),
                              .writable = !syntax.declarations[i].input,
                              .pending = &syntax.declarations[i],
                              .given = arguments[i].has_value()});
    }
    const Override active(frame_, &frame);
    const Override silence(terms_.quiet, quiet);
    outcome = run_body(function);
    const auto is_lent = [](const std::optional<Value>& each) { return each && each->lender; };
    if (!calls_.empty() && std::ranges::none_of(arguments, is_lent))
      outcomes_.emplace(std::move(key), outcome);
  }
  terms_.origin = id;
  for (const Check& check : outcome.checks) add_check(check);
  return std::move(outcome.results);
}

// A recursion usually ends by a count, which it therefore needs as a number.
void Expander::settle_counters(Arguments& arguments) {
  for (std::optional<Value>& argument : arguments) {
    if (!argument || argument->rank() > 0) continue;
    TermId& term = argument->terms[0];
    if (terms_[term].sort.base == Base::integer && has_value(term)) {
      term = settle(term, "a recursive call");
    }
  }
}

Expander::Outcome Expander::run_body(Scope& function) {
  const Class& syntax = *function.syntax;
  const auto leave = [&] {
    calls_.pop_back();
    if (!calls_.empty()) return;
    terms_.share(false);
    outcomes_.clear();
  };
  calls_.push_back(&function);
  terms_.share(true);
  Outcome outcome;
  try {
    for (std::size_t i = 0; i < syntax.declarations.size(); ++i) initialise(frame_->locals[i]);
    for (const std::vector<Equation>& statements : syntax.algorithms) execute(statements);
    terms_.origin = frame_->call;
    const bool is_record = syntax.form == Class::Form::record;
    const bool is_external = !syntax.external.empty();
    for (std::size_t i = 0; i < syntax.declarations.size(); ++i) {
      const Declaration& each = syntax.declarations[i];
      if (is_record || (is_external ? each.input : each.output)) {
        outcome.results.push_back(std::move(frame_->locals[i].value));
      }
    }
    if (is_record) outcome.results = {Value::of(terms_.record(syntax, std::move(outcome.results)))};
    if (is_external) outcome.results = call_external(function, outcome.results);
    outcome.checks = join(terms_, frame_->checks);
  } catch (...) {
    leave();
    throw;
  }
  leave();
  return outcome;
}

void Expander::initialise(Local& local) {
  if (local.pending == nullptr) return;
  const Declaration& declaration = *local.pending;
  if (local.open) {
    tree_.fail(declaration.place, fmt::format("the size or the value of '{}' depends on itself; "
                                              "break the circle with a number",
                                              declaration.name));
  }
  const Override open(local.open, true);
  const Override guard(frame_->guard, Terms::yes);
  const Override origin(terms_.origin, terms_.origin);
  const ResolvedType& type = resolve_type(declaration, *frame_->scope);
  const bool has_first = local.given || declaration.binding != no_node;
  if (!local.given && has_first) local.value = evaluate(declaration.binding);
  const Shape shape = shape_of(type, [&] {
    local.resizable = true;
    return local.value.shape;
  });
  terms_.origin = local.given || !has_first ? frame_->call : declaration.binding;
  local.sort = type.sort;
  if (has_first) {
    if (local.value.shape != shape) {
      terms_.fail(fmt::format("{} gives {} to '{}', which is {}; make the sizes agree",
                              terms_.quoted(), describe(local.value.shape), declaration.name,
                              describe(shape)));
    }
    for (TermId& term : local.value.terms) term = terms_.convert(term, type.sort);
  } else {
    const std::size_t count = terms_.count(shape);
    terms_.spend(count);
    const TermId blank = type.record != nullptr
                             ? blank_record(declaration, type)
                             : terms_.add({.form = Term::Form::unset, .sort = type.sort});
    local.value = {shape, std::vector(count, blank)};
  }
  local.pending = nullptr;
}

// With the fields that the record or the declaration gives a value, and the others unset.
TermId Expander::blank_record(const Declaration& declaration, const ResolvedType& type) {
  const std::vector<Declaration>& fields = type.record->syntax->declarations;
  Arguments arguments(fields.size());
  const NodeId id = terms_.origin;
  for (const Modifier& modifier : declaration.modifiers) {
    const auto field = std::ranges::find(fields, modifier.name, &Declaration::name);
    const bool sets_deeper = field != fields.end() &&
                             resolve_type(*field, *type.record).record != nullptr &&
                             !modifier.modifiers.empty();
    if (field == fields.end() || (sets_deeper && !base_) ||
        (!type.dimensions.empty() && !modifier.each && modifier.value != no_node)) {
      tree_.fail(declaration.place,
                 fmt::format("'{}' cannot set '{}' in its declaration; assign it in the algorithm",
                             declaration.name, modifier.name));
    }
    if (modifier.value != no_node) {
      arguments[static_cast<std::size_t>(field - fields.begin())] = evaluate(modifier.value);
    }
  }
  if (!type.settings.empty()) {
    tree_.fail(declaration.place,
               fmt::format("'{}' has a modified record as its type, which a function's variable "
                           "cannot; use the record itself",
                           declaration.name));
  }
  terms_.origin = id;
  return invoke(*type.record, std::move(arguments))[0].terms[0];
}

std::vector<Value> Expander::call_external(Scope& function, std::span<const Value> inputs) {
  const std::string& name = function.syntax->external;
  if (name == "ModelicaMessage" || name == "ModelicaInternal_print") return {};
  if (name == "ModelicaError" && inputs.size() == 1 && inputs[0].rank() == 0) {
    terms_.require(inputs[0].terms[0], {Base::string});
    add_check({Terms::no, inputs[0].terms[0], false, terms_.origin});
    return {};
  }
  if (auto results = call_generator(terms_, name, inputs)) return std::move(*results);
  if (auto result = call_library(function, inputs)) return {*result};
  terms_.fail(
      fmt::format("{} calls the external function {}, which is not supported; write it in "
                  "Modelica",
                  terms_.quoted(), name));
}

}  // namespace saltus::modelica::expansion
