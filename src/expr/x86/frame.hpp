// The general registers of a generated function, and the memory that they point to.
#pragma once

#include <asmjit/x86.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "expr/plan.hpp"

namespace saltus::expr::x86 {

namespace isa = asmjit::x86;

class Frame {
 public:
  /// Writes the start of the function, which is empty unless it makes calls.
  Frame(isa::Assembler& assembler, bool makes_calls)
      : assembler_(assembler), makes_calls_(makes_calls) {
    if (!makes_calls) return;
    // Three pushes also align the stack for the calls.
    for (std::size_t i = 0; i < kept.size(); ++i) {
      assembler_.push(kept[i]);
      assembler_.mov(kept[i], arguments_[i]);
    }
    arguments_ = kept;
  }

  void leave() {
    for (std::size_t i = kept.size(); makes_calls_ && i-- > 0;) assembler_.pop(kept[i]);
    assembler_.ret();
  }

  void call(std::uintptr_t function) {
    assembler_.mov(isa::rax, function);
    assembler_.call(isa::rax);
    for (Pointer& pointer : pointers_) pointer.is_loaded = false;
  }

  isa::Mem scratch(std::size_t index) const { return number(arguments_[1], index); }
  isa::Mem constant(std::size_t index) const { return number(arguments_[2], index); }

  /// Loads the buffer's pointer if need be. The result is good until five other buffers are used.
  isa::Mem buffer(Address address) {
    auto found = std::ranges::find_if(pointers_, [&](const Pointer& pointer) {
      return pointer.is_loaded && pointer.buffer == address.buffer;
    });
    if (found == pointers_.end()) {
      --found;
      *found = {found->reg, address.buffer, true};
      assembler_.mov(found->reg, number(arguments_[0], address.buffer));
    }
    std::rotate(pointers_.begin(), found, found + 1);
    return number(pointers_.front().reg, address.offset);
  }

 private:
  struct Pointer {
    isa::Gpq reg;
    std::uint32_t buffer = 0;
    bool is_loaded = false;
  };

  static isa::Mem number(const isa::Gpq& base, std::size_t index) {
    return isa::ptr(base, static_cast<std::int32_t>(index * sizeof(double)));
  }

  static constexpr std::array<isa::Gpq, 3> kept{isa::rbx, isa::r14, isa::r15};

  isa::Assembler& assembler_;
  bool makes_calls_;
  std::array<isa::Gpq, 3> arguments_{isa::rdi, isa::rsi, isa::rdx};
  /// The most recently used comes first.
  std::array<Pointer, 6> pointers_{
      {{isa::r11}, {isa::r10}, {isa::r9}, {isa::r8}, {isa::rcx}, {isa::rax}}};
};

}  // namespace saltus::expr::x86
