// Long arrays: what tables need of the expansion, and the subscripts and searches that would
// otherwise be written out entry by entry.
#include <fmt/format.h>

#include <algorithm>

#include "modelica/expand/expander.hpp"
#include "modelica/expand/tables.hpp"

namespace saltus::modelica::expansion {

TermId Expander::fold_entry(TermId entry) {
  return base_ && has_value(entry, true) ? settle(entry, for_speed) : entry;
}

std::filesystem::path Expander::find_file(const std::string& name) {
  if (const std::size_t next = dealings_.files.size(); next < dealings_.copies.size())
    return dealings_.files.emplace_back(dealings_.copies[next]);
  std::vector<std::filesystem::path> folders = {dealings_.folders.begin(), dealings_.folders.end()};
  if (folders.empty()) folders.emplace_back();
  for (const std::filesystem::path& folder : folders) {
    if (std::error_code error; std::filesystem::is_regular_file(folder / name, error)) {
      return dealings_.files.emplace_back(folder / name);
    }
  }
  terms_.fail(fmt::format("there is no file '{}' for a table; correct its 'fileName'",
                          (folders[0] / name).string()));
}

std::optional<Value> Expander::call_library(Scope& function, std::span<const Value> inputs) {
  const TableHost host{
      terms_,
      lookup_,
      [&](const Value& value) { return settle_scalar(value, "a setting of a table"); },
      [&](TermId entry) { return fold_entry(entry); },
      [&](TermId holds, const std::string& message) { require(holds, message); },
      [&](const std::string& name) { return find_file(name); }};
  const Class& syntax = *function.syntax;
  if (auto result = call_table(host, syntax.external, *function.parent->syntax, inputs)) {
    return result;
  }
  const auto output = std::ranges::find_if(syntax.declarations, &Declaration::output);
  if (output == syntax.declarations.end()) return std::nullopt;
  const NodeId origin = terms_.origin;
  const Sort sort = resolve_type(*output, function).sort;
  terms_.origin = origin;
  return call_on_strings(host, syntax, sort, inputs);
}

// The cases of one Integer subscript read "index == 1", "index == 2" and so on.
std::optional<Value> Expander::pick_from_column(const Value& array, const Selection& selection) {
  const Cases& cases = selection.cases;
  const Term last = terms_[cases.back().first];
  if (cases.size() <= Lookup::longest_chain || last.operation != Kind::equal ||
      terms_[last.operands[0]].sort.base != Base::integer) {
    return std::nullopt;
  }
  const TermId index = terms_.apply(Kind::subtract, last.operands[0], terms_.integer(1));
  Value result{selection.shape, {}};
  for (std::size_t i = 0; i < cases[0].second.size(); ++i) {
    Numbers entries;
    for (const auto& [condition, offsets] : cases) {
      const TermId entry = array.terms[offsets[i]];
      const Term term = terms_[entry];
      if (term.sort.base != Base::real || term.form >= Term::Form::unset) return std::nullopt;
      entries.emplace_back(terms_, fold_entry(read(entry)));
    }
    result.terms.push_back(lookup_.pick(entries, index).term(terms_));
  }
  return result;
}

// "while i < n and x >= a[i] loop i := i + 1" is a binary search, if `a` never decreases.
bool Expander::search_sorted(const Equation::Branch& loop) {
  const auto is = [&](NodeId id, Kind kind) { return tree_[id].kind == kind; };
  const auto part = [&](NodeId id, std::size_t i) { return tree_.operands(id)[i]; };
  if (loop.body.size() != 1 || loop.body[0].form != Equation::Form::equality ||
      !is(loop.condition, Kind::logical_and)) {
    return false;
  }
  const NodeId counter = loop.body[0].left, next = loop.body[0].right;
  const NodeId limit = part(loop.condition, 0), test = part(loop.condition, 1);
  const auto counts = [&](NodeId id) {
    return is(id, Kind::name) && is(counter, Kind::name) && tree_.word(id) == tree_.word(counter);
  };
  if (!is(next, Kind::add) || !counts(part(next, 0)) || !is(part(next, 1), Kind::integer) ||
      tree_[part(next, 1)].number != 1 || !is(limit, Kind::less) || !counts(part(limit, 0)) ||
      !(is(test, Kind::greater_equal) || is(test, Kind::greater)) ||
      !is(part(test, 0), Kind::name) || counts(part(test, 0)) || !frame_->in_function ||
      !is(part(test, 1), Kind::subscript) || counts(part(limit, 1))) {
    return false;
  }
  const TermId first = evaluate_scalar(counter), x = evaluate_scalar(part(test, 0));
  const std::optional<double> end = find_bound(limit);
  if (!end || *end <= Lookup::longest_chain || *end > element_limit || terms_[x].is_fixed()) {
    return false;
  }
  Numbers knots;
  try {
    for (std::size_t i = 1; static_cast<double>(i) < *end; ++i) {
      assign(counter, Value::of(terms_.integer(static_cast<double>(i))));
      knots.emplace_back(terms_, fold_entry(evaluate_scalar(part(test, 1))));
    }
  } catch (const InputError&) {
    knots.clear();  // The loop may never get that far.
  }
  assign(counter, Value::of(first));
  TermId sorted = knots.empty() ? Terms::no : Terms::yes;
  for (std::size_t i = 1; i < knots.size(); ++i) {
    const TermId before = knots[i - 1].term(terms_);
    sorted = terms_.both(sorted, terms_.apply(Kind::less_equal, before, knots[i].term(terms_)));
  }
  if (sorted == Terms::no || (!base_ && sorted != Terms::yes)) return false;
  terms_.origin = loop.condition;
  require(
      terms_.both(sorted, terms_.apply(Kind::greater, first, terms_.integer(0))),
      terms_.quoted() + " must search an array that never decreases, from an index of 1 or more");
  TermId passed = no_term;
  if (is(test, Kind::greater_equal)) {
    passed = lookup_.count(knots, x);
  } else {
    std::ranges::reverse(knots);
    for (Number& knot : knots) knot = 0 - knot;
    const TermId others = lookup_.count(knots, terms_.apply(Kind::negate, x));
    passed = terms_.apply(Kind::subtract, terms_.integer(*end - 1), others);
  }
  const TermId found = terms_.apply(Kind::add, passed, terms_.integer(1));
  assign(counter, Value::of(terms_.call(Builtin::max, {{first, found}})));
  return true;
}

}  // namespace saltus::modelica::expansion
