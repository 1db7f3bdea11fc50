#include "ode/jacobian.hpp"

#include <algorithm>

namespace saltus::ode {

Jacobian::Jacobian(Functions& functions)
    : functions_(functions), sparsity_(functions.program.sparsity()) {
  if (sparsity_.colour.empty()) {
    kernel_ = functions.adopt(&functions.program.jacobian());
    return;
  }
  const std::size_t n = functions.states;
  width_ = sparsity_.colours <= 4 ? 4 : expr::native_lanes();
  passes_.assign((sparsity_.colours + width_ - 1) / width_, {Array(n * width_)});
  for (std::size_t j = 0; j < n; ++j) {
    passes_[sparsity_.colour[j] / width_].seeds[j * width_ + sparsity_.colour[j] % width_] = 1;
  }
  for (std::uint32_t k = 0; k < pattern().size(); ++k) {
    const std::size_t colour = sparsity_.colour[pattern()[k].column];
    const auto source = static_cast<std::uint32_t>(pattern()[k].row * width_ + colour % width_);
    passes_[colour / width_].moves.push_back({k, source});
  }
  still_slots_.resize(functions.slots * width_);
  rates_.resize(n);
  changes_.resize(n * width_);
  unused_.q.resize(functions.slots);
}

void Jacobian::evaluate_by_colours(const Point& at, double* entries) {
  for (const Pass& pass : passes_) {
    functions_.tangent(Map::rates, at, {width_, nullptr, pass.seeds.data(), still_slots_.data()},
                       rates_.data(), changes_.data());
    for (const auto [entry, source] : pass.moves) entries[entry] = changes_[source];
  }
  // The passes have left sums of several entries in these.
  for (const auto [first, end] : sparsity_.full_rows) {
    std::ranges::fill(rates_, 0.0);
    rates_[pattern()[first].row] = 1;
    functions_.adjoint(Map::rates, at, rates_.data(), changes_.data(), unused_);
    for (std::size_t k = first; k < end; ++k) entries[k] = changes_[pattern()[k].column];
  }
}

}  // namespace saltus::ode
