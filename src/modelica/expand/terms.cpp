#include "modelica/expand/terms.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "expr/evaluate.hpp"

namespace saltus::modelica::expansion {
namespace {

using Form = Term::Form;

double calculate(Kind operation, double a, double b) {
  switch (operation) {
    case Kind::negate:
      return -a;
    case Kind::add:
      return a + b;
    case Kind::subtract:
      return a - b;
    case Kind::multiply:
      return a * b;
    case Kind::divide:
      return a / b;
    default:
      return std::pow(a, b);
  }
}

bool holds(Kind relation, double a, double b) {
  switch (relation) {
    case Kind::less:
      return a < b;
    case Kind::less_equal:
      return a <= b;
    case Kind::greater:
      return a > b;
    case Kind::greater_equal:
      return a >= b;
    default:
      return (a == b) == (relation == Kind::equal);
  }
}

std::optional<double> calculate(Builtin builtin, const std::array<double, 3>& x) {
  if (const auto op = info(builtin).op) return expr::evaluate(*op, x[0], x[1], x[2]);
  switch (builtin) {
    case Builtin::asinh:
      return std::asinh(x[0]);
    case Builtin::acosh:
      return std::acosh(x[0]);
    case Builtin::sign:
      return expr::evaluate(expr::Op::sign, x[0], 0, 0);
    case Builtin::floor:
    case Builtin::integer:
      return std::floor(x[0]);
    case Builtin::ceil:
      return std::ceil(x[0]);
    case Builtin::div:
      return std::trunc(x[0] / x[1]);
    case Builtin::mod:
      return x[0] - std::floor(x[0] / x[1]) * x[1];
    case Builtin::rem:
      return x[0] - std::trunc(x[0] / x[1]) * x[1];
    case Builtin::semi_linear:
      return x[0] * (x[0] >= 0 ? x[1] : x[2]);
    case Builtin::homotopy:
      return x[0];
    default:
      return std::nullopt;
  }
}

bool is_number(const Term& term, double value) { return term.is_literal() && term.number == value; }

}  // namespace

bool Sort::accepts(const Sort& given) const {
  if (*this == given || (base == Base::real && given.base == Base::integer)) return true;
  return base == Base::record && given.base == Base::record && !definition->declarations.empty() &&
         std::ranges::equal(definition->declarations, given.definition->declarations, {},
                            &Declaration::name, &Declaration::name);
}

std::string Sort::name() const {
  constexpr auto names = std::to_array<const char*>({"Real", "Integer", "Boolean", "String"});
  return definition != nullptr ? definition->name : names.at(static_cast<std::size_t>(base));
}

std::string describe(const Shape& shape) {
  return shape.empty() ? "a scalar" : fmt::format("an array of size [{}]", fmt::join(shape, ", "));
}

Terms::Terms(const Tree& tree)
    : tree_(tree), terms_{{.sort = {Base::boolean}}, {.sort = {Base::boolean}, .number = 1}} {}

std::size_t Terms::Hash::operator()(const Term& term) const {
  std::uint64_t state = std::bit_cast<std::uint64_t>(term.number);
  for (const std::uint32_t word : {term.operands[0], term.operands[1], term.operands[2], term.index,
                                   static_cast<std::uint32_t>(term.operation)}) {
    state = (state ^ state >> 32U) * 0x9e3779b97f4a7c15 + word;
  }
  return state;
}

bool Terms::Same::operator()(const Term& a, const Term& b) const {
  return a.form == b.form && a.operation == b.operation && a.quiet == b.quiet &&
         a.declared == b.declared && a.index == b.index && a.operands == b.operands &&
         a.sort == b.sort && a.variability == b.variability &&
         std::bit_cast<std::uint64_t>(a.number) == std::bit_cast<std::uint64_t>(b.number);
}

void Terms::share(bool on) {
  sharing_ = on;
  if (!on) shared_ = decltype(shared_)();
}

TermId Terms::add(Term term) {
  spend(1);
  term.origin = origin;
  const auto id = static_cast<TermId>(terms_.size());
  if (sharing_) {
    if (const auto [entry, added] = shared_.try_emplace(term, id); !added) return entry->second;
  }
  terms_.push_back(term);
  return id;
}

TermId Terms::make(Term term, std::span<const TermId> operands) {
  term.quiet = quiet;
  for (std::size_t i = 0; i < operands.size() && operands[i] != no_term; ++i) {
    term.operands.at(i) = operands[i];
    term.variability = std::max(term.variability, terms_[operands[i]].variability);
  }
  return add(term);
}

TermId Terms::literal(double number, Sort sort) {
  if (sort.base == Base::boolean) return number != 0 ? yes : no;
  // The expression graph has no -0 either.
  return add({.sort = sort, .number = number == 0 ? 0 : number});
}

TermId Terms::text(std::string content) {
  spend(content.size() / sizeof(Term));
  texts_.push_back(std::move(content));
  return add({.form = Form::text,
              .index = static_cast<std::uint32_t>(texts_.size() - 1),
              .sort = {Base::string}});
}

TermId Terms::record(const Class& definition, std::vector<Value> fields, bool declared) {
  for (const Value& field : fields) spend(1 + field.terms.size());
  records_.push_back(std::move(fields));
  return add({.form = Form::record,
              .declared = declared,
              .index = static_cast<std::uint32_t>(records_.size() - 1),
              .sort = {Base::record, &definition}});
}

void Terms::require(TermId id, Sort sort) const {
  if (sort.accepts(terms_[id].sort)) return;
  fail(fmt::format("{} has a value of type {} where {} is needed; change one of the types",
                   quoted(), terms_[id].sort.name(), sort.name()));
}

TermId Terms::convert(TermId id, Sort sort) {
  require(id, sort);
  Term term = terms_[id];
  if (term.sort.base == sort.base) return id;
  term.sort = sort;
  return add(term);
}

Sort Terms::common(TermId a, TermId b) const {
  const Sort sort = terms_[b].sort.accepts(terms_[a].sort) ? terms_[b].sort : terms_[a].sort;
  require(b, sort);
  return sort;
}

TermId Terms::apply(Kind operation, TermId a, TermId b) {
  if (operation >= Kind::logical_not) return logic(operation, a, b);
  if (operation >= Kind::less) return compare(operation, a, b);
  if (operation == Kind::add && terms_[a].sort.base == Base::string) {
    return make({.form = Form::operation, .operation = operation, .sort = common(a, b)}, {{a, b}});
  }
  return arithmetic(operation, a, b);
}

// Products with zero vanish, so that a sparse matrix gives sparse equations.
TermId Terms::arithmetic(Kind operation, TermId a, TermId b) {
  const TermId second = b == no_term ? a : b;
  require(a, {});
  require(second, {});
  const Term x = terms_[a];
  const Term y = terms_[second];
  const Sort sort = operation >= Kind::divide ? Sort{} : common(a, second);
  if (x.is_literal() && y.is_literal()) {
    return literal(calculate(operation, x.number, y.number), sort);
  }
  const bool is_sum = operation == Kind::add || operation == Kind::subtract;
  const double neutral = is_sum ? 0 : 1;
  if (is_number(y, neutral) && x.sort == sort) return a;
  if (operation == Kind::multiply && (is_number(x, 0) || is_number(y, 0))) return literal(0, sort);
  if (is_number(x, neutral) && y.sort == sort) {
    if (operation == Kind::add || operation == Kind::multiply) return b;
    if (operation == Kind::subtract) return arithmetic(Kind::negate, b, no_term);
  }
  return make({.form = Form::operation, .operation = operation, .sort = sort}, {{a, b}});
}

TermId Terms::compare(Kind operation, TermId a, TermId b) {
  const Sort sort = common(a, b);
  if (sort.base == Base::record) fail(quoted() + " compares records; compare their fields");
  if (terms_[a].is_literal() && terms_[b].is_literal()) {
    return holds(operation, terms_[a].number, terms_[b].number) ? yes : no;
  }
  if (sort.base == Base::real && operation >= Kind::equal) {
    const TermId below = compare(Kind::less_equal, a, b);
    const TermId same = both(below, compare(Kind::greater_equal, a, b));
    return operation == Kind::equal ? same : invert(same);
  }
  return make({.form = Form::operation, .operation = operation, .sort = {Base::boolean}}, {{a, b}});
}

TermId Terms::logic(Kind operation, TermId a, TermId b) {
  require(a, {Base::boolean});
  if (operation == Kind::logical_not) {
    if (a == yes || a == no) return a == yes ? no : yes;
  } else {
    require(b, {Base::boolean});
    const TermId decisive = operation == Kind::logical_or ? yes : no;
    if (a == decisive || b == decisive) return decisive;
    if (terms_[a].is_literal() || a == b) return b;
    if (terms_[b].is_literal()) return a;
  }
  return make({.form = Form::operation, .operation = operation, .sort = {Base::boolean}}, {{a, b}});
}

TermId Terms::choose(TermId condition, TermId then, TermId otherwise) {
  require(condition, {Base::boolean});
  if (condition == yes || condition == no) return condition == yes ? then : otherwise;
  if (then == condition) then = yes;
  if (otherwise == condition) otherwise = no;
  if (then == otherwise) return then;
  const Term a = terms_[then];
  const Term b = terms_[otherwise];
  if (a.form >= Form::unset || b.form >= Form::unset) {
    return choose_unset(condition, then, otherwise);
  }
  const Sort sort = common(then, otherwise);
  if (sort.base == Base::record) return choose_records(condition, then, otherwise);
  if (a.is_literal() && b.is_literal() && a.number == b.number) return literal(a.number, sort);
  if (then == yes && otherwise == no) return condition;
  return make({.form = Form::operation, .operation = Kind::choose, .sort = sort},
              {{condition, then, otherwise}});
}

TermId Terms::choose_records(TermId condition, TermId then, TermId otherwise) {
  std::vector<Value> result = fields(then);
  for (std::size_t i = 0; i < result.size(); ++i) {
    const Value& other = fields(otherwise)[i];
    if (other.shape != result[i].shape) {
      fail(quoted() + " chooses between records of different sizes; give them the same sizes");
    }
    for (std::size_t k = 0; k < other.terms.size(); ++k) {
      result[i].terms[k] = choose(condition, result[i].terms[k], other.terms[k]);
    }
  }
  return record(*terms_[then].sort.definition, std::move(result));
}

TermId Terms::choose_unset(TermId condition, TermId then, TermId otherwise) {
  const auto split = [&](TermId id) -> std::pair<TermId, TermId> {
    const Term& term = terms_[id];
    if (term.form == Form::partial) return {term.operands[0], term.operands[1]};
    return term.form == Form::unset ? std::pair(no, no_term) : std::pair(yes, id);
  };
  const auto [a_set, a] = split(then);
  const auto [b_set, b] = split(otherwise);
  if (a == no_term && b == no_term) return then;
  const TermId value = choose(condition, a == no_term ? b : a, b == no_term ? a : b);
  const TermId is_set = choose(condition, a_set, b_set);
  if (is_set == yes) return value;
  return make({.form = Form::partial, .sort = terms_[value].sort}, {{is_set, value}});
}

TermId Terms::call(Builtin builtin, std::span<const TermId> arguments) {
  Term term{.form = Form::call, .index = static_cast<std::uint32_t>(builtin)};
  if (builtin == Builtin::der || builtin == Builtin::pre || builtin == Builtin::edge ||
      builtin == Builtin::change) {
    const Term operand = terms_[arguments[0]];
    if (operand.sort.base == Base::record || operand.sort.base == Base::string) {
      fail(quoted() + " takes no record or string; apply it to each number");
    }
    term.sort = builtin == Builtin::pre ? operand.sort : Sort{};
    if (builtin == Builtin::edge || builtin == Builtin::change) term.sort = {Base::boolean};
    if (!operand.is_fixed()) return make(term, arguments);
    return builtin == Builtin::pre ? arguments[0] : literal(0, term.sort);
  }
  if (builtin == Builtin::reinit || builtin == Builtin::terminate) return make(term, arguments);
  if (builtin == Builtin::min || builtin == Builtin::max) {
    term.sort = common(arguments[0], arguments[1]);
    if (term.sort.base == Base::string || term.sort.base == Base::record) require(arguments[0], {});
  } else {
    for (const TermId argument : arguments) require(argument, {});
  }
  if (builtin == Builtin::abs || builtin == Builtin::div || builtin == Builtin::mod ||
      builtin == Builtin::rem) {
    term.sort = common(arguments.front(), arguments.back());
  } else if (builtin == Builtin::sign || builtin == Builtin::integer) {
    term.sort = {Base::integer};
  } else if (builtin >= Builtin::initial && builtin <= Builtin::sample) {
    if (builtin != Builtin::delay) term.sort = {Base::boolean};
    term.variability = Variability::continuous;
  }
  if (std::ranges::all_of(arguments, [&](TermId id) { return terms_[id].is_literal(); })) {
    std::array<double, 3> numbers{};
    for (std::size_t i = 0; i < arguments.size(); ++i) numbers.at(i) = terms_[arguments[i]].number;
    if (const auto result = calculate(builtin, numbers)) return literal(*result, term.sort);
  }
  return make(term, arguments);
}

std::size_t Terms::count(const Shape& shape) const {
  if (shape.size() > rank_limit) {
    fail(fmt::format("{} has more than {} dimensions; use fewer", quoted(), rank_limit));
  }
  // An empty dimension does not excuse the others, over which loops still run.
  std::size_t extent = 1;
  for (const std::size_t size : shape) {
    extent *= std::clamp<std::size_t>(size, 1, element_limit + 1);
    if (extent > element_limit) {
      fail(
          fmt::format("{} makes an array of more than {} elements, which is the limit; make it "
                      "smaller",
                      quoted(), element_limit));
    }
  }
  return std::ranges::find(shape, 0U) == shape.end() ? extent : 0;
}

void Terms::spend(std::size_t work) {
  work_ += work;
  if (work_ > work_limit) {
    fail(
        fmt::format("writing out the model's arrays, loops and calls takes more than {} "
                    "operations, which is the limit; make them smaller",
                    work_limit));
  }
}

void Terms::fail(const std::string& message) const { tree_.fail(here(), message); }

std::string Terms::quoted() const {
  return origin == no_node ? "this" : fmt::format("'{}'", tree_.excerpt(origin));
}

}  // namespace saltus::modelica::expansion
