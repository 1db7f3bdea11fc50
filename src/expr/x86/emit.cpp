#include "expr/x86/compile.hpp"

#if SALTUS_X86_CODE

#include <utility>

#include "expr/x86/emit.hpp"
#include "expr/x86/frame.hpp"
#include "expr/x86/library.hpp"
#include "expr/x86/registers.hpp"

namespace saltus::expr::x86 {
namespace {

using asmjit::Imm;
using asmjit::Operand;
using Id = isa::Inst::Id;

// Never holds a value: it carries masks without AVX-512, and the second argument of a call.
constexpr std::uint32_t spare = 15;

constexpr int round_down = 9, round_up = 10;

struct Opcode {
  asmjit::InstId scalar, packed;
};

// By the operand that is overwritten and the one that may be in memory, then by the two signs.
enum Form { form_132, form_213, form_231 };
// clang-format off
constexpr Opcode fma_opcodes[3][4] = {
  {{Id::kIdVfmadd132sd, Id::kIdVfmadd132pd}, {Id::kIdVfmsub132sd, Id::kIdVfmsub132pd},
   {Id::kIdVfnmadd132sd, Id::kIdVfnmadd132pd}, {Id::kIdVfnmsub132sd, Id::kIdVfnmsub132pd}},
  {{Id::kIdVfmadd213sd, Id::kIdVfmadd213pd}, {Id::kIdVfmsub213sd, Id::kIdVfmsub213pd},
   {Id::kIdVfnmadd213sd, Id::kIdVfnmadd213pd}, {Id::kIdVfnmsub213sd, Id::kIdVfnmsub213pd}},
  {{Id::kIdVfmadd231sd, Id::kIdVfmadd231pd}, {Id::kIdVfmsub231sd, Id::kIdVfmsub231pd},
   {Id::kIdVfnmadd231sd, Id::kIdVfnmadd231pd}, {Id::kIdVfnmsub231sd, Id::kIdVfnmsub231pd}}};
// clang-format on

class Emitter {
 public:
  Emitter(const Plan& plan, const Program& program, std::span<const Value> order, Target target,
          asmjit::CodeHolder& code)
      : plan_(plan),
        program_(program),
        order_(order),
        target_(target),
        assembler_(&code),
        frame_(assembler_, !plan.calls.empty() ||
                               std::ranges::any_of(
                                   order, [&](Value v) { return program[v].code == Code::call; })),
        registers_(program, order, (target.avx512 ? 0xffffffffU : 0xffffU) & ~(1U << spare)),
        constant_ends_(program.size()) {}

  Needs run() && {
    for (const Value value : order_) {
      registers_.begin(program_[value]);
      translate(value, program_[value]);
      registers_.end(program_[value]);
    }
    clear_upper_lanes();
    frame_.leave();
    return {std::move(constants_), plan_.reserved + registers_.slot_count() * target_.width};
  }

 private:
  void translate(Value value, const Instruction& instruction) {
    switch (instruction.code) {
      case Code::add:
        return binary(value, {Id::kIdVaddsd, Id::kIdVaddpd}, true);
      case Code::sub:
        return binary(value, {Id::kIdVsubsd, Id::kIdVsubpd}, false);
      case Code::mul:
        return binary(value, {Id::kIdVmulsd, Id::kIdVmulpd}, true);
      case Code::div:
        return binary(value, {Id::kIdVdivsd, Id::kIdVdivpd}, false);
      case Code::min:
        return binary(value, {Id::kIdVminsd, Id::kIdVminpd}, false);
      case Code::max:
        return binary(value, {Id::kIdVmaxsd, Id::kIdVmaxpd}, false);
      case Code::bit_and:
        return bitwise(value, Id::kIdVandpd);
      case Code::bit_xor:
        return bitwise(value, Id::kIdVxorpd);
      case Code::sqrt:
        return square_root(value);
      case Code::floor:
        return round(value, round_down);
      case Code::ceil:
        return round(value, round_up);
      case Code::fma:
        return fused(value, instruction);
      case Code::strong_mul:
        return strong_product(value, instruction);
      case Code::choose:
        return choose(value, instruction);
      case Code::call:
        return instruction.wide ? call_per_lane(value, instruction) : call(value, instruction);
      case Code::store:
      case Code::argument:
        return store(instruction);
      case Code::routine:
        return routine(plan_.calls[instruction.address.offset]);
      case Code::result:
        return result(value, instruction);
      case Code::constant:
      case Code::input:
      case Code::second_result:
        return;
    }
  }

