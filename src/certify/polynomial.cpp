#include "certify/polynomial.hpp"

#include <numeric>

#include "certify/series.hpp"

namespace saltus::certify {
namespace {

using bound::detail::epsilon;
constexpr std::size_t highest_order = 8;

// Covers the rounding of a sum of products of a few hundred numbers that are not negative.
double rounded_up(double sum) { return sum * (1 + 512 * epsilon); }

// The Taylor coefficients of f, anywhere in x.
Box coefficients(const Function& f, const Interval& x, std::size_t order) {
  struct Expansion {
    Tape tape;
    Ranges ranges;
    Series<Interval> series;
  };
  thread_local std::map<std::pair<int, double>, Expansion> known;
  Expansion& own = known[{f.kind, f.exponent}];
  if (own.tape.code.empty()) {
    const expr::Graph none;
    TapeWriter writer(none, 0);
    own.tape = writer.finish({writer.apply(f, writer.variable(0))}, true);
  }
  own.ranges.find(own.tape, {&x, 1});
  own.series.begin(own.tape, own.ranges, order, [&](Place place) { return own.ranges[place]; });
  Box found(order + 1);
  for (std::size_t k = 0; k <= order; ++k) {
    own.series.advance(
        k, [&](std::size_t /*variable*/) { return k == 0 ? x : Interval(k == 1 ? 1 : 0); });
    found[k] = own.series.result(0, k);
  }
  return found;
}

}  // namespace

Basis::Basis(std::size_t count, std::size_t wanted) : variables(count) {
  // A monomial is the sorted list of its factors.
  std::vector<std::vector<std::size_t>> all{{}};
  for (std::size_t first = 0; order < std::min(wanted, highest_order); ++order) {
    const std::size_t end = all.size();
    for (std::size_t k = first; k < end && all.size() <= capacity; ++k) {
      for (std::size_t i = all[k].empty() ? 0 : all[k].back(); i < count; ++i)
        all.emplace_back(std::vector(all[k])).push_back(i);
    }
    first = end;
    if (all.size() <= capacity) continue;
    all.resize(end);
    break;
  }
  for (const std::vector<std::size_t>& own : all) {
    degrees.push_back(own.size());
    is_even.push_back(std::ranges::all_of(
        own, [&](std::size_t i) { return std::ranges::count(own, i) % 2 == 0; }));
    std::vector<std::uint8_t>& row = products.emplace_back();
    for (const std::vector<std::size_t>& other : all) {
      if (own.size() + other.size() > order) break;
      std::vector<std::size_t> both(own.size() + other.size());
      std::ranges::merge(own, other, both.begin());
      row.push_back(static_cast<std::uint8_t>(std::ranges::find(all, both) - all.begin()));
    }
  }
}

Polynomial::Polynomial(const Interval& range)
    : error_(range.is_bounded() ? range.radius() : HUGE_VAL) {
  terms_[0] = range.is_bounded() ? range.middle() : 0;
}

Polynomial::Polynomial(const Basis& basis, std::size_t index, const Interval& range)
    : basis_(&basis) {
  terms_[0] = range.middle();
  terms_[1 + index] = range.radius();
}

Polynomial Polynomial::with_error(double error) const {
  Polynomial copy = *this;
  copy.error_ = error;
  return copy;
}

Interval Polynomial::from(std::size_t first) const {
  double below = error_, above = error_;
  for (std::size_t k = first; k < size(); ++k) {
    below += basis_->is_even[k] && terms_[k] > 0 ? 0 : std::abs(terms_[k]);
    above += basis_->is_even[k] && terms_[k] < 0 ? 0 : std::abs(terms_[k]);
  }
  return std::isfinite(below + above + terms_[0]) ? Interval(-rounded_up(below), rounded_up(above))
                                                  : Interval::whole();
}

Interval Polynomial::without_linear() const {
  const Interval rest = from(basis_ != nullptr ? 1 + basis_->variables : 1);
  return rest.is_bounded() ? rest + terms_[0] : rest;
}

Polynomial operator-(Polynomial a) {
  for (std::size_t k = 0; k < a.size(); ++k) a.terms_[k] = -a.terms_[k];
  return a;
}

Polynomial Polynomial::sum(const Polynomial& a, double sign, const Polynomial& b) {
  Polynomial c;
  c.basis_ = a.basis_ != nullptr ? a.basis_ : b.basis_;
  double norm = 0;
  for (std::size_t k = 0, size = c.size(); k < size; ++k)
    norm += std::abs(c.terms_[k] = a.terms_[k] + sign * b.terms_[k]);
  c.error_ = rounded_up(a.error_ + b.error_ + epsilon * norm);
  return std::isfinite(c.error_) ? c : Polynomial(Interval::whole());
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  if (a.basis_ != nullptr && b.basis_ == nullptr) return b * a;
  Polynomial c;
  c.basis_ = b.basis_;
  const std::size_t size = b.size();
  std::array<double, Basis::capacity + 1> tails{};  // Of b's terms, from each on.
  for (std::size_t k = size; k-- > 0;) {
    c.terms_[k] = a.terms_[0] * b.terms_[k];
    tails[k] = tails[k + 1] + std::abs(b.terms_[k]);
  }
  double norm = std::abs(a.terms_[0]), dropped = 0, count = 1;
  for (std::size_t i = 1, end = a.size(); i < end; ++i) {
    const double x = a.terms_[i];
    if (x == 0) continue;
    const std::vector<std::uint8_t>& row = a.basis_->products[i];
    for (std::size_t j = 0; j < row.size(); ++j) c.terms_[row[j]] += x * b.terms_[j];
    dropped += std::abs(x) * tails[row.size()];
    norm += std::abs(x);
    ++count;
  }
  if (norm + a.error_ == 0 || tails[0] + b.error_ == 0) return {};
  constexpr double underflow = 1e-150;  // Large enough that its square is no subnormal.
  c.error_ = rounded_up(dropped + count * epsilon * (norm * tails[0]) + norm * b.error_ +
                        a.error_ * (tails[0] + b.error_) + underflow);
  return std::isfinite(c.error_) ? c : Polynomial(Interval::whole());
}

Polynomial apply_within(const Function& f, const Polynomial& x, const Interval& range) {
  if (f.kind == Function::power && f.exponent == 2) return x * x;
  if (f.is_whole_power() && f.exponent > 2 && f.exponent < 9)
    return x * apply_within({f.kind, f.exponent - 1}, x, range);
  const Interval inside = intersection(range, x.range()), image = value(f, inside),
                 span = hull(inside, x.terms_[0]);
  if (x.basis_ == nullptr || f.kind >= Function::abs || !is_smooth(f, span))
    return Polynomial(image);
  const std::size_t order = x.basis_->order;
  const Interval rest = coefficients(f, span, order + 1).back() *
                        pow(span - x.terms_[0], static_cast<double>(order + 1));
  const Box at_centre = coefficients(f, x.terms_[0], order);
  Polynomial step = x, sum(at_centre[order]);
  step.terms_[0] = 0;
  for (std::size_t k = order; k-- > 0;) sum = sum * step + Polynomial(at_centre[k]);
  return narrowed(sum + Polynomial(rest), image);
}

std::vector<double> minimise_on_cube(std::span<const double> g, std::span<const double> h) {
  const std::size_t n = g.size();
  std::vector<double> x(n);
  for (int sweep = 0; sweep < 2000; ++sweep) {
    double moved = 0;
    for (std::size_t i = 0; i < n; ++i) {
      const double slope = std::inner_product(x.begin(), x.end(), &h[i * n], g[i]);
      const double next =
          slope == 0 ? x[i] : std::clamp(x[i] - 1.5 * slope / std::abs(h[i * n + i]), -1.0, 1.0);
      moved += std::abs(next - x[i]);
      x[i] = std::isnan(next) ? 0 : next;
    }
    if (!(moved > 1e-9)) break;
  }
  return x;
}

// Cholesky's method picks the squares, around the least point. Any others would be valid too.
Polynomial Polynomial::flattened() const {
  if (basis_ == nullptr || basis_->order < 2 || !std::isfinite(error_)) return *this;
  const std::size_t n = basis_->variables;
  std::vector<double> rest(n * n), hessian(n * n);
  for (std::size_t k = 0; k < n * n; ++k)
    rest[k] = terms_[basis_->products[1 + k / n][1 + k % n]] / (k / n == k % n ? 1 : 2);
  std::vector<Polynomial> forms;
  for (std::size_t round = 0; round < n; ++round) {
    std::size_t pivot = 0;
    for (std::size_t i = 1; i < n; ++i)
      pivot = rest[i * (n + 1)] > rest[pivot * (n + 1)] ? i : pivot;
    if (!(rest[pivot * (n + 1)] > 1e-12 * beyond_constant().magnitude())) break;
    Polynomial& form = forms.emplace_back(*basis_, 0, 0);
    for (std::size_t i = 0; i < n; ++i)
      form.terms_[1 + i] = rest[pivot * n + i] / std::sqrt(rest[pivot * (n + 1)]);
    for (std::size_t k = 0; k < n * n; ++k) {
      rest[k] -= form.terms_[1 + k / n] * form.terms_[1 + k % n];
      hessian[k] += 2 * form.terms_[1 + k / n] * form.terms_[1 + k % n];
    }
  }
  const std::vector<double> least = minimise_on_cube(std::span(terms_).subspan(1, n), hessian);
  Polynomial flat = *this;
  for (Polynomial& form : forms) {
    form.terms_[0] = -std::inner_product(least.begin(), least.end(), &form.terms_[1], 0.0);
    flat = flat - form * form;
  }
  return flat;
}

}  // namespace saltus::certify
