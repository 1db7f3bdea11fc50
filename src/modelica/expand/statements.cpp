// Runs statements on terms. Where a condition is not known, each branch runs from the same values,
// and whatever it changed becomes a choice between the branches' results.
#include <fmt/format.h>

#include "modelica/expand/expander.hpp"

namespace saltus::modelica::expansion {

using Form = Equation::Form;

void Expander::execute(std::span<const Equation> statements) {
  std::vector<Remainder> open;
  execute(statements, open);
  close(open);
}

// False once nothing more can be reached.
bool Expander::execute(std::span<const Equation> statements, std::vector<Remainder>& open) {
  const auto level = descend();
  Activation& frame = *frame_;
  for (const Equation& statement : statements) {
    if (frame.left == Terms::yes) return false;
    terms_.origin = no_node;
    terms_.place = statement.place;
    terms_.spend(1);
    switch (statement.form) {
      case Form::equality:
        for (const auto& [target, value] : results(statement)) assign(target, value);
        break;
      case Form::call:
        if (const auto found = call(statement.left); !found.empty() && is_action(found[0])) {
          terms_.fail(terms_.quoted() + " is not supported in an algorithm; make it an equation");
        }
        break;
      case Form::if_equation:
        execute_if(statement);
        break;
      case Form::when_equation:
        terms_.fail(
            "'when' cannot stand in a function or another statement; move it to the top "
            "level of the model's algorithm");
      case Form::return_now:
        if (!frame.in_function) terms_.fail("'return' stands outside a function; use 'if'");
        frame.returned = frame.left = Terms::yes;
        break;
      case Form::break_loop:
        if (frame.open_loops == 0) terms_.fail("'break' stands outside a loop; remove it");
        frame.left = Terms::yes;
        break;
      default:
        execute_loop(statement);
    }
    go_on(open);
  }
  return frame.left != Terms::yes;
}

void Expander::go_on(std::vector<Remainder>& open) {
  Activation& frame = *frame_;
  if (frame.left == Terms::yes || frame.left == Terms::no) return;
  open.push_back({frame.left, frame.returned, frame.guard, frame.journal.size()});
  frame.guard = terms_.both(frame.guard, terms_.invert(frame.left));
  frame.left = frame.returned = Terms::no;
  ++frame.open_branches;
}

void Expander::close(std::vector<Remainder>& open) {
  Activation& frame = *frame_;
  for (; !open.empty(); open.pop_back()) {
    const Remainder& rest = open.back();
    const Changes changes = rewind(rest.mark);
    --frame.open_branches;
    for (const auto& [slot, term] : changes) {
      write(slot, terms_.choose(rest.left, frame.at(slot), term));
    }
    frame.left = terms_.choose(rest.left, Terms::yes, frame.left);
    frame.returned = terms_.choose(rest.left, rest.returned, frame.returned);
    frame.guard = rest.guard;
  }
}

void Expander::execute_if(const Equation& statement) {
  struct Taken {
    TermId condition = Terms::yes;
    Changes changes;
    TermId left = Terms::no;
    TermId returned = Terms::no;
  };
  Activation& frame = *frame_;
  const std::size_t mark = frame.journal.size();
  const int depth = frame.open_branches;
  std::vector<Taken> taken;
  const auto take = [&](std::size_t i, TermId condition) {
    if (condition == Terms::yes && taken.empty()) return execute(statement.branches[i].body);
    ++frame.open_branches;
    execute(statement.branches[i].body);
    --frame.open_branches;
    taken.push_back({condition, rewind(mark), std::exchange(frame.left, Terms::no),
                     std::exchange(frame.returned, Terms::no)});
  };
  const auto forget = [&] {
    rewind(mark);
    frame.open_branches = depth;
    frame.left = frame.returned = Terms::no;
    taken.clear();
  };
  take_branches(conditions_of(statement), {take, forget, [] { return true; }});
  if (taken.empty()) return;

  terms_.origin = statement.branches[0].condition;
  Taken joined;
  for (auto branch = taken.rbegin(); branch != taken.rend(); ++branch) {
    for (const auto& [slot, term] : branch->changes)
      joined.changes.try_emplace(slot, frame.at(slot));
    terms_.spend(joined.changes.size());
    for (auto& [slot, term] : joined.changes) {
      const auto own = branch->changes.find(slot);
      term = terms_.choose(branch->condition,
                           own != branch->changes.end() ? own->second : frame.at(slot), term);
    }
    joined.left = terms_.choose(branch->condition, branch->left, joined.left);
    joined.returned = terms_.choose(branch->condition, branch->returned, joined.returned);
  }
  for (const auto& [slot, term] : joined.changes) write(slot, term);
  frame.left = joined.left;
  frame.returned = joined.returned;
}

void Expander::execute_loop(const Equation& statement) {
  const Equation::Branch& loop = statement.branches[0];
  const Override loops(frame_->open_loops, frame_->open_loops + 1);
  std::vector<Remainder> open;
  if (statement.form == Form::for_loop) {
    iterate(loop.condition, [&] { return execute(loop.body, open); });
  } else {
    execute_while(loop, open);
  }
  close(open);
  frame_->left = frame_->returned;
}

// A search such as "while i < n and x > t[i]" is written out for n turns. Nothing proves that
// these are enough, so the run checks it.
void Expander::execute_while(const Equation::Branch& loop, std::vector<Remainder>& open) {
  if (search_sorted(loop)) return;
  const std::string text = fmt::format("'while {}'", tree_.excerpt(loop.condition));
  for (std::size_t turns = 0;; ++turns) {
    const TermId condition = evaluate_scalar(loop.condition);
    terms_.require(condition, {Base::boolean});
    if (terms_[condition].is_literal() || has_value(condition)) {
      if (settle(condition, "the condition of a while-loop") == Terms::no) return;
    } else {
      const std::optional<double> most = find_bound(loop.condition);
      terms_.origin = loop.condition;
      if (!most) {
        terms_.fail(text +
                    " cannot be written out, as its turns are not known before the run; write a "
                    "for-loop with 'break'");
      }
      if (static_cast<double>(turns) > *most) {
        return require(
            terms_.invert(condition),
            fmt::format("{} takes more than {} turns; write a for-loop with 'break'", text, turns));
      }
      frame_->left = terms_.invert(condition);
      go_on(open);
    }
    if (turns == while_limit) {
      terms_.fail(fmt::format("{} takes more than {} turns, which is the limit; make it end sooner",
                              text, while_limit));
    }
    if (!execute(loop.body, open)) return;
  }
}

// The Integer n of "i < n" or "i <= n" among the parts of a conjunction.
std::optional<double> Expander::find_bound(NodeId condition) {
  for (std::vector<NodeId> parts = {condition}; !parts.empty();) {
    const NodeId part = parts.back();
    const std::span<const NodeId> operands = tree_.operands(part);
    parts.pop_back();
    if (tree_[part].kind == Kind::logical_and) {
      parts.insert(parts.end(), operands.rbegin(), operands.rend());
    } else if (tree_[part].kind == Kind::less || tree_[part].kind == Kind::less_equal) {
      const Override checks(frame_->checks, {});
      if (terms_[evaluate_scalar(operands[0])].sort.base != Base::integer) continue;
      const TermId bound = evaluate_scalar(operands[1]);
      if (has_value(bound)) return terms_[settle(bound, "the bound of a while-loop")].number;
    }
  }
  return std::nullopt;
}

std::vector<std::pair<NodeId, Value>> Expander::results(const Equation& equation) {
  if (tree_[equation.left].kind != Kind::tuple) return {{equation.left, evaluate(equation.right)}};
  const std::span<const NodeId> targets = tree_.operands(equation.left);
  std::vector<Value> values;
  if (tree_[equation.right].kind == Kind::call) values = call(equation.right);
  if (values.size() < targets.size()) {
    tree_.fail(equation.place,
               fmt::format("'{}' does not have {} results; call a function with that many outputs",
                           tree_.excerpt(equation.right), targets.size()));
  }
  std::vector<std::pair<NodeId, Value>> pairs;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (tree_[targets[i]].kind == Kind::colon) continue;
    for (TermId& term : values[i].terms) term = read_result(term);
    pairs.emplace_back(targets[i], std::move(values[i]));
  }
  return pairs;
}

