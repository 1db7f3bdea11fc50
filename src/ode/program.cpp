#include "ode/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "expr/derivatives.hpp"
#include "expr/roots.hpp"
#include "ode/methods/lane_step.hpp"
#include "ode/seeds.hpp"

namespace saltus::ode {

using expr::Buffer;
using expr::Expr;
using Use = Buffer::Use;

Program::Program(const System& system, const Variant& variant, const Options& options,
                 std::atomic<double>& compile_seconds)
    : system_(system),
      options_(options),
      equations_(system, variant),
      rate_operations_(expr::reachable(equations_.graph, equations_[Map::rates]).size()),
      compile_seconds_(compile_seconds),
      graph_(std::exchange(equations_.graph, {})) {}

template <class Build>
const expr::Kernel& Program::kernel(Key key, std::size_t width, const Build& build) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  const auto begun = std::chrono::steady_clock::now();
  const std::vector<Buffer> buffers = build();
  const auto backend = options_.interpret ? expr::Backend::interpreter : expr::Backend::best;
  // Outside the rates, exact zeros and equalities decide what happens, so nothing may be fused.
  const bool of_rates = std::get<Kind>(key) >= Kind::fused_step ||
                        std::get<1>(key) == static_cast<std::size_t>(Map::rates);
  const auto rounding = of_rates ? expr::Rounding::fused : expr::Rounding::separate;
  const auto made = kernels_.try_emplace(key, graph_, buffers, width, backend, rounding);
  compile_seconds_ +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - begun).count();
  return made.first->second;
}

std::vector<Buffer> Program::point_buffers() const {
  return {{Use::read, {equations_.time}},
          {Use::read, equations_.states},
          {Use::read, equations_.slots}};
}

const expr::Kernel& Program::value(Map map) const {
  return kernel({Kind::value, static_cast<std::size_t>(map), 1}, 1, [&] {
    std::vector<Buffer> buffers = point_buffers();
    buffers.push_back({Use::write, equations_[map]});
    return buffers;
  });
}

const expr::Kernel& Program::tangent(Map map, std::size_t width) const {
  return kernel({Kind::tangent, static_cast<std::size_t>(map), width}, width, [&] {
    Seeds seeds(graph_);
    std::vector<Buffer> buffers = point_buffers();
    buffers.push_back({Use::read, seeds.add({&equations_.time, 1}, {map != Map::rates}), true});
    buffers.push_back({Use::read, seeds.add(equations_.states), true});
    buffers.push_back({Use::read, seeds.add(equations_.slots, equations_.varying_slots), true});
    buffers.push_back({Use::write, equations_[map]});
    buffers.push_back({Use::write, seeds.tangents(equations_[map]), true});
    return buffers;
  });
}

const expr::Kernel& Program::adjoint(Map map) const {
  return kernel({Kind::adjoint, static_cast<std::size_t>(map), 1}, 1, [&] {
    const std::vector<Expr> weights = new_symbols(graph_, equations_[map].size());
    std::vector<Expr> symbols = equations_.states;
    for (std::size_t i = 0; i < equations_.slots.size(); ++i) {
      if (equations_.varying_slots[i]) symbols.push_back(equations_.slots[i]);
    }
    if (map != Map::rates) symbols.push_back(equations_.time);
    const std::vector<Expr> sums = expr::adjoints(graph_, equations_[map], weights, symbols);

    auto next = sums.begin() + static_cast<std::ptrdiff_t>(equations_.states.size());
    const std::vector<Expr> of_states(sums.begin(), next);
    std::vector<Expr> of_slots;
    of_slots.reserve(equations_.slots.size());
    for (const bool varying : equations_.varying_slots)
      of_slots.push_back(varying ? *next++ : Expr{});
    std::vector<Buffer> buffers = point_buffers();
    buffers.push_back({Use::read, weights});
    buffers.push_back({Use::add, {next, sums.end()}});
    buffers.push_back({Use::write, of_states});
    buffers.push_back({Use::add, of_slots});
    return buffers;
  });
}

