#include "linalg/frontal/frontal_lu.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace saltus::linalg {
namespace {

using Front = FrontTree::Front;

constexpr std::size_t widest_solve = 8;

std::size_t update_size(const Front& front) { return front.height * padded(front.height); }
// Whole packs can be read from the first column and from the first later one.
std::size_t stride_of(const Front& front) { return padded(front.side()) + 4; }

}  // namespace

FrontalLu::FrontalLu(std::shared_ptr<const FrontTree> tree, bool is_complex)
    : tree_(std::move(tree)), is_complex_(is_complex), parts_(is_complex ? 2 : 1) {
  std::size_t factors = 0, stack = 0, highest = 0, longest = 0;
  for (const Front& front : tree_->fronts) {
    factors += front.factor_size();
    for (const std::uint32_t child : front.children) stack -= update_size(tree_->fronts[child]);
    highest = std::max(highest, stack += update_size(front));
    longest = std::max(longest, stride_of(front));
  }
  factors_.resize(parts_ * factors);
  updates_.resize(parts_ * highest);
  whole_.resize(parts_ * longest * longest);
  pivots_.resize(parts_ * FrontTree::widest * FrontTree::widest);
  panel_.resize(parts_ * FrontTree::widest * longest);
  gathered_.resize(parts_ * widest_solve * longest);
}

void FrontalLu::copy(const Block& to, const Block& from, std::size_t rows, std::size_t columns,
                     double sign) const {
  for (std::size_t part = 0; part < parts_; ++part) {
    for (std::size_t i = 0; i < rows; ++i) {
      double* const target = to.at(i) + part * to.plane;
      const double* const source = from.at(i) + part * from.plane;
      for (std::size_t j = 0; j < columns; ++j) target[j] = sign * source[j];
    }
  }
}

void FrontalLu::add_update(const Front& child, const Block& update, const Block& whole) const {
  const std::uint32_t* const slots = tree_->in_parent.data() + child.below;
  for (std::size_t part = 0; part < parts_; ++part) {
    for (std::size_t i = 0; i < child.height; ++i) {
      double* const target = whole.at(slots[i]) + part * whole.plane;
      const double* const source = update.at(i) + part * update.plane;
#pragma GCC unroll 4
      for (std::size_t j = 0; j < child.height; ++j) target[slots[j]] += source[j];
    }
  }
}

void FrontalLu::eliminate(const Front& front, const Block& whole, std::size_t offset,
                          const Block& update) {
  const std::size_t w = front.width, h = front.height;
  const Block upper = block(factors_, offset, front.side());
  const Block lower = block(factors_, offset + w * front.side(), w);
  const Block pivots = block(pivots_, 0, padded(w));
  copy(pivots, whole, w, padded(w));
  invert_negated(pivots, w, is_complex_);
  copy(upper, pivots, w, w, -1);

  const Block right = block(panel_, 0, padded(h)), rest = whole.from(w, w);
  multiply({is_complex_, w, w, padded(h)}, right, nullptr, pivots, whole.from(0, w));
  copy(upper.from(0, w), right, w, h);
  multiply({is_complex_, h, w, padded(h)}, update, &rest, whole.from(w), right);

  const Block left = block(panel_, 0, padded(w));
  multiply({is_complex_, h, w, padded(w)}, left, nullptr, whole.from(w), pivots);
  copy(lower, left, h, w);
}

bool FrontalLu::factor(std::complex<double> shift, const double* entries) {
  std::size_t offset = 0, stack = 0, source = 0;
  for (std::size_t f = 0; f < tree_->fronts.size(); ++f) {
    const Front& front = tree_->fronts[f];
    const Block whole = block(whole_, 0, stride_of(front));
    for (std::size_t part = 0; part < parts_; ++part) {
      double* const first = whole.first + part * whole.plane;
      std::fill_n(first, front.side() * whole.down, 0.0);
      for (std::size_t i = 0; i < front.width; ++i) {
        first[i * (whole.down + 1)] = part == 0 ? shift.real() : shift.imag();
      }
    }
    for (; source < tree_->source_ends[f]; ++source) {
      const auto [entry, row, column] = tree_->sources[source];
      *whole.at(row, column) -= entries[entry];
    }
    for (auto child = front.children.rbegin(); child != front.children.rend(); ++child) {
      const Front& below = tree_->fronts[*child];
      stack -= update_size(below);
      add_update(below, block(updates_, stack, padded(below.height)), whole);
    }
    eliminate(front, whole, offset, block(updates_, stack, padded(front.height)));
    stack += update_size(front);
    offset += front.factor_size();
  }
  return passes_test(shift, entries);
}