void Expander::assign(NodeId target, const Value& value) {
  Reference reference = split(target);
  std::optional<std::size_t> index;
  if (tree_[reference.head].kind == Kind::name) {
    index = find_local(tree_.word(reference.head), reference);
    if (!index && frame_->in_function) refuse_name(reference.head);
  }
  terms_.origin = target;
  if (!index || !frame_->locals[*index].writable) {
    terms_.fail(terms_.quoted() +
                " cannot be assigned; inputs and indices are fixed, so use a variable of its own");
  }
  Local& local = frame_->locals[*index];
  local.assigned_at = target;
  if (local.resizable && reference.selectors.empty() && value.rank() == local.value.rank() &&
      value.shape != local.value.shape) {
    if (frame_->open_branches > 0) {
      terms_.fail(terms_.quoted() +
                  " changes its size under a condition that is not known before the run; give it "
                  "one size");
    }
    local.value = value;
    for (TermId& term : local.value.terms) term = terms_.convert(term, local.sort);
    return;
  }
  store(local.value, reference.selectors, value,
        [&](std::size_t offset, TermId term) { write({*index, offset}, term); });
}

void Expander::store(const Value& old, std::span<const Selector> selectors, const Value& value,
                     const std::function<void(std::size_t, TermId)>& put) {
  const auto level = descend();
  if (selectors.empty()) {
    if (old.shape != value.shape) {
      terms_.fail(fmt::format("{} is {}, but is given {}; make the sizes agree", terms_.quoted(),
                              describe(old.shape), describe(value.shape)));
    }
    for (std::size_t i = 0; i < value.terms.size(); ++i) {
      put(i, terms_.convert(value.terms[i], terms_[old.terms[i]].sort));
    }
  } else if (selectors[0].subscript != no_node) {
    const Selection selection = select(old.shape, selectors[0].subscript);
    for (const auto& each : selection.cases) {
      Value part{selection.shape, {}};
      for (const std::size_t offset : each.second) part.terms.push_back(old.terms[offset]);
      store(part, selectors.subspan(1), value, [&](std::size_t i, TermId term) {
        put(each.second[i], terms_.choose(each.first, term, part.terms[i]));
      });
    }
  } else {
    if (old.rank() > 0) {
      terms_.fail(terms_.quoted() + " assigns to several records at once; write a for-loop");
    }
    const TermId record = old.terms[0];
    const std::size_t field = find_field(record, selectors[0].field);
    std::vector<Value> fields = terms_.fields(record);
    store(terms_.fields(record)[field], selectors.subspan(1), value,
          [&](std::size_t i, TermId term) { fields[field].terms[i] = term; });
    put(0, terms_.record(*terms_[record].sort.definition, std::move(fields)));
  }
}

void Expander::write(Slot slot, TermId term) {
  terms_.spend(1);
  const TermId old = std::exchange(frame_->at(slot), term);
  if (frame_->open_branches > 0) frame_->journal.emplace_back(slot, old);
}

// Undoes what was written since `mark`, and gives the last values that it had.
Changes Expander::rewind(std::size_t mark) {
  Changes changes;
  for (auto& journal = frame_->journal; journal.size() > mark; journal.pop_back()) {
    const auto [slot, old] = journal.back();
    changes.try_emplace(slot, std::exchange(frame_->at(slot), old));
  }
  return changes;
}

}  // namespace saltus::modelica::expansion
