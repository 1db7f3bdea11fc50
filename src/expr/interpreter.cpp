#include "expr/interpreter.hpp"

#include <algorithm>
#include <utility>

#include "expr/evaluate.hpp"
#include "expr/routine.hpp"

namespace saltus::expr {
namespace {

// A plan, with a cell of scratch for each step. A value that is not wide fills its cell.
struct Script {
  Plan plan;
  std::vector<std::uint32_t> cell;
};

template <std::size_t Lanes>
void run(const double* const* buffers, double* scratch, const void* data) {
  const auto& [plan, cell] = *static_cast<const Script*>(data);
  double* const reserved = std::exchange(scratch, scratch + plan.reserved);
  auto output = plan.outputs.begin();
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    const Plan::Step& step = plan.steps[index];
    double* result = scratch + Lanes * cell[index];
    const std::size_t count = step.wide ? Lanes : 1;
    if (step.op == Op::constant) {
      result[0] = step.value;
    } else if (step.op == Op::symbol) {
      const double* source = buffers[step.source.buffer] + step.source.offset;
      for (std::size_t lane = 0; lane < count; ++lane) result[lane] = source[lane];
    } else if (step.op == Op::call) {
      const Plan::Call& call = plan.calls[step.index];
      double* next = reserved + call.numbers;
      for (const auto argument : call.arguments) {
        next = std::copy_n(scratch + Lanes * cell[argument], call.width, next);
      }
      call.routine->run(reserved + call.numbers, reserved, call.wanted);
    } else if (step.op == Op::result) {
      std::copy_n(reserved + step.index, count, result);
    } else {
      const double* a = scratch + Lanes * cell[step.operands[0]];
      const double* b = scratch + Lanes * cell[step.operands[1]];
      const double* c = scratch + Lanes * cell[step.operands[2]];
      for (std::size_t lane = 0; lane < count; ++lane) {
        result[lane] = evaluate(step.op, a[lane], b[lane], c[lane]);
      }
    }
    std::fill(result + count, result + Lanes, result[0]);

    for (; output != plan.outputs.end() && output->step == index; ++output) {
      double* target = const_cast<double*>(buffers[output->target.buffer]) + output->target.offset;
      for (std::size_t lane = 0; lane < (output->wide ? Lanes : 1); ++lane) {
        target[lane] = output->adds ? target[lane] + result[lane] : result[lane];
      }
    }
  }
}

}  // namespace

Executable interpret(const Plan& plan) {
  const std::size_t size = plan.steps.size();
  std::vector<std::uint32_t> readers(size);
  for (const Plan::Step& step : plan.steps) {
    for (const auto operand : step.operands) ++readers[operand];
  }
  // These keep their cells.
  for (const Plan::Call& call : plan.calls) {
    for (const auto argument : call.arguments) ++readers[argument];
  }

  std::vector<std::uint32_t> cell(size), free_cells;
  std::uint32_t cells = 1;  // The constant 0 keeps cell 0.
  for (std::size_t index = 1; index < size; ++index) {
    if (free_cells.empty()) free_cells.push_back(cells++);
    cell[index] = free_cells.back();
    if (readers[index] > 0) free_cells.pop_back();
    for (const auto operand : plan.steps[index].operands) {
      if (operand != 0 && --readers[operand] == 0) free_cells.push_back(cell[operand]);
    }
  }
  const auto entry = plan.lanes == 1 ? run<1> : plan.lanes == 4 ? run<4> : run<8>;
  return {entry, std::make_shared<const Script>(Script{plan, std::move(cell)}),
          plan.reserved + cells * plan.lanes};
}

}  // namespace saltus::expr
