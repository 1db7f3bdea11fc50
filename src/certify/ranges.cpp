#include "certify/ranges.hpp"

namespace saltus::certify {
namespace {

using I = Instruction;
namespace detail = bound::detail;

Interval truth(bool may_hold, bool may_fail) {
  return {may_fail ? 0.0 : 1.0, may_hold ? 1.0 : 0.0};
}

Place decided(const I& own, const Interval& a, const Interval& b, const Interval& c) {
  const auto either = [&](bool is_first, bool is_second) {
    return is_first ? own.a : is_second ? own.b : nowhere;
  };
  if (own.op == I::function && own.f.kind == Function::abs)
    return either(a.lower() >= 0, a.upper() <= 0);
  if (own.op == I::max) return either(c.lower() >= 0, c.upper() <= 0);
  if (own.op == I::select) return either(!c.contains(0), c.is_point());
  return (own.op == I::pow && a.lower() > 0) || (own.op == I::atan2 && b.lower() > 0) ? own.c
                                                                                      : nowhere;
}

}  // namespace

// clang-format off
Interval range_of(const I& own, const Interval& a, const Interval& b, const Interval& c) {
  switch (own.op) {
    case I::constant: case I::variable: break;
    case I::neg: return -a;
    case I::add: return a + b;
    case I::sub: return a - b;
    case I::mul: return a * b;
    case I::function: return detail::value(own.f, a);
    case I::negative: return truth(a.lower() < 0, !(a.upper() < 0));
    case I::at_most_zero: return truth(a.lower() <= 0, !(a.upper() <= 0));
    case I::zero: return truth(a.contains(0), !(a.is_point() && a.contains(0)));
    case I::max: return detail::maximum(a, b);
    case I::select: return !c.contains(0) ? a : c.is_point() ? b : hull(a, b);
    case I::pow: return detail::general_power(a, b);
    case I::atan2: return detail::angle(a, b);
  }
  return own.value;
}
// clang-format on

bool is_doubtful(const I& own, const Interval& a, const Interval& b) {
  if (own.op == I::pow) return !(a.lower() > 0 || (a.lower() == 0 && b.lower() > 0));
  return own.op == I::function && !detail::is_defined(own.f, a);
}

Ranges::Entry Ranges::next(const I& own, std::span<const Interval> variables) const {
  if (own.op <= I::variable) return {own.op == I::constant ? own.value : variables[own.index]};
  const Entry &a = entries[own.a], &b = entries[own.b], &c = entries[own.c];
  Entry entry{.range = range_of(own, a.range, b.range, c.range),
              .doubt = std::min(a.doubt, b.doubt),
              .is_smooth = a.is_smooth && b.is_smooth,
              .flows = a.flows && b.flows};
  if (own.op <= I::mul) return entry;
  if (own.op == I::select) entry.doubt = std::min(entry.doubt, c.doubt);
  entry.same = decided(own, a.range, b.range, c.range);
  // Where a value is undefined, a run has NaN or infinity, and a test of that may give anything.
  const bool is_test = own.op >= I::negative && own.op <= I::zero;
  if (is_test && entry.doubt != nowhere) entry.range = {0, 1};
  if (entry.same != nowhere) {
    const Entry& chosen = entries[entry.same];
    return {intersection(entry.range, chosen.range),
            entry.same,
            own.op == I::select ? std::min(chosen.doubt, c.doubt) : entry.doubt,
            false,
            chosen.is_smooth,
            chosen.flows};
  }
  if (entry.doubt == nowhere && is_doubtful(own, a.range, b.range))
    entry.doubt = static_cast<Place>(own.index);
  entry.is_flat =
      entry.range.is_point() && entry.doubt == nowhere && (is_test || own.f.is_stepped());
  const bool is_gentle = own.op == I::function && detail::is_smooth(own.f, a.range);
  entry.is_smooth = entry.is_flat || (entry.is_smooth && is_gentle);
  entry.flows = entry.is_flat || !own.moves || (entry.flows && is_gentle);
  return entry;
}

void Ranges::find(const Tape& tape, std::span<const Interval> variables) {
  entries.resize(tape.code.size());
  for (std::size_t k = 0; k < entries.size(); ++k) entries[k] = next(tape.code[k], variables);
}

Place Ranges::doubt(const Tape& tape) const {
  Place found = nowhere;
  for (const Place result : tape.results) found = std::min(found, entries[result].doubt);
  return found;
}

}  // namespace saltus::certify