  void binary(Value value, Opcode opcode, bool commutes) {
    Value a = program_[value].operands[0], b = program_[value].operands[1];
    if (commutes && prefers_register(b, a)) std::swap(a, b);
    const isa::Vec left = in_register(a);
    const Operand right = anywhere(b);
    assembler_.emit(pick(opcode), destination(value), left, right);
  }

  // These have no scalar form, and would read past a scalar in memory.
  void bitwise(Value value, asmjit::InstId opcode) {
    const isa::Vec left = in_register(program_[value].operands[0]);
    const Value mask = program_[value].operands[1];
    const Operand right = is_scalar() ? Operand(in_register(mask)) : anywhere(mask);
    assembler_.emit(opcode, destination(value), left, right);
  }

  void square_root(Value value) {
    const isa::Vec x = in_register(program_[value].operands[0]);
    if (is_scalar()) {
      assembler_.emit(Id::kIdVsqrtsd, destination(value), x, x);
    } else {
      assembler_.emit(Id::kIdVsqrtpd, destination(value), x);
    }
  }

  void round(Value value, int mode) {
    const isa::Vec x = in_register(program_[value].operands[0]);
    const auto opcode = pick(target_.avx512 ? Opcode{Id::kIdVrndscalesd, Id::kIdVrndscalepd}
                                            : Opcode{Id::kIdVroundsd, Id::kIdVroundpd});
    if (is_scalar()) {
      assembler_.emit(opcode, destination(value), x, x, Imm(mode));
    } else {
      assembler_.emit(opcode, destination(value), x, Imm(mode));
    }
  }

  // The instruction overwrites one operand: best one that dies, or else one that needs a load.
  void fused(Value value, const Instruction& instruction) {
    const auto merit = [&](Value v) {
      if (registers_.holds(v)) return registers_.dies(v) ? 3 : 1;
      return registers_.is_worth_loading(v) ? 0 : 2;
    };
    Value first = instruction.operands[2];
    Value second = instruction.operands[0], third = instruction.operands[1];
    if (merit(third) > merit(second)) std::swap(second, third);
    Form form = form_231;
    if (merit(second) > merit(first)) {
      std::swap(first, second);
      form = form_132;
    }
    if (prefers_register(third, second)) {
      std::swap(second, third);
      if (form == form_132) form = form_213;
    }
    const isa::Vec middle = in_register(second);
    const Operand last = anywhere(third);
    const bool is_in_place = registers_.holds(first) && registers_.dies(first);
    const std::uint32_t reg = is_in_place ? registers_.reg(first) : free_register();
    if (!is_in_place) fetch(reg, first);
    registers_.bind(value, reg);
    const int signs = (instruction.negate_product ? 2 : 0) + (instruction.negate_addend ? 1 : 0);
    assembler_.emit(pick(fma_opcodes[form][signs]), vector(reg), middle, last);
  }

  void strong_product(Value value, const Instruction& instruction) {
    const isa::Vec a = in_register(instruction.operands[0]);
    const isa::Vec b = in_register(instruction.operands[1]);
    const isa::Vec zero = in_register(instruction.operands[2]);
    const isa::Vec result = destination(value);
    const auto compare = pick({Id::kIdVcmpsd, Id::kIdVcmppd});
    const Imm unequal(static_cast<int>(Test::unequal));
    assembler_.emit(compare, isa::k1, a, zero, unequal);
    assembler_.k(isa::k1).emit(compare, isa::k1, b, zero, unequal);
    assembler_.k(isa::k1).z().emit(pick({Id::kIdVmulsd, Id::kIdVmulpd}), result, a, b);
  }

