// Work that straight-line code cannot do, such as iterating or pivoting, as a node of a graph.
#pragma once

#include <cstddef>

namespace saltus::expr {

/// A pure function of some numbers. Its results have no derivatives; Op::follow can lend them some.
/// Threads share one.
class Routine {
 public:
  Routine(std::size_t argument_count, std::size_t result_count)
      : arguments(argument_count), results(result_count) {}
  Routine(const Routine&) = delete;
  Routine& operator=(const Routine&) = delete;
  virtual ~Routine() = default;

  /// Called before any `run`. Returns the numbers of work space that `run` needs.
  virtual std::size_t prepare() const = 0;
  /// `numbers` holds the arguments, then room for the results, of which only the first `wanted`
  /// are read. `work` starts on a 64-byte boundary.
  virtual void run(double* numbers, double* work, std::size_t wanted) const noexcept = 0;

  const std::size_t arguments;
  const std::size_t results;
};

/// A routine that leaves a square matrix among its results, for Op::solve.
class Inverter : public Routine {
 public:
  Inverter(std::size_t argument_count, std::size_t result_count, std::size_t rows)
      : Routine(argument_count, result_count), size(rows) {}

  /// `numbers` is as `run` left it with all results wanted. Solves in place for `width` (1, 4 or 8)
  /// sides, stored as [row * width + side]. If `transposed`, there is one.
  virtual void solve(const double* numbers, double* sides, std::size_t width,
                     bool transposed) const noexcept = 0;

  const std::size_t size;
};

}  // namespace saltus::expr
