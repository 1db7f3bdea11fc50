#include "study/sweep/design.hpp"

#include <boost/math/special_functions/erf.hpp>
#include <boost/random/sobol.hpp>

#include <algorithm>
#include <memory>
#include <numbers>

namespace saltus::study::sweep {
namespace {

double normal_share(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

// The tail below the mean is the one that keeps its digits.
double cut_normal(double low, double high, double share) {
  if (low > 0) return -cut_normal(-high, -low, 1 - share);
  const double below = std::lerp(normal_share(low), normal_share(high), share);
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * std::clamp(below, 1e-300, 1 - 1e-16));
}

// Points in the open unit cube. Sobol's get a random digital shift, which keeps their balance.
class Points {
 public:
  Points(const Design& design, std::size_t first)
      : next_(first), shares_(design.factors.size() * (design.indices ? 2 : 1)) {
    for (std::size_t j = 0; j < shares_.size(); ++j)
      keys_.push_back(scramble(scramble(design.seed, 0), j));
    if (design.kind != Design::Kind::sobol) return;
    // The library leaves out the point at the origin.
    sobol_ = std::make_unique<boost::random::sobol>(shares_.size());
    if (first > 0) sobol_->seed(first - 1);
  }

  const std::vector<double>& next() {
    for (std::size_t j = 0; j < shares_.size(); ++j) {
      const std::uint64_t bits =
          !sobol_ ? scramble(keys_[j], next_) : keys_[j] ^ (next_ == 0 ? 0 : (*sobol_)());
      shares_[j] = (static_cast<double>(bits >> 12) + 0.5) * 0x1p-52;
    }
    ++next_;
    return shares_;
  }

 private:
  std::size_t next_;
  std::vector<double> shares_;
  std::vector<std::uint64_t> keys_;
  std::unique_ptr<boost::random::sobol> sobol_;
};

void draw(const Design& design, std::size_t first, std::size_t count, double* values,
          std::size_t stride) {
  const std::size_t size = design.factors.size(), group = design.group();
  Points points(design, first / group);
  std::vector<double> drawn(2 * size);
  for (std::size_t member = first; member < first + count; ++member, values += stride) {
    const std::size_t place = member % group;
    if (member == first || place == 0) {
      const std::vector<double>& shares = points.next();
      for (std::size_t j = 0; j < shares.size(); ++j)
        drawn[j] = design.factors[j % size].at(shares[j]);
    }
    for (std::size_t j = 0; j < size; ++j)
      values[j] = drawn[place == 1 || place == j + 2 ? size + j : j];
  }
}

}  // namespace

double Factor::at(double share) const {
  if (!levels.empty()) {
    const auto index = static_cast<std::size_t>(share * static_cast<double>(levels.size()));
    return levels[std::min(index, levels.size() - 1)];
  }
  if (share == 0 || share == 1) return share == 0 ? min : max;
  const double value = mean ? *mean + deviation * cut_normal((min - *mean) / deviation,
                                                             (max - *mean) / deviation, share)
                       : logarithmic
                           ? std::pow(10, std::lerp(std::log10(min), std::log10(max), share))
                           : std::lerp(min, max, share);
  return std::clamp(value, min, max);
}

double Design::members() const {
  if (kind == Kind::table) return static_cast<double>(factors[0].levels.size());
  if (kind != Kind::grid) return static_cast<double>(samples) * static_cast<double>(group());
  double product = 1;
  for (const Factor& factor : factors) product *= static_cast<double>(factor.levels.size());
  return product;
}

void Design::fill(std::size_t first, std::size_t count, double* values, std::size_t stride) const {
  if (kind == Kind::random || kind == Kind::sobol) return draw(*this, first, count, values, stride);
  for (std::size_t member = first; member < first + count; ++member, values += stride) {
    std::size_t rest = member;
    for (std::size_t j = factors.size(); j-- > 0;) {
      const std::vector<double>& levels = factors[j].levels;
      values[j] = levels[rest % levels.size()];
      if (kind == Kind::grid) rest /= levels.size();
    }
  }
}

}  // namespace saltus::study::sweep