  void choose(Value value, const Instruction& instruction) {
    const isa::Vec a = in_register(instruction.operands[0]);
    const isa::Vec yes = in_register(instruction.operands[2]);
    const bool has_no = instruction.count == 4;
    const isa::Vec no = has_no ? in_register(instruction.operands[3]) : yes;
    const Operand b = anywhere(instruction.operands[1]);
    const Operand mask = target_.avx512 ? Operand(isa::k1) : Operand(vector(spare));
    assembler_.emit(pick({Id::kIdVcmpsd, Id::kIdVcmppd}), mask, a, b,
                    Imm(static_cast<int>(instruction.test)));
    const isa::Vec result = destination(value);
    if (target_.avx512 && has_no) {
      assembler_.k(isa::k1).emit(Id::kIdVblendmpd, result, no, yes);
    } else if (target_.avx512) {
      assembler_.k(isa::k1).z().emit(Id::kIdVmovapd, result, yes);
    } else if (has_no) {
      assembler_.emit(Id::kIdVblendvpd, result, no, yes, mask);
    } else {
      assembler_.emit(Id::kIdVandpd, result, yes, mask);
    }
  }

  void store(const Instruction& instruction) {
    const isa::Vec x = in_register(instruction.operands[0]);
    const isa::Mem to = instruction.code == Code::store
                            ? frame_.buffer(instruction.address)
                            : frame_.scratch(instruction.address.offset);
    if (instruction.wide) {
      assembler_.emit(Id::kIdVmovupd, to, x);
    } else {
      assembler_.vmovsd(to, x.xmm());
    }
  }

  void call(Value value, const Instruction& instruction) {
    for (std::uint32_t reg = 0; reg < 32; ++reg) {
      if (const auto held = registers_.occupant(reg); held && !registers_.dies(*held)) save(reg);
    }
    if (instruction.count == 2) fetch_lane(spare, instruction.operands[1], 0);
    fetch_lane(0, instruction.operands[0], 0);
    if (instruction.count == 2) assembler_.vmovaps(isa::xmm1, isa::xmm(spare));
    for (std::uint32_t reg = 0; reg < 32; ++reg) registers_.vacate(reg);
    clear_upper_lanes();
    frame_.call(function_address(instruction));
    receive(value, 0);
    if (instruction.partner != 0) receive(instruction.partner, 1);
  }

  void routine(const Plan::Call& call) {
    for (std::uint32_t reg = 0; reg < 32; ++reg) evict(reg);
    clear_upper_lanes();
    assembler_.mov(isa::rdi, reinterpret_cast<std::uintptr_t>(call.routine.get()));
    assembler_.lea(isa::rsi, frame_.scratch(call.numbers));
    assembler_.lea(isa::rdx, frame_.scratch(0));
    assembler_.mov(isa::ecx, call.wanted);
    frame_.call(reinterpret_cast<std::uintptr_t>(&run_routine));
  }

  void result(Value value, const Instruction& instruction) {
    const isa::Vec to = destination(value);
    assembler_.emit(instruction.wide ? Id::kIdVmovupd : pick({Id::kIdVmovsd, Id::kIdVbroadcastsd}),
                    to, frame_.scratch(instruction.address.offset));
  }

  void receive(Value value, std::uint32_t reg) {
    if (!is_scalar()) assembler_.emit(Id::kIdVbroadcastsd, vector(reg), isa::xmm(reg));
    registers_.bind(value, reg);
  }

  void call_per_lane(Value value, const Instruction& instruction) {
    for (std::uint32_t reg = 0; reg < 32; ++reg) evict(reg);
    clear_upper_lanes();
    for (std::size_t lane = 0; lane < target_.width; ++lane) {
      for (std::uint32_t k = 0; k < instruction.count; ++k) {
        fetch_lane(k, instruction.operands[k], lane);
      }
      frame_.call(function_address(instruction));
      assembler_.vmovsd(memory(value, lane), isa::xmm0);
    }
  }

  // Code built without AVX is slow while the upper lanes are in use.
  void clear_upper_lanes() {
    if (!is_scalar()) assembler_.vzeroupper();
  }

  bool prefers_register(Value a, Value b) const {
    const auto need = [&](Value v) {
      return registers_.holds(v) ? 3 : !fits_operand(v) ? 2 : registers_.is_worth_loading(v);
    };
    return !registers_.holds(b) && need(a) > need(b);
  }

  // Whether memory has the value once, where a register has it in every lane.
  bool needs_broadcast(Value value) const {
    const Instruction& source = program_[value];
    if (is_scalar() || source.wide) return false;
    return source.code == Code::input || (source.code == Code::constant && target_.avx512);
  }

  bool fits_operand(Value value) const { return target_.avx512 || !needs_broadcast(value); }