// Each equation's residual is set against the size of its terms, so their scales do not matter.
bool FrontalLu::passes_test(std::complex<double> shift, const double* entries) {
  const std::size_t n = tree_->order.size();
  const auto side = [](std::size_t i) { return static_cast<double>(i * 37 % 101) - 50.5; };
  const auto size_of = [](std::complex<double> z) {
    return std::abs(z.real()) + std::abs(z.imag());
  };
  Array x(2 * n), sizes(n);
  for (std::size_t i = 0; i < n; ++i) x[i] = side(i);
  solve(x.data(), 1);
  std::vector<std::complex<double>> residuals(n);
  for (std::size_t k = 0; k < tree_->pattern.size(); ++k) {
    const auto [row, column] = tree_->pattern[k];
    const std::complex<double> term(entries[k] * x[column], entries[k] * x[n + column]);
    residuals[row] += term;
    sizes[row] += size_of(term);
  }
  for (std::size_t i = 0; i < n; ++i) {
    const std::complex<double> term = shift * std::complex(x[i], x[n + i]);
    const double size = sizes[i] + size_of(term);
    if (!(size_of(residuals[i] + side(i) - term) < 1e-6 * size)) return false;
  }
  return true;
}

template <std::size_t Width>
void FrontalLu::substitute(double* sides, bool transposed) {
  const std::size_t n = tree_->order.size();
  x_.resize(std::max(x_.size(), parts_ * n * Width));
  const Block x = block(x_, 0, Width), gathered = block(gathered_, 0, Width);
  const auto each_part = [&](std::size_t count, const auto& move) {
    for (std::size_t part = 0; part < parts_; ++part) {
      for (std::size_t i = 0; i < count; ++i) move(i, part);
    }
  };
  const auto lanes = [](const Block& of, std::size_t i, std::size_t part) -> auto& {
    return pack_at<Width>(of.first + i * Width + part * of.plane);
  };
  // The conjugate transpose solves conjugated numbers by the plain one.
  const auto sign = [&](std::size_t part) { return transposed && part == 1 ? -1.0 : 1.0; };
  const Block given{sides, n * Width, Width};
  each_part(n, [&](std::size_t i, std::size_t part) {
    lanes(x, i, part) = sign(part) * lanes(given, tree_->order[i], part);
  });

  std::size_t offset = 0;
  for (const Front& front : tree_->fronts) {
    const std::size_t w = front.width, h = front.height;
    const Block own = x.from(front.first), later = gathered.from(w);
    if (transposed) {
      multiply({is_complex_, w + h, w, Width}, gathered, nullptr,
               block(factors_, offset, w + h).transposed(), own);
      copy(own, gathered, 1, w * Width);
    } else {
      multiply({is_complex_, h, w, Width}, later, nullptr, block(factors_, offset + w * (w + h), w),
               own);
    }
    const std::uint32_t* const below = tree_->below.data() + front.below;
    each_part(h, [&](std::size_t i, std::size_t part) {
      lanes(x, below[i], part) += lanes(later, i, part);
    });
    offset += front.factor_size();
  }
  for (auto front = tree_->fronts.rbegin(); front != tree_->fronts.rend(); ++front) {
    const std::size_t w = front->width, h = front->height;
    const Block own = x.from(front->first), later = gathered.from(w);
    const std::uint32_t* const below = tree_->below.data() + front->below;
    offset -= front->factor_size();
    each_part(h, [&](std::size_t i, std::size_t part) {
      lanes(later, i, part) = lanes(x, below[i], part);
    });
    if (transposed) {
      multiply({is_complex_, w, h, Width}, own, &own,
               block(factors_, offset + w * (w + h), w).transposed(), later);
    } else {
      each_part(w, [&](std::size_t i, std::size_t part) {
        lanes(gathered, i, part) = lanes(own, i, part);
      });
      multiply({is_complex_, w, w + h, Width}, own, nullptr, block(factors_, offset, w + h),
               gathered);
    }
  }
  each_part(n, [&](std::size_t i, std::size_t part) {
    lanes(given, tree_->order[i], part) = sign(part) * lanes(x, i, part);
  });
}

void FrontalLu::solve(double* sides, std::size_t width) {
  if (width == widest_solve) return substitute<widest_solve>(sides, false);
  if (width == 4) return substitute<4>(sides, false);
  substitute<1>(sides, false);
}

void FrontalLu::solve_transposed(double* side) { substitute<1>(side, true); }

}  // namespace saltus::linalg
