// Instructions keep the order in which the graph was built, which follows the calculation, and a
// store follows its value. There are two exceptions:
// - what is cheap to make from memory waits until it is needed, so it holds no register till then;
// - library calls, which lose every register, go first where they can.
#include <numeric>

#include "expr/x86/program.hpp"

namespace saltus::expr::x86 {
namespace {

constexpr std::uint32_t shallow_depth = 3;
constexpr std::uint32_t early_call_depth = 8;

std::vector<Value> needed_instructions(const Program& program) {
  std::vector<bool> is_needed(program.size());
  std::vector<Value> needed;
  for (auto value = static_cast<Value>(program.size()); value-- > 0;) {
    const Instruction& instruction = program[value];
    if (instruction.is_leaf() || (!is_needed[value] && instruction.code != Code::store)) continue;
    needed.push_back(value);
    for (int k = 0; k < instruction.count; ++k) is_needed[instruction.operands[k]] = true;
  }
  std::ranges::reverse(needed);
  return needed;
}

}  // namespace

Uses::Uses(const Program& program, std::span<const Value> order) : start_(program.size() + 1) {
  for (const Value user : order) {
    program[user].for_distinct_operands([&](Value operand) { ++start_[operand]; });
  }
  std::partial_sum(start_.begin(), start_.end(), start_.begin());
  positions_.resize(start_.back());
  for (auto position = static_cast<std::uint32_t>(order.size()); position-- > 0;) {
    program[order[position]].for_distinct_operands(
        [&](Value operand) { positions_[--start_[operand]] = position; });
  }
}

std::vector<Value> schedule(const Program& program) {
  const std::vector<Value> needed = needed_instructions(program);
  std::vector<bool> is_placed(program.size());
  std::vector<Value> order, pending;
  order.reserve(needed.size());

  // Places `goal` after the operands that it lacks, the deepest of them first.
  const auto demand = [&](Value goal) {
    if (!is_placed[goal]) pending.push_back(goal);
    while (!pending.empty()) {
      const Value value = pending.back();
      Value missing = 0;
      program[value].for_distinct_operands([&](Value operand) {
        if (!is_placed[operand] && program[operand].depth > program[missing].depth)
          missing = operand;
      });
      if (missing != 0) {
        pending.push_back(missing);
      } else {
        pending.pop_back();
        order.push_back(value);
        is_placed[value] = true;
      }
    }
  };
  for (const Value value : needed) {
    if (program[value].code == Code::call && program[value].depth <= early_call_depth)
      demand(value);
  }
  for (const Value value : needed) {
    if (program[value].code == Code::store || program[value].depth > shallow_depth) demand(value);
  }
  return order;
}

}  // namespace saltus::expr::x86