  Operand anywhere(Value value) {
    if (registers_.holds(value) || !fits_operand(value) || registers_.is_worth_loading(value)) {
      return in_register(value);
    }
    const isa::Mem place = memory(value);
    if (!needs_broadcast(value)) return place;
    return target_.width == 4 ? place._1to4() : place._1to8();
  }

  isa::Vec in_register(Value value) {
    if (!registers_.holds(value)) {
      const std::uint32_t reg = free_register();
      fetch(reg, value);
      registers_.bind(value, reg);
    }
    return vector(registers_.reg(value));
  }

  // Call it after all operands are found: it may take over the register of one that dies.
  isa::Vec destination(Value value) {
    const auto operands = std::span(program_[value].operands).first(program_[value].count);
    const auto dying = std::ranges::find_if(
        operands, [&](Value v) { return registers_.holds(v) && registers_.dies(v); });
    const std::uint32_t reg = dying != operands.end() ? registers_.reg(*dying) : free_register();
    registers_.bind(value, reg);
    return vector(reg);
  }

  std::uint32_t free_register() {
    const std::uint32_t reg = registers_.cheapest();
    evict(reg);
    return reg;
  }

  void evict(std::uint32_t reg) {
    save(reg);
    registers_.vacate(reg);
  }

  void save(std::uint32_t reg) {
    if (const auto held = registers_.occupant(reg); held && !registers_.is_in_memory(*held)) {
      assembler_.emit(pick({Id::kIdVmovsd, Id::kIdVmovupd}), memory(*held), vector(reg));
    }
  }

  void fetch(std::uint32_t reg, Value value) {
    const isa::Vec to = vector(reg);
    if (registers_.holds(value)) {
      assembler_.emit(Id::kIdVmovaps, to, vector(registers_.reg(value)));
    } else if (value == 0) {
      assembler_.vxorpd(to.xmm(), to.xmm(), to.xmm());
    } else if (needs_broadcast(value)) {
      assembler_.emit(Id::kIdVbroadcastsd, to, memory(value));
    } else {
      assembler_.emit(pick({Id::kIdVmovsd, Id::kIdVmovupd}), to, memory(value));
    }
  }

  // A wide value must not be in a register.
  void fetch_lane(std::uint32_t reg, Value value, std::size_t lane) {
    if (!registers_.holds(value)) {
      assembler_.vmovsd(isa::xmm(reg), memory(value, program_[value].wide ? lane : 0));
    } else if (registers_.reg(value) != reg) {
      assembler_.vmovaps(isa::xmm(reg), isa::xmm(registers_.reg(value)));
    }
  }

  isa::Mem memory(Value value, std::size_t lane = 0) {
    const Instruction& source = program_[value];
    if (source.code == Code::input) {
      const auto [buffer, offset] = source.address;
      return frame_.buffer({buffer, static_cast<std::uint32_t>(offset + lane)});
    }
    if (source.code != Code::constant) {
      return frame_.scratch(plan_.reserved + registers_.slot(value) * target_.width + lane);
    }
    const std::size_t copies = target_.avx512 ? 1 : target_.width;
    if (constant_ends_[value] == 0) {
      constants_.insert(constants_.end(), copies, source.number);
      constant_ends_[value] = static_cast<std::uint32_t>(constants_.size());
    }
    return frame_.constant(constant_ends_[value] - copies);
  }

  isa::Vec vector(std::uint32_t reg) const {
    if (target_.width == 8) return isa::zmm(reg);
    if (target_.width == 4) return isa::ymm(reg);
    return isa::xmm(reg);
  }

  bool is_scalar() const { return target_.width == 1; }
  asmjit::InstId pick(Opcode opcode) const { return is_scalar() ? opcode.scalar : opcode.packed; }

  const Plan& plan_;
  const Program& program_;
  std::span<const Value> order_;
  Target target_;
  isa::Assembler assembler_;
  Frame frame_;
  Registers registers_;
  Array constants_;
  std::vector<std::uint32_t> constant_ends_;  ///< By value; 0 until it is in `constants_`.
};

}  // namespace

Needs emit(const Plan& plan, const Program& program, std::span<const Value> order, Target target,
           asmjit::CodeHolder& code) {
  return Emitter(plan, program, order, target, code).run();
}

}  // namespace saltus::expr::x86

#endif
