// Vigna's xorshift generators, with the library's constants and layout of the state. Integers are
// held as doubles, so words are written out in bits, and sums in digits that stay exact.
#include "modelica/expand/random.hpp"

#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

namespace saltus::modelica::expansion {
namespace {

class Words {
 public:
  using Word = std::array<TermId, 64>;  // Lowest bit first.

  explicit Words(Terms& terms) : terms_(terms) {}

  // From two signed Integers of 32 bits, the lower first.
  Word read(std::span<const TermId> halves) {
    Word word{};
    split(halves[0], std::span(word).first(32));
    split(halves[1], std::span(word).last(32));
    return word;
  }

  void write(const Word& word, std::vector<TermId>& halves) {
    halves.push_back(signed_half(word, 0));
    halves.push_back(signed_half(word, 32));
  }

  // In [0, 1].
  TermId fraction(const Word& word) {
    const TermId high = scaled(signed_half(word, 32), -32), low = scaled(join(word, 0, 32), -64);
    return add(add(high, low), terms_.literal(0.5));
  }

  // a ^ (b << shift), where a negative shift goes to the right.
  Word mix(Word a, const Word& b, int shift) {
    for (int k = std::max(shift, 0); k < std::min(64, 64 + shift); ++k) {
      a.at(k) = terms_.call(Builtin::abs, terms_.apply(Kind::subtract, a.at(k), b.at(k - shift)));
    }
    return a;
  }

  Word sum(const Word& a, const Word& b) {
    return by_digits([&](int k) { return add(digit(a, k), digit(b, k)); });
  }

  Word product(const Word& a, std::uint64_t factor) {
    return by_digits([&](int k) {
      TermId column = terms_.integer(0);
      for (int j = 0; j <= k; ++j) {
        const auto part = static_cast<double>(factor >> (digit_bits * (k - j)) & 0xffffU);
        column = add(column, times(part, digit(a, j)));
      }
      return column;
    });
  }

 private:
  static constexpr int digit_bits = 16;

  TermId add(TermId a, TermId b) { return terms_.apply(Kind::add, a, b); }
  TermId times(double factor, TermId a) {
    return terms_.apply(Kind::multiply, terms_.integer(factor), a);
  }
  TermId scaled(TermId a, int exponent) {
    return terms_.apply(Kind::multiply, terms_.literal(std::ldexp(1, exponent)), a);
  }

  // Returns what is left above the bits.
  TermId split(TermId number, std::span<TermId> bits) {
    TermId rest = terms_.call(Builtin::integer, number);
    for (TermId& bit : bits) {
      const TermId above = terms_.call(Builtin::integer, scaled(rest, -1));
      bit = add(std::exchange(rest, above), times(-2, above));
    }
    return rest;
  }

  TermId join(const Word& word, int first, int count) {
    TermId number = terms_.integer(0);
    for (int k = 0; k < count; ++k)
      number = add(number, times(std::ldexp(1, k), word.at(first + k)));
    return number;
  }
  TermId digit(const Word& word, int k) { return join(word, digit_bits * k, digit_bits); }
  TermId signed_half(const Word& word, int first) {
    return add(join(word, first, 31), times(-0x1p31, word.at(first + 31)));
  }

  template <class Column>
  Word by_digits(const Column& column) {
    Word word{};
    TermId carry = terms_.integer(0);
    for (std::size_t k = 0; k < word.size() / digit_bits; ++k) {
      carry = split(add(carry, column(static_cast<int>(k))),
                    std::span(word).subspan(digit_bits * k, digit_bits));
    }
    return word;
  }

  Terms& terms_;
};

}  // namespace

std::optional<std::vector<Value>> call_generator(Terms& terms, std::string_view function,
                                                 std::span<const Value> inputs) {
  // Only the impure generator, which is refused, would read what this one stores.
  if (function == "ModelicaRandom_setInternalState_xorshift1024star") return std::vector<Value>{};
  const std::size_t halves = function == "ModelicaRandom_xorshift64star"    ? 2
                             : function == "ModelicaRandom_xorshift128plus" ? 4
                                                                            : 0;
  if (halves == 0 || inputs.size() != 1 || inputs[0].shape != Shape{halves}) return std::nullopt;
  const bool was_quiet = std::exchange(terms.quiet, true);
  const std::span<const TermId> state = inputs[0].terms;
  Words words(terms);
  Value next{{halves}, {}};
  Words::Word x = words.read(state);
  if (halves == 2) {
    for (const int shift : {-12, 25, -27}) x = words.mix(x, x, shift);
    x = words.product(x, 2685821657736338717U);
  } else {
    const Words::Word y = words.read(state.subspan(2));
    for (const int shift : {23, -17}) x = words.mix(x, x, shift);
    x = words.sum(words.mix(words.mix(x, y, 0), y, -26), y);
    words.write(y, next.terms);
  }
  words.write(x, next.terms);
  std::vector<Value> results = {Value::of(words.fraction(x)), std::move(next)};
  terms.quiet = was_quiet;
  return results;
}

}  // namespace saltus::modelica::expansion
