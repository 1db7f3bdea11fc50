// The order in which the graph was built is usually good, since it follows the calculation. Three
// rules shorten the lives of values within it:
// - what is cheap to make from memory waits until it is needed;
// - a store, or an instruction that frees a register, runs as soon as it can;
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

class Scheduler {
 public:
  explicit Scheduler(const Program& program)
      : program_(program),
        needed_(needed_instructions(program)),
        uses_(program, needed_),
        states_(program.size()) {
    order_.reserve(needed_.size());
    for (Value value = 0; value < program.size(); ++value) {
      State& state = states_[value];
      state.is_done = program[value].is_leaf();
      for (const auto position : uses_[value]) {
        ++state.users_left;
        state.users_xor ^= needed_[position];
      }
    }
  }

  std::vector<Value> run() && {
    for (const Value value : needed_) {
      const Instruction& instruction = program_[value];
      if (instruction.code == Code::call && instruction.depth <= early_call_depth) {
        demand(value, false);
      }
    }
    for (const Value value : needed_) {
      const Instruction& instruction = program_[value];
      if (instruction.code == Code::store || instruction.depth > shallow_depth) demand(value, true);
    }
    return std::move(order_);
  }

 private:
  struct State {
    std::uint32_t users_left = 0;
    Value users_xor = 0;  ///< Of the users that are left, so the last one is known at once.
    bool is_done = false;
  };

  // The deepest operand that has yet to be made, or 0.
  Value missing_operand(Value value) const {
    Value missing = 0;
    for (int k = 0; k < program_[value].count; ++k) {
      const Value operand = program_[value].operands[k];
      if (!states_[operand].is_done && program_[operand].depth > program_[missing].depth) {
        missing = operand;
      }
    }
    return missing;
  }

  bool is_urgent(Value value) const {
    if (states_[value].is_done || missing_operand(value) != 0) return false;
    const Instruction& instruction = program_[value];
    bool frees = instruction.code == Code::store;
    for (int k = 0; k < instruction.count; ++k) {
      const Value operand = instruction.operands[k];
      frees = frees || (!program_[operand].is_leaf() && states_[operand].users_left == 1);
    }
    return frees;
  }

  void demand(Value goal, bool runs_followers) {
    for (pending_.push_back(goal); !pending_.empty();) {
      const Value value = pending_.back();
      if (const Value missing = missing_operand(value)) {
        pending_.push_back(missing);
        continue;
      }
      pending_.pop_back();
      if (!states_[value].is_done) place(value);
      while (runs_followers && !candidates_.empty()) {
        const Value candidate = candidates_.back();
        candidates_.pop_back();
        if (is_urgent(candidate)) place(candidate);
      }
      candidates_.clear();
    }
  }

  void place(Value value) {
    order_.push_back(value);
    states_[value].is_done = true;
    program_[value].for_distinct_operands([&](Value operand) {
      State& state = states_[operand];
      state.users_xor ^= value;
      if (--state.users_left == 1 && !program_[operand].is_leaf()) {
        candidates_.push_back(state.users_xor);
      }
    });
    const auto users = uses_[value];
    for (auto user = users.rbegin(); user != users.rend(); ++user) {
      candidates_.push_back(needed_[*user]);
    }
  }

  const Program& program_;
  std::vector<Value> needed_;
  Uses uses_;
  std::vector<State> states_;
  std::vector<Value> order_, pending_, candidates_;
};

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

std::vector<Value> schedule(const Program& program) { return Scheduler(program).run(); }

}  // namespace saltus::expr::x86
