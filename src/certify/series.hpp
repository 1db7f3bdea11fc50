// The Taylor coefficients in time of a tape's results, along the branches that some ranges decided.
#pragma once

#include "certify/ranges.hpp"

namespace saltus::certify {

/// Unbounded unless the function is smooth there.
inline Interval apply_smoothly(const Function& f, const Interval& x) {
  return is_smooth(f, x) ? value(f, x) : Interval::whole();
}

template <class T>
class Series {
 public:
  /// Every result must flow. `fixed(place)` gives an instruction that does not move.
  template <class Fixed>
  void begin(const Tape& tape, const Ranges& ranges, std::size_t order, const Fixed& fixed) {
    tape_ = &tape;
    width_ = order + 1;
    sources_.assign(tape.code.size(), nowhere);
    values_.resize(tape.code.size() * width_);
    moves_.assign(tape.code.size(), 0);
    live_.clear();
    for (std::vector<Place> wanted = tape.results; !wanted.empty();) {
      const Place place = wanted.back();
      wanted.pop_back();
      if (sources_[place] != nowhere) continue;
      Place source = place;
      while (tape.code[source].moves && ranges.entries[source].same != nowhere)
        source = ranges.entries[source].same;
      sources_[place] = source;
      const Instruction& own = tape.code[place];
      if (source != place) {
        wanted.push_back(source);
      } else if (!own.moves || ranges.entries[place].is_flat) {
        values_[place * width_] = own.moves ? T(ranges[place]) : fixed(place);
      } else {
        moves_[place] = 1;
        live_.push_back(place);
        wanted.insert(wanted.end(), {own.a, own.op == Instruction::function ? own.slope : own.b});
      }
    }
    std::ranges::sort(live_);
  }

  /// Finds the coefficients `k`, after those below. `variable(index)` gives the variables'.
  template <class Variable>
  void advance(std::size_t k, const Variable& variable) {
    for (const Place place : live_) {
      const Instruction& own = tape_->code[place];
      values_[place * width_ + k] =
          own.op == Instruction::variable ? variable(own.index) : coefficient(own, k);
    }
  }

  const T& result(std::size_t index, std::size_t k) const { return at(tape_->results[index], k); }

 private:
  bool moves(Place place) const { return moves_[sources_[place]] != 0; }
  const T& at(Place place, std::size_t k) const {
    return k > 0 && !moves(place) ? zero_ : values_[sources_[place] * width_ + k];
  }

  T coefficient(const Instruction& own, std::size_t k) const {
    using I = Instruction;
    const Place a = own.a, b = own.b;
    if (own.op == I::neg) return -at(a, k);
    if (own.op == I::add) return at(a, k) + at(b, k);
    if (own.op == I::sub) return at(a, k) - at(b, k);
    if (own.op == I::mul) {
      if (!moves(b)) return at(a, k) * at(b, 0);
      T sum = at(a, 0) * at(b, k);
      for (std::size_t j = 1; j <= k && moves(a); ++j) sum = sum + at(a, j) * at(b, k - j);
      return sum;
    }
    if (k == 0) return apply_smoothly(own.f, at(a, 0));
    if (own.f.kind == Function::power && own.f.exponent == 2) {
      T sum = at(a, 0) * at(a, k);
      for (std::size_t j = 1; 2 * j < k; ++j) sum = sum + at(a, j) * at(a, k - j);
      return k % 2 == 0 ? sum + sum + at(a, k / 2) * at(a, k / 2) : sum + sum;
    }
    // From v' = slope u'.
    T sum = at(a, k) * at(own.slope, 0);
    for (std::size_t j = 1; j < k; ++j)
      sum = sum + T(Interval(static_cast<double>(j)) / static_cast<double>(k)) * at(a, j) *
                      at(own.slope, k - j);
    return sum;
  }

  const Tape* tape_ = nullptr;
  std::size_t width_ = 0;
  std::vector<Place> sources_, live_;
  std::vector<char> moves_;
  std::vector<T> values_;
  T zero_;
};

}  // namespace saltus::certify
