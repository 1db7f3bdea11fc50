#include "linalg/frontal/frontal_lu.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace saltus::linalg {
namespace {

using Front = FrontTree::Front;

std::size_t update_size(const Front& front) { return front.height * padded(front.height); }
// Whole packs can be read from the first column and from the first later one.
std::size_t stride_of(const Front& front) { return padded(front.side()) + 4; }

// Appends rows of a block in the form of FrontFactors.
template <std::size_t Count>
double* pack_rows(double* to, const Block& from, std::size_t rows, bool is_complex, double sign) {
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t k = 0; k < Count; ++k) {
      *to++ = sign * *from.at(i, k);
      if (is_complex) *to++ = sign * from.at(i, k)[from.plane];
    }
  }
  return to;
}

}  // namespace

FrontalLu::FrontalLu(std::shared_ptr<const FrontTree> tree, bool is_complex)
    : tree_(std::move(tree)), parts_(is_complex ? 2 : 1) {
  std::size_t lower = 0, upper = 0, stack = 0, highest = 0, longest = 0;
  for (const Front& front : tree_->fronts) {
    lower += front.width * front.height;
    upper += front.width * front.side();
    for (const std::uint32_t child : front.children) stack -= update_size(tree_->fronts[child]);
    highest = std::max(highest, stack += update_size(front));
    longest = std::max(longest, stride_of(front));
  }
  factors_ = {is_complex, Array(parts_ * lower), Array(parts_ * upper)};
  updates_.resize(parts_ * highest);
  whole_.resize(parts_ * longest * longest);
  pivots_.resize(parts_ * FrontTree::widest * FrontTree::widest);
  right_.resize(parts_ * FrontTree::widest * longest);
  left_.resize(right_.size());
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

void FrontalLu::eliminate(const Front& front, const Block& whole, const Block& update) {
  const std::size_t w = front.width, h = front.height;
  const bool is_complex = factors_.is_complex;
  const Block pivots = block(pivots_, 0, padded(w));
  const Block right = block(right_, 0, padded(h)), left = block(left_, 0, padded(w));
  const Block rest = whole.from(w, w);
  invert_negated(pivots, whole, w, is_complex);
  multiply({is_complex, w, w, padded(h)}, right, nullptr, pivots, whole.from(0, w));
  multiply({is_complex, h, w, padded(h)}, update, &rest, whole.from(w), right);
  multiply({is_complex, h, w, padded(w)}, left, nullptr, whole.from(w), pivots);

  for (std::size_t done = 0; done < w; done += strip_++->count) {
    const std::size_t count = strip_->count;
    const auto pack = count == 1   ? pack_rows<1>
                      : count == 2 ? pack_rows<2>
                      : count == 4 ? pack_rows<4>
                                   : pack_rows<8>;
    lower_ = pack(lower_, left.from(0, done), h, is_complex, 1);
    upper_ -= parts_ * count * front.side();
    double* const later = pack(upper_, pivots.from(done).transposed(), w, is_complex, -1);
    pack(later, right.from(done).transposed(), h, is_complex, 1);
  }
}

bool FrontalLu::factor(std::complex<double> shift, const double* entries) {
  strip_ = tree_->strips.data();
  lower_ = factors_.lower.data();
  upper_ = factors_.upper.data() + factors_.upper.size();
  std::size_t stack = 0, source = 0;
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
    eliminate(front, whole, block(updates_, stack, padded(front.height)));
    stack += update_size(front);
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
void FrontalLu::solve_lanes(double* sides, bool transposed) {
  const std::size_t n = tree_->order.size();
  x_.resize(std::max(x_.size(), 2 * parts_ * n * Width));
  const auto each = [&](const auto& move) {
    for (std::size_t part = 0; part < parts_; ++part) {
      // The conjugate transpose solves conjugated numbers by the plain one.
      const double sign = transposed && part == 1 ? -1 : 1;
      double* outer = sides + part * n * Width;
      double* inner = x_.data() + part * Width;
      for (std::size_t i = 0; i < n; ++i, outer += Width, inner += parts_ * Width) {
        for (std::size_t lane = 0; lane < Width; ++lane) move(inner[lane], outer[lane], sign);
      }
    }
  };
  each([](double& inner, double outer, double sign) { inner = sign * outer; });
  substitute(*tree_, factors_, x_.data(), Width, transposed);
  each([](double inner, double& outer, double sign) { outer = sign * inner; });
}

void FrontalLu::solve(double* sides, std::size_t width) {
  if (width == 8) return solve_lanes<8>(sides, false);
  if (width == 4) return solve_lanes<4>(sides, false);
  solve_lanes<1>(sides, false);
}

void FrontalLu::solve_transposed(double* side) { solve_lanes<1>(side, true); }

}  // namespace saltus::linalg
