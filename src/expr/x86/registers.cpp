#include "expr/x86/registers.hpp"

#include <bit>

namespace saltus::expr::x86 {
namespace {

// Dropping a value that is also in memory costs a load. Dropping another costs a store as well, and
// lengthens its chain of latencies.
constexpr std::uint64_t spill_cost = 4;

constexpr std::uint32_t bit(std::uint32_t reg) { return std::uint32_t{1} << reg; }

}  // namespace

Registers::Registers(const Program& program, std::span<const Value> order, std::uint32_t usable)
    : program_(program), uses_(program, order), homes_(program.size()), usable_(usable) {}

std::optional<Value> Registers::occupant(std::uint32_t reg) const {
  if ((taken_ & bit(reg)) == 0) return std::nullopt;
  return occupants_[reg];
}

bool Registers::is_in_memory(Value value) const {
  return program_[value].is_leaf() || homes_[value].slot != none;
}

std::uint32_t Registers::slot(Value value) {
  Home& home = homes_[value];
  if (home.slot == none) {
    if (free_slots_.empty()) free_slots_.push_back(slot_count_++);
    home.slot = free_slots_.back();
    free_slots_.pop_back();
    if (home.reg != none) saved_ |= bit(home.reg);
  }
  return home.slot;
}

bool Registers::dies(Value value) const { return uses_[value].back() == position_; }

bool Registers::is_worth_loading(Value value) const {
  const auto uses = uses_left(value);
  if (uses.size() < 2) return false;
  const std::uint32_t reg = cheapest();
  if ((taken_ & bit(reg)) == 0) return true;
  return (saved_ & bit(reg)) != 0 && uses[1] < next_use_[reg];
}

std::uint32_t Registers::cheapest() const {
  if (const std::uint32_t free = usable_ & ~taken_) return std::countr_zero(free);
  std::uint32_t best = 0;
  std::uint64_t best_score = 0;
  for (std::uint32_t rest = usable_ & ~pinned_; rest != 0; rest &= rest - 1) {
    const std::uint32_t reg = std::countr_zero(rest);
    const std::uint64_t distance = next_use_[reg] - position_;
    const std::uint64_t score = (saved_ & bit(reg)) != 0 ? distance * spill_cost : distance;
    if (score > best_score) {
      best = reg;
      best_score = score;
    }
  }
  return best;
}

void Registers::bind(Value value, std::uint32_t reg) {
  vacate(reg);
  occupants_[reg] = value;
  homes_[value].reg = reg;
  next_use_[reg] = uses_left(value).front();
  taken_ |= bit(reg);
  pinned_ |= bit(reg);
  if (is_in_memory(value)) saved_ |= bit(reg);
}

void Registers::vacate(std::uint32_t reg) {
  if (const auto old = occupant(reg)) homes_[*old].reg = none;
  taken_ &= ~bit(reg);
  saved_ &= ~bit(reg);
}

void Registers::begin(const Instruction& instruction) {
  pinned_ = 0;
  for (int k = 0; k < instruction.count; ++k) {
    if (holds(instruction.operands[k])) pinned_ |= bit(reg(instruction.operands[k]));
  }
}

void Registers::end(const Instruction& instruction) {
  instruction.for_distinct_operands([&](Value operand) {
    Home& home = homes_[operand];
    ++home.uses_done;
    if (dies(operand)) {
      if (home.reg != none) vacate(home.reg);
      if (home.slot != none) free_slots_.push_back(home.slot);
    } else if (home.reg != none) {
      next_use_[home.reg] = uses_left(operand).front();
    }
  });
  ++position_;
}

}  // namespace saltus::expr::x86
