#include "couple/pacer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace saltus::couple {

Pacer::Pacer(const Wiring& wiring, const Schedule& schedule, const Options& options,
             const march::Setup& setup)
    : wiring_(wiring),
      schedule_(schedule),
      options_(options),
      start_(setup.start),
      stop_(setup.stop),
      sizes_(setup.scale) {
  constexpr double most_steps = 1e9;
  const double span = stop_ - start_;
  const double rounding =
      4 * std::numeric_limits<double>::epsilon() * std::max(std::abs(start_), std::abs(stop_));
  if (options.rtol) {
    longest_ = options.step > 0 ? options.step : span / 20;
    // A jump has the same error however short the step is, but that lasts for ever less time.
    shortest_ = std::max(1e-2 * *options.rtol * longest_, 100 * rounding);
    return;
  }
  slack_ = 1e-9 * options.step + rounding;
  if (span > 0 && !(slack_ < options.step / 8 && span / options.step < most_steps)) {
    throw InputError(
        options.where,
        fmt::format("a macro step of {:g} is too short for a run from {:g} to {:g}; lengthen it",
                    options.step, start_, stop_));
  }
}

void Pacer::reset(std::size_t lanes) {
  ends_.clear();
  last_length_ = 0;
  proposal_ = std::max(1e-3 * longest_, shortest_);
  signals_.clear();
  for (std::size_t k = 0; options_.rtol && k < lanes * wiring_.links.size(); ++k) {
    const std::vector<double> zeros(wiring_.links[k % wiring_.links.size()].size);
    signals_.push_back({0, zeros, zeros, zeros});
  }
}

void Pacer::warn_of_faint(march::Journal& journal) const {
  for (std::size_t k = 0; k < wiring_.links.size() && options_.rtol; ++k) {
    if (signals_[k].peak == 0 || signals_[k].peak > 100 * options_.atol) continue;
    journal.warnings.push_back(fmt::format(
        "{} never grows much beyond time.atol, so the macro steps do not follow it; lower that",
        wiring_.links[k].name));
  }
}

double Pacer::end(std::size_t number, double from, double limit) const {
  if (!options_.rtol) {
    const double node = start_ + static_cast<double>(number + 1) * options_.step;
    return node < stop_ - slack_ ? node : stop_;
  }
  if (number < ends_.size()) return ends_[number];
  return limit - from <= 1.05 * proposal_ ? limit : from + std::min(proposal_, (limit - from) / 2);
}

bool Pacer::shorten(Window window) {
  proposal_ = std::max((window.to - window.from) / 4, shortest_);
  return window.to - window.from > 1.1 * shortest_;
}

bool Pacer::approve(Window window, std::vector<Member>& members) {
  const double length = window.to - window.from;
  double growth = 3;
  for (std::size_t k = 0; k < signals_.size(); ++k) {
    const std::size_t lane = k / wiring_.links.size(), index = k % wiring_.links.size();
    const Link& link = wiring_.links[index];
    Member& source = members[link.source];
    auto& [peak, early, late, slope] = signals_[k];
    // A pulse leaves no trace at the two ends.
    double error = 0;
    if (lane == 0) link.carry(source.jumps, early, false);
    for (std::size_t i = 0; i < link.size && lane == 0; ++i)
      error = std::max(error, std::abs(early[i]));
    link.carry(source.early[lane], early, lane == 0);
    link.carry(source.late[lane], late, lane == 0);
    const bool is_line = schedule_.roles[index] != Role::held && last_length_ > 0;
    const double unit = lane == 0 ? 1 : 1 / sizes_[lane - 1];
    double size = std::max(peak, unit * std::max(signals_[index].peak, link.nominal));
    for (std::size_t i = 0; i < link.size; ++i) {
      const double change = late[i] - early[i];
      error = std::max(error, std::abs(is_line ? (change - slope[i] * length) * length /
                                                     (4 * (length + last_length_))
                                               : change / 2));
      size = std::max({size, std::abs(early[i]), std::abs(late[i])});
    }
    const double room = (unit * options_.atol + *options_.rtol * size) / error;
    growth = std::min(growth, is_line ? std::sqrt(room) : room);
  }
  const double wanted = length * std::max(0.85 * growth, 0.1);
  // A step that a measurement cut short says little about the next.
  proposal_ = std::min(longest_, std::max({wanted, shortest_, growth > 2 ? proposal_ : 0}));
  if (growth < 1 && length > 1.1 * shortest_) return false;
  for (auto& [peak, early, late, slope] : signals_) {
    for (std::size_t i = 0; i < slope.size(); ++i) {
      slope[i] = (late[i] - early[i]) / length;
      peak = std::max({peak, std::abs(early[i]), std::abs(late[i])});
    }
  }
  last_length_ = length;
  ends_.push_back(window.to);
  return true;
}

}  // namespace saltus::couple
