// A tape over a box: each instruction's range, the branches that are decided, and other enclosures.
#pragma once

#include "certify/tape.hpp"

namespace saltus::certify {

Interval range_of(const Instruction& own, const Interval& a, const Interval& b, const Interval& c);
/// Whether its operands may leave its domain.
bool is_doubtful(const Instruction& own, const Interval& a, const Interval& b);

struct Ranges {
  struct Entry {
    Interval range;
    Place same = nowhere;   ///< An operand that it equals throughout the box.
    Place doubt = nowhere;  ///< An instruction behind it that may be undefined.
    bool is_flat = false;   ///< A test or a staircase that is constant here.
    bool is_smooth = true;
    bool flows = true;  ///< Smooth in the variables that move.
  };
  std::vector<Entry> entries;

  void find(const Tape& tape, std::span<const Interval> variables);
  /// The next one, once those before it are known.
  Entry next(const Instruction& own, std::span<const Interval> variables) const;

  const Interval& operator[](Place place) const { return entries[place].range; }
  /// Of any result, or `nowhere`.
  Place doubt(const Tape& tape) const;
};

/// Every instruction as a `T`. Its ranges and the intervals narrow each other.
template <class T>
void enclose(const Tape& tape, std::span<const T> variables, std::span<const Interval> box,
             Ranges& ranges, std::vector<T>& values) {
  using I = Instruction;
  ranges.entries.resize(tape.code.size());
  values.resize(tape.code.size());
  for (std::size_t k = 0; k < tape.code.size(); ++k) {
    const I& own = tape.code[k];
    Ranges::Entry& entry = ranges.entries[k] = ranges.next(own, box);
    const T &a = values[own.a], &b = values[own.b];
    const auto value = [&]() -> T {
      if (own.op == I::variable) return variables[own.index];
      if (entry.same != nowhere) return values[entry.same];
      if (entry.range.is_empty() || entry.is_flat) return T(entry.range);
      if (own.op == I::neg) return -a;
      if (own.op == I::add) return a + b;
      if (own.op == I::sub) return a - b;
      if (own.op == I::mul) return a * b;
      if (own.op == I::function) return apply_within(own.f, a, ranges[own.a]);
      if (own.op == I::max) return b + apply_within({Function::relu}, values[own.c], ranges[own.c]);
      return T(entry.range);
    };
    values[k] = value();
    entry.range = intersection(entry.range, values[k].range());
    values[k] = narrowed(std::move(values[k]), entry.range);
  }
}

}  // namespace saltus::certify

namespace saltus::bound {

/// For the types that carry their narrowed range themselves.
template <detail::Enclosure X>
X apply_within(const detail::Function& f, const X& x, const Interval& /*range*/) {
  return apply(f, x);
}

}  // namespace saltus::bound
