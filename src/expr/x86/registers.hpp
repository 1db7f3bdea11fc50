// Where each value is while a schedule runs: in a register, in a slot of scratch, or both. This is
// the book-keeping and the policy; the caller moves the numbers.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "expr/x86/program.hpp"

namespace saltus::expr::x86 {

class Registers {
 public:
  /// `usable` has a bit for each register that may hold values.
  Registers(const Program& program, std::span<const Value> order, std::uint32_t usable);

  bool holds(Value value) const { return homes_[value].reg != none; }
  std::uint32_t reg(Value value) const { return homes_[value].reg; }
  std::optional<Value> occupant(std::uint32_t reg) const;
  /// Whether the register can be dropped without a store.
  bool is_in_memory(Value value) const;
  /// The value's slot of scratch, which it gets now if it has none.
  std::uint32_t slot(Value value);
  std::uint32_t slot_count() const { return slot_count_; }

  /// Whether the current instruction is the last to use the value.
  bool dies(Value value) const;
  /// Whether a value in memory will be used enough, and soon enough, to deserve a register.
  bool is_worth_loading(Value value) const;
  /// A free register, or else the one whose value is needed furthest ahead. Never a pinned one.
  std::uint32_t cheapest() const;

  /// Puts `value` in a register, in place of any other, and pins it.
  void bind(Value value, std::uint32_t reg);
  void vacate(std::uint32_t reg);

  /// Starts the next instruction, and pins its operands.
  void begin(const Instruction& instruction);
  /// Frees the registers and slots of the operands that die.
  void end(const Instruction& instruction);

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{0};
  struct Home {
    std::uint32_t reg = none;
    std::uint32_t slot = none;
    std::uint32_t uses_done = 0;
  };

  std::span<const std::uint32_t> uses_left(Value value) const {
    return uses_[value].subspan(homes_[value].uses_done);
  }

  const Program& program_;
  Uses uses_;
  std::vector<Home> homes_;
  std::array<Value, 32> occupants_{};
  std::array<std::uint32_t, 32> next_use_{};
  std::uint32_t usable_, taken_ = 0, pinned_ = 0, saved_ = 0;  ///< Sets of registers.
  std::vector<std::uint32_t> free_slots_;
  std::uint32_t slot_count_ = 0;
  std::uint32_t position_ = 0;
};

}  // namespace saltus::expr::x86