bool Program::affords_jacobian() const {
  const std::lock_guard lock(mutex_);
  if (std::exchange(sought_sparsity_, true)) return sparsity_.has_value();
  if (auto bordered = expr::bordered_jacobian(graph_, equations_[Map::rates], equations_.states)) {
    sparsity_.emplace();
    for (std::size_t k = 0; k < bordered->entry.size(); ++k) {
      sparsity_->pattern.push_back({bordered->row[k], bordered->column[k]});
    }
    bordered_entries_ = std::move(bordered->entry);
    return true;
  }
  sparsity_ = find_sparsity(graph_, equations_[Map::rates], equations_.states);
  if (sparsity_ && equations_.states.size() <= most_small_states) {
    sparsity_ = Sparsity{std::move(sparsity_->pattern)};
  }
  return sparsity_.has_value();
}

const Sparsity& Program::sparsity() const {
  if (affords_jacobian()) return *sparsity_;
  throw InputError(fmt::format(
      "the rates depend on so many states that their Jacobian passes the limit of {} entries for a "
      "stiff scheme; choose the scheme dopri5, or make a quantity that many share a state",
      most_jacobian_entries));
}

std::optional<JacobianShape> Program::used_jacobian() const {
  const std::lock_guard lock(mutex_);
  return sparsity_ ? std::optional(sparsity_->shape()) : std::nullopt;
}

const expr::Kernel& Program::jacobian() const {
  const std::vector<linalg::Entry>& pattern = sparsity().pattern;
  return kernel({Kind::jacobian, static_cast<std::size_t>(Map::rates), 1}, 1, [&] {
    std::vector<Buffer> buffers = point_buffers();
    if (!bordered_entries_.empty()) {
      buffers.push_back({Use::write, bordered_entries_});
      return buffers;
    }
    const expr::Jacobian matrix = expr::jacobian(graph_, equations_[Map::rates], equations_.states);
    // The pattern also has the entries whose terms cancel.
    std::vector<Expr> entries(pattern.size());
    for (std::size_t k = 0, at = 0; k < matrix.entry.size(); ++k) {
      while (pattern.at(at).row != matrix.row[k] || pattern[at].column != matrix.column[k]) ++at;
      entries[at] = matrix.entry[k];
    }
    buffers.push_back({Use::write, std::move(entries)});
    return buffers;
  });
}

const expr::Kernel& Program::jacobian_diagonal() const {
  const std::vector<linalg::Entry>& pattern = sparsity().pattern;
  return kernel({Kind::diagonal, static_cast<std::size_t>(Map::rates), 1}, 1, [&] {
    const expr::Jacobian matrix = expr::jacobian(graph_, equations_[Map::rates], equations_.states);
    std::vector<Expr> by_row(equations_.states.size());
    for (std::size_t k = 0; k < matrix.entry.size(); ++k) {
      if (matrix.row[k] == matrix.column[k]) by_row[matrix.row[k]] = matrix.entry[k];
    }
    std::vector<Buffer> buffers = point_buffers();
    buffers.push_back({Use::write, {}});
    for (const auto [row, column] : pattern) {
      if (row == column) buffers.back().slots.push_back(by_row[row]);
    }
    return buffers;
  });
}

const expr::Kernel& Program::fused_step(const ExplicitTable& table, std::size_t width) const {
  const Key key{Kind::fused_step, static_cast<std::size_t>(table.scheme), width};
  return kernel(key, std::max<std::size_t>(width, 1), [&] {
    return fuse_step(graph_, equations_, tolerance_of(system_, options_), table, width);
  });
}

const expr::Kernel& Program::lane_step(const ExplicitTable& table) const {
  return kernel({Kind::lane_step, static_cast<std::size_t>(table.scheme), 0}, member_lanes, [&] {
    return fuse_lane_step(graph_, equations_, tolerance_of(system_, options_), table);
  });
}

}  // namespace saltus::ode
