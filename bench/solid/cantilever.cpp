// Times warm runs of a soft cantilever that falls under gravity, through the public interface.
//
// usage: bench_cantilever uniform|field SECONDS [TOLERANCE]
// `uniform` frees E, nu and rho, and `field` one factor on E per element. Prints the best times of
// a plain run and of one with its gradient, the result, and the problem for the peers, as JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "../timing.hpp"
#include "saltus/march/evaluator.hpp"
#include "saltus/solid/load.hpp"

namespace {

namespace march = saltus::march;
namespace solid = saltus::solid;

constexpr solid::Point size{0.2, 0.04, 0.04};
constexpr std::array<std::size_t, 3> cells{40, 8, 8};
constexpr double modulus = 1e5, poisson = 0.4, density = 1000, gravity = 9.81;
constexpr double step = 0.01, sigma = 0.01;
constexpr int steps = 50;

solid::Description cantilever() {
  solid::Description body;
  body.mesh = solid::Block{.box = {{}, size}, .cells = cells};
  body.order = 1;
  body.plain = true;
  body.gravity = {0, 0, -gravity};
  body.clamps.emplace_back().on = "x_min";
  body.markers.push_back({.name = "tip", .place = size});
  body.scheme = solid::Scheme::implicit_euler;
  body.step = step;
  return body;
}

// Synthetic: a damped swing of the free corner, of about the size of the real one.
std::vector<march::Measurement> swing() {
  std::vector<march::Measurement> tip{{"tip.x"}, {"tip.y"}, {"tip.z"}};
  for (int k = 1; k <= steps; ++k) {
    const double time = k * step, drop = 0.08 * (1 - std::exp(-time) * std::cos(12 * time));
    const solid::Point place{size[0] - 3 * drop * drop, size[1], size[2] - drop};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      tip[axis].time.push_back(time);
      tip[axis].value.push_back(place[axis]);
      tip[axis].sigma = sigma;
    }
  }
  return tip;
}

march::Problem misfit(const solid::Description& body) {
  march::Problem problem{.model = solid::load(body), .experiments = {{.measurements = swing()}}};
  if (body.per_element.empty()) {
    problem.free = {{"E", modulus}, {"nu", poisson}, {"rho", density}};
    return problem;
  }
  problem.experiments[0].parameters = {{"E", modulus}, {"nu", poisson}, {"rho", density}};
  for (const march::Parameter& parameter : problem.model->signature().parameters) {
    if (parameter.name.starts_with("E.factor[")) problem.free.push_back({parameter.name, 1});
  }
  return problem;
}

std::string problem_as_json() {
  const std::vector<march::Measurement> tip = swing();
  return fmt::format(R"({{"size": {}, "cells": {}, "E": {}, "nu": {}, "rho": {}, "gravity": {}, )"
                     R"("step": {}, "steps": {}, "sigma": {}, "measured": [{}, {}, {}]}})",
                     size, cells, modulus, poisson, density, gravity, step, steps, sigma,
                     tip[0].value, tip[1].value, tip[2].value);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 2) {
    fmt::print(stderr, "usage: bench_cantilever uniform|field SECONDS [TOLERANCE]\n");
    return 2;
  }
  solid::Description body = cantilever();
  if (words[0] == "field") body.per_element = {"E"};
  if (words.size() > 2) body.tolerance = std::stod(words[2]);
  march::Evaluator evaluator(misfit(body));
  const std::vector<double> values = evaluator.problem().start_values();
  const march::Request with_gradient{.derivative = march::Derivative::adjoint};
  const march::Evaluation result = evaluator.evaluate(values, with_gradient);
  if (result.status != march::Status::ok) {
    fmt::print(stderr, "{}\n", result.usable() ? "some steps stalled" : result.failure);
    return 3;
  }

  const auto seconds_of = [&](const march::Request& request) {
    const double begun = now();
    evaluator.evaluate(values, request);
    return now() - begun;
  };
  // They take turns, so that a busy spell slows both.
  const double deadline = now() + std::stod(words[1]);
  double plain = HUGE_VAL, gradient = HUGE_VAL;
  do {
    plain = std::min(plain, seconds_of({}));
    gradient = std::min(gradient, seconds_of(with_gradient));
  } while (now() < deadline);
  fmt::print(R"({{"run_seconds": {}, "seconds": {}, "steps": {}, "objective": {}, )"
             R"("gradient": {}, "problem": {}}})"
             "\n",
             plain, gradient, result.runs[0].steps.count, result.objective, result.gradient,
             problem_as_json());
}
