// One experiment with its names resolved and its measurements in time order.
#pragma once

#include <cstddef>
#include <vector>

#include "saltus/march/evaluator.hpp"

namespace saltus::march {

struct Reading {
  double time = 0;
  std::size_t output = 0;
  double value = 0;
  double sigma = 1;
  std::size_t cell = 0;
};

struct Plan {
  Setup setup;
  std::vector<double> parameters;    ///< In the signature's order; free ones are set per run.
  std::vector<std::size_t> columns;  ///< Per entry of setup.free: its place in Problem::free.
  std::vector<Reading> readings;     ///< By time.
  std::vector<std::size_t> final_terms;
};

/// Appends the experiment's cells to `cells`. Throws InputError.
Plan make_plan(const Problem& problem, std::size_t experiment, std::vector<Cell>& cells);

}  // namespace saltus::march
