// One thread's way to call a Program: it holds the scratch space and the kernels already looked up.
#pragma once

#include <array>

#include "ode/program.hpp"
#include "ode/seeds.hpp"
#include "ode/state.hpp"

namespace saltus::ode {

class Functions {
 public:
  explicit Functions(const Program& source)
      : program(source),
        system(source.system()),
        equations(source.equations()),
        options(source.options()),
        states(equations.states.size()),
        slots(equations.slots.size()),
        tolerance(tolerance_of(system, options)),
        still_slots_(slots) {}

  void value(Map map, const Point& at, double* y) {
    const expr::Kernel*& kernel = values_[static_cast<std::size_t>(map)];
    if (kernel == nullptr) kernel = adopt(&program.value(map));
    call(*kernel, &at.time, at.x, at.q, y);
  }

  void tangent(Map map, const Point& at, const Direction& along, double* y, double* dy) {
    const expr::Kernel*& kernel = tangents_[static_cast<std::size_t>(map)][along.width / 4];
    if (kernel == nullptr) kernel = adopt(&program.tangent(map, along.width));
    call(*kernel, &at.time, at.x, at.q, along.time, along.x, along.q, y, dy);
  }

  /// The change of y as time passes and x moves at `rates`. Map::rates ignores the time's part.
  void along(Map map, const Point& at, const double* rates, double* y, double* dy) {
    const double one = 1;
    tangent(map, at, {1, &one, rates, still_slots_.data()}, y, dy);
  }

  /// Writes the adjoint of x to `of_x`, and adds those of the time and the slots to `sums`.
  void adjoint(Map map, const Point& at, const double* weights, double* of_x, Costate& sums) {
    const expr::Kernel*& kernel = adjoints_[static_cast<std::size_t>(map)];
    if (kernel == nullptr) kernel = adopt(&program.adjoint(map));
    call(*kernel, &at.time, at.x, at.q, weights, &sums.time, of_x, sums.q.data());
  }

  /// Makes room for a kernel, before `call` is first used on it.
  const expr::Kernel* adopt(const expr::Kernel* kernel) {
    if (kernel->scratch_size() > scratch_.size()) scratch_.resize(kernel->scratch_size());
    return kernel;
  }

  template <class... Pointers>
  void call(const expr::Kernel& kernel, Pointers... pointers) {
    const std::array<const double*, sizeof...(Pointers)> buffers{pointers...};
    kernel(buffers.data(), scratch_.data());
  }

  const Program& program;
  const System& system;
  const Equations& equations;
  const Options& options;
  const std::size_t states;
  const std::size_t slots;
  const Tolerance tolerance;

 private:
  std::array<const expr::Kernel*, map_count> values_{};
  std::array<std::array<const expr::Kernel*, 3>, map_count> tangents_{};
  std::array<const expr::Kernel*, map_count> adjoints_{};
  Array still_slots_;  // Zeros.
  Array scratch_;
};

}  // namespace saltus::ode
