// Incompressible flow through an elastic tube (Degroote and others, 2008), with the numbers of
// preCICE's tutorial. The flow is given the tube's areas and answers with pressures, and the wall
// does the reverse.
#pragma once

#include <numbers>
#include <string>

#include "band.hpp"
#include "saltus/ad/dual.hpp"
#include "saltus/couple/load.hpp"
#include "saltus/march/step_model.hpp"

namespace tube {

namespace ad = saltus::ad;
namespace couple = saltus::couple;
namespace march = saltus::march;

constexpr std::size_t cells = 100, nodes = cells + 1;
constexpr double length = 10, time_step = 0.01, modulus = 1e4, mean_velocity = 10;

template <class T>
T wave_speed_squared(const T& stiffness) {
  return stiffness * (std::sqrt(std::numbers::pi) / 2);
}

// It has no inertia, and so no state.
struct Wall {
  template <class T>
  void start(const march::Moment<T>& /*now*/, std::span<T> /*state*/) const {}
  template <class T>
  void step(const march::Moment<T>& /*now*/, std::span<T> /*next*/) const {}
  template <class T>
  void outputs(const march::Moment<T>& now, std::span<T> area) const {
    const T limit = 2 * wave_speed_squared(now.parameters[0]);
    for (std::size_t i = 0; i < nodes; ++i) {
      const T stretch = limit / (limit - now.inputs[i]);
      area[i] = stretch * stretch;
    }
  }
};

// The equations of one implicit Euler step. The unknowns are velocity and pressure, node by node.
template <class T>
struct FlowStep {
  double dt = 0;
  T inflow, outlet_speed_squared;
  std::vector<T> before, old_area, area;

  template <class X, class R>
  void residual(const std::vector<X>& x, std::vector<R>& r) const {
    const auto u = [&](std::size_t i) -> const X& { return x[2 * i]; };
    const auto p = [&](std::size_t i) -> const X& { return x[2 * i + 1]; };
    const double per_time = length / cells / dt;
    R last_flow = 0, last_push = 0;
    for (std::size_t i = 0; i < cells; ++i) {
      const T face = (area[i] + area[i + 1]) / 4;
      const R flow = face * (u(i) + u(i + 1)), push = face * (p(i + 1) - p(i));
      if (i > 0) {
        r[2 * i] = per_time * (area[i] * u(i) - old_area[i] * before[2 * i]) + flow * u(i) -
                   last_flow * u(i - 1) + push + last_push;
        r[2 * i + 1] = per_time * (area[i] - old_area[i]) + flow - last_flow;
      }
      last_flow = flow;
      last_push = push;
    }
    r[0] = u(0) - inflow;
    r[1] = p(0) - 2 * p(1) + p(2);
    r[2 * cells] = u(cells) - 2 * u(cells - 1) + u(cells - 2);
    // Waves leave through the outlet without reflection.
    const R speed = ad::sqrt(outlet_speed_squared - before[2 * cells + 1] / 2) -
                    (u(cells) - before[2 * cells]) / 4;
    r[2 * cells + 1] = p(cells) - 2 * (outlet_speed_squared - speed * speed);
  }
};

struct Flow {
  enum { amplitude, outlet_modulus };

  template <class T>
  void start(const march::Moment<T>& /*now*/, std::span<T> state) const {
    for (std::size_t i = 0; i < 2 * nodes; ++i) state[i] = i % 2 == 0 ? mean_velocity : 0;
  }

  // Newton's method runs on plain numbers. One more correction in T, from the solution, has the
  // solution's own derivatives, by the implicit function theorem.
  template <class T>
  void step(const march::Moment<T>& now, std::span<T> next) const {
    Band jacobian(2 * nodes);
    const std::vector<double> x =
        solve(equations<double>(now, [](const T& v) { return ad::value_of(v); }), jacobian);
    std::vector<T> correction(x.size());
    equations<T>(now, [](const T& v) { return v; }).residual(x, correction);
    jacobian.solve(std::span(correction));
    for (std::size_t i = 0; i < x.size(); ++i) next[i] = x[i] - correction[i];
  }

  template <class T>
  void outputs(const march::Moment<T>& now, std::span<T> values) const {
    for (std::size_t i = 0; i < nodes; ++i) {
      values[i] = now.state[2 * i + 1];
      values[nodes + i] = now.state[2 * i];
    }
  }

 private:
  template <class U, class T, class Convert>
  static FlowStep<U> equations(const march::Moment<T>& now, const Convert& convert) {
    const double pulse = std::sin(10 * std::numbers::pi * (now.time + now.dt));
    FlowStep<U> step{now.dt, mean_velocity + convert(now.parameters[amplitude]) * pulse,
                     wave_speed_squared(convert(now.parameters[outlet_modulus]))};
    for (const T& each : now.state) step.before.push_back(convert(each));
    for (std::size_t i = 0; i < nodes; ++i) {
      step.old_area.push_back(convert(now.inputs[i]));
      step.area.push_back(convert(now.input_after(i, now.dt)));
    }
    return step;
  }

  // Columns that share no row share a lane, so one evaluation gives the whole band.
  static std::vector<double> solve(const FlowStep<double>& step, Band& jacobian) {
    constexpr std::size_t lanes = 2 * Band::reach + 1;
    using Dual = ad::Dual<double, lanes>;
    std::vector<double> x = step.before, change(x.size());
    std::vector<Dual> seeded(x.size()), r(x.size());
    for (int iteration = 0; iteration < 30; ++iteration) {
      for (std::size_t j = 0; j < x.size(); ++j) seeded[j] = Dual::input(x[j], j % lanes);
      step.residual(seeded, r);
      jacobian = Band(x.size());
      for (std::size_t i = 0; i < x.size(); ++i) {
        change[i] = ad::value_of(r[i]);
        for (std::size_t j = i - std::min(i, Band::reach);
             j < std::min(x.size(), i + Band::reach + 1); ++j)
          jacobian(i, j) = r[i].tangent(j % lanes);
      }
      jacobian.factor();
      jacobian.solve(std::span(change));
      bool is_done = true;
      for (std::size_t i = 0; i < x.size(); ++i) {
        x[i] -= change[i];
        is_done = is_done && std::abs(change[i]) < 1e-9 * (i % 2 == 0 ? mean_velocity : modulus);
      }
      if (is_done) return x;
    }
    throw saltus::NumericalError("Newton's method finds no flow for these areas");
  }
};

inline std::vector<march::Variable> field(const std::string& name,
                                          std::vector<march::Variable> list = {}) {
  for (std::size_t i = 1; i <= nodes; ++i) list.push_back({name + "[" + std::to_string(i) + "]"});
  return list;
}

/// The wall runs first, so the pressures are what is guessed.
inline std::shared_ptr<const march::Model> load(couple::Options options) {
  const auto wall = march::step_model({.name = "wall",
                                       .parameters = {{"E", modulus}},
                                       .inputs = field("pressure"),
                                       .outputs = field("area")},
                                      {.states = 0, .step = time_step}, Wall{});
  const auto flow = march::step_model({.name = "flow",
                                       .parameters = {{"amplitude", 3.0}, {"outlet_E", modulus}},
                                       .inputs = field("area"),
                                       .outputs = field("velocity", field("pressure"))},
                                      {.states = 2 * nodes, .step = time_step}, Flow{});
  options.step = time_step;
  return couple::load({{"wall", wall}, {"flow", flow}},
                      {{"wall.area", "flow.area"}, {"flow.pressure", "wall.pressure"}}, options);
}

}  // namespace tube
