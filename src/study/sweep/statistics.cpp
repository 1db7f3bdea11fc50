#include "study/sweep/statistics.hpp"

#include <algorithm>

namespace saltus::study::sweep {
namespace {

using report::Ensemble;
using Role = Ensemble::Quantity::Role;

constexpr std::size_t most_remarks = 100;
constexpr std::size_t most_dots = 400;

// Sums are taken from the first value, so that an offset costs no digits.
struct Moments {
  double count = 0, origin = 0, sum = 0, squares = 0;
  double min = HUGE_VAL, max = -HUGE_VAL;

  void add(double value) {
    if (!std::isfinite(value)) return;
    if (count++ == 0) origin = value;
    sum += value - origin;
    squares += (value - origin) * (value - origin);
    min = std::min(min, value);
    max = std::max(max, value);
  }
  double mean() const { return count > 0 ? origin + sum / count : NAN; }
  double variance() const {
    return count > 1 ? std::max(0.0, squares - sum * sum / count) / (count - 1) : NAN;
  }
  double error_of_mean() const { return std::sqrt(variance() / count); }
};

// Linear between order statistics, as NumPy's default.
void add_quantiles(std::vector<double>& values, report::Spread& spread) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  auto settled = values.begin();
  for (std::size_t k = 0; k < spread.quantiles.size() && !values.empty(); ++k) {
    const double place = report::quantile_levels[k] * static_cast<double>(values.size() - 1);
    const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
    std::nth_element(settled, below, values.end());
    settled = below;
    const double above =
        below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
    spread.quantiles[k] = std::lerp(*below, above, place - std::floor(place));
  }
}

// Saltelli's estimate of the first order and Jansen's of the total (Saltelli et al., Comput. Phys.
// Commun. 181 (2010) 259), with the output centred on its mean.
class Indices {
 public:
  Indices(std::size_t factors, double centre) : centre_(centre), first_(factors), total_(factors) {}

  void add(double value) {
    group_.push_back(value - centre_);
    if (group_.size() < first_.size() + 2) return;
    if (std::ranges::all_of(group_, [](double each) { return std::isfinite(each); })) {
      base_.add(group_[0]);
      base_.add(group_[1]);
      for (std::size_t j = 0; j < first_.size(); ++j) {
        const double change = group_[j + 2] - group_[0];
        first_[j].add(group_[1] * change);
        total_[j].add(change * change / 2);
      }
    }
    group_.clear();
  }

  std::vector<report::SobolIndex> result() const {
    std::vector<report::SobolIndex> indices;
    const double variance = base_.variance();
    for (std::size_t j = 0; j < first_.size() && base_.count > 2 && variance > 0; ++j) {
      indices.push_back({first_[j].mean() / variance, first_[j].error_of_mean() / variance,
                         total_[j].mean() / variance, total_[j].error_of_mean() / variance});
    }
    return indices;
  }

 private:
  double centre_;
  std::vector<double> group_;
  Moments base_;
  std::vector<Moments> first_, total_;
};

void add_indices(const Design& design, const report::MemberSource& source, Ensemble& ensemble) {
  std::vector<std::pair<Ensemble::Quantity*, Indices>> all;
  for (Ensemble::Quantity& quantity : ensemble.quantities) {
    if (quantity.role == Role::output)
      all.emplace_back(&quantity, Indices(design.factors.size(), quantity.spreads.back().mean));
  }
  source([&](const Members& members) {
    for (auto& [quantity, indices] : all) {
      for (std::size_t m = 0; m < members.count; ++m)
        indices.add(members.rows[m * ensemble.width + quantity->column + quantity->length - 1]);
    }
  });
  for (const auto& [quantity, indices] : all) quantity->indices = indices.result();
}

}  // namespace

void add_statistics(const Design& design, const report::MemberSource& source, Ensemble& ensemble) {
  const std::size_t width = ensemble.width;
  const auto room = static_cast<double>(std::clamp<std::size_t>(4'000'000 / width, 100, 20'000));
  const double kept_share = room / static_cast<double>(ensemble.members);
  std::vector<Moments> moments(width);
  std::vector<double> kept;
  source([&](const Members& members) {
    for (std::size_t m = 0; m < members.count; ++m) {
      const double* const row = &members.rows[m * width];
      ++ensemble.fates.at(static_cast<std::size_t>(row[0]));
      if (static_cast<Fate>(row[0]) >= Fate::failed) continue;
      for (std::size_t c = 1; c < width; ++c) moments[c].add(row[c]);
      const auto draw = static_cast<double>(scramble(0, members.first + m) >> 11) * 0x1p-53;
      if (draw < kept_share) kept.insert(kept.end(), row, row + width);
    }
    ensemble.remark_count += members.remarks.size();
    for (const report::Remark& remark : members.remarks) {
      if (ensemble.remarks.size() < most_remarks) ensemble.remarks.push_back(remark);
    }
  });

  ensemble.ranked = kept.size() / width;
  std::vector<double> values;
  for (Ensemble::Quantity& quantity : ensemble.quantities) {
    const std::size_t end = quantity.column + quantity.length;
    for (std::size_t c = quantity.column; c < end; ++c) {
      report::Spread& spread = quantity.spreads.emplace_back();
      if (moments[c].count == 0) continue;
      spread = {moments[c].mean(), std::sqrt(moments[c].variance()), moments[c].min,
                moments[c].max};
      values.clear();
      for (std::size_t k = c; k < kept.size(); k += width) values.push_back(kept[k]);
      add_quantiles(values, spread);
    }
    for (std::size_t m = 0; m < ensemble.ranked; ++m) {
      if (scramble(1, m) % ensemble.ranked < most_dots)
        quantity.sample.push_back(kept[m * width + end - 1]);
    }
  }
  if (design.indices) add_indices(design, source, ensemble);
}

}  // namespace saltus::study::sweep
