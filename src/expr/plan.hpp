// What a kernel has to do, checked and in the form that both backends start from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "expr/graph.hpp"
#include "expr/kernel.hpp"
#include "expr/subgraph.hpp"

namespace saltus::expr {

/// A number in a buffer; for a wide slot, that of the first lane.
struct Address {
  std::uint32_t buffer = 0;
  std::uint32_t offset = 0;
};

struct Plan {
  /// One node. Operands are earlier steps, and step 0 is the constant 0.
  struct Step {
    Op op = Op::constant;
    bool wide = false;
    Subgraph::Operands operands{};
    double value = 0;         ///< Of a constant.
    Address source;           ///< Of a symbol.
    std::uint32_t index = 0;  ///< Of a call, in `calls`; of a result, in the scratch space.
  };
  /// A solve becomes a call too, whose second operand is the call that it must follow.
  struct Call {
    std::shared_ptr<const Routine> routine;
    std::vector<std::uint32_t> arguments;  ///< Steps.
    std::uint32_t numbers = 0;             ///< Where they go in the scratch space.
    std::uint32_t wanted = 0;
    std::uint32_t width = 1;  ///< Numbers per argument and per result.
  };
  struct Output {
    std::uint32_t step = 0;
    Address target;
    bool wide = false;  ///< Of the buffer, whatever the step is.
    bool adds = false;
  };

  /// Throws std::logic_error if the buffers break the rules of Kernel.
  Plan(const Graph& graph, std::span<const Buffer> buffers, std::size_t lane_count);

  std::size_t lanes;
  std::vector<Step> steps;
  std::vector<Output> outputs;  ///< In the order of their steps.
  std::vector<Call> calls;
  /// The start of the scratch space is the routines' work space, then the numbers of each call.
  std::size_t reserved = 0;

 private:
  void drop_unused();
  void plan_calls(const Graph& graph, const Subgraph& part);
  Call plan_solve(const Step& step);
};

/// What a backend makes of a plan. `entry` takes `data` as its last argument.
struct Executable {
  void (*entry)(const double* const* buffers, double* scratch, const void* data) = nullptr;
  std::shared_ptr<const void> data;
  std::size_t scratch_size = 0;
};

}  // namespace saltus::expr
