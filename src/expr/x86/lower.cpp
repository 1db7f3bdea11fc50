#include <bit>
#include <cmath>
#include <initializer_list>
#include <unordered_map>
#include <utility>

#include "expr/x86/program.hpp"

namespace saltus::expr::x86 {
namespace {

constexpr Value zero = 0;

// Operations that turn a rounding error next to an exact zero or tie into a jump or a NaN.
bool is_sensitive(Op op) {
  return op == Op::sign || op == Op::floor || op == Op::ceil || op == Op::sqrt || op == Op::log ||
         op == Op::log10 || op == Op::asin || op == Op::acos || op == Op::pow ||
         op == Op::logical_not || (op >= Op::less && op <= Op::logical_or);
}

class Lowering {
 public:
  Lowering(const Plan& plan, Target target, Rounding rounding)
      : plan_(plan),
        target_(target),
        fuses_(rounding == Rounding::fused),
        roles_(plan.steps.size()),
        values_(plan.steps.size()) {
    program_.reserve(plan.steps.size() + 2 * plan.outputs.size() + 8);
    constant(0);
    one_ = constant(1);
    minus_one_ = constant(-1);
    sign_bit_ = constant(-0.0);
    other_bits_ = constant(std::bit_cast<double>(~std::uint64_t{0} >> 1));
    find_roles();
  }

  Program run() && {
    const std::size_t parts = plan_.lanes / target_.width;
    auto output = plan_.outputs.begin();
    for (std::uint32_t index = 0; index < plan_.steps.size(); ++index) {
      for (part_ = 0; part_ < parts && index > 0; ++part_) {
        const bool repeats =
            part_ > 0 && (!plan_.steps[index].wide || plan_.steps[index].op == Op::call);
        values_[index][part_] = repeats ? values_[index][0] : lower_step(index);
      }
      for (; output != plan_.outputs.end() && output->step == index; ++output) {
        for (part_ = 0; part_ < (output->wide ? parts : 1); ++part_) lower_output(*output);
      }
    }
    return std::move(program_);
  }

 private:
  struct Role {
    // A product fuses only if nothing sees it rounded. Else q - min(q, limit) would not be 0.
    bool is_only_summed = true;
    bool feeds_sensitive = false;
    bool has_sine = false;
    bool has_cosine = false;
  };

  void find_roles() {
    for (const Plan::Output& output : plan_.outputs) {
      if (!output.adds) roles_[output.step].is_only_summed = false;
    }
    for (const Plan::Call& call : plan_.calls) {
      for (const auto argument : call.arguments) roles_[argument].is_only_summed = false;
    }
    for (std::size_t index = plan_.steps.size(); index-- > 0;) {
      const Plan::Step& step = plan_.steps[index];
      const auto [a, b, c] = step.operands;
      const bool sums = ((step.op == Op::add || step.op == Op::sub) && a != b &&
                         !roles_[index].feeds_sensitive) ||
                        (step.op == Op::neg && roles_[index].is_only_summed);
      for (const auto operand : step.operands) {
        if (!sums) roles_[operand].is_only_summed = false;
        if (is_sensitive(step.op)) roles_[operand].feeds_sensitive = true;
      }
      if (step.op == Op::select) roles_[a].feeds_sensitive = true;
      if (step.op == Op::sin) roles_[a].has_sine = true;
      if (step.op == Op::cos) roles_[a].has_cosine = true;
    }
  }

  Value value_of(std::uint32_t step) const { return values_[step][part_]; }

  Value lower_step(std::uint32_t index) {
    const Plan::Step& step = plan_.steps[index];
    const Value a = value_of(step.operands[0]), b = value_of(step.operands[1]);
    switch (step.op) {
      case Op::constant:
        return constant(step.value);
      case Op::symbol:
        return input(step.source, step.wide);
      case Op::neg:
        return make(Code::bit_xor, {a, sign_bit_});
      case Op::abs:
        return make(Code::bit_and, {a, other_bits_});
      case Op::sign:
        return choose(Test::less, zero, a, one_, choose(Test::less, a, zero, minus_one_, a));
      case Op::floor:
        return make(Code::floor, {a});
      case Op::ceil:
        return make(Code::ceil, {a});
      case Op::sqrt:
        return make(Code::sqrt, {a});
      case Op::add:
      case Op::sub:
        return sum(term(step.operands[0], false), term(step.operands[1], step.op == Op::sub));
      case Op::mul:
        return make(Code::mul, {a, b});
      case Op::div:
        return make(Code::div, {a, b});
      case Op::min:
      case Op::max:
        return extreme(step.op == Op::min ? Code::min : Code::max, a, b);
      case Op::less:
      case Op::less_equal:
      case Op::equal:
        return branch(index, one_, zero);
      case Op::logical_not:
        return branch(step.operands[0], zero, one_);
      case Op::logical_and:
        return branch(step.operands[0], branch(step.operands[1], one_, zero), zero);
      case Op::logical_or:
        return branch(step.operands[0], one_, branch(step.operands[1], one_, zero));
      case Op::select:
        return branch(step.operands[0], b, value_of(step.operands[2]));
      case Op::strong_mul:
        return strong_product(a, b);
      case Op::follow:
        return a;
      case Op::call:
        return routine(step.index, b);
      case Op::result:
        return placed(make(Code::result, {a}), in_part({0, step.index}).offset, step.wide);
      default:
        return call(step, a, b);
    }
  }

  Value routine(std::uint32_t index, Value last) {
    const Plan::Call& call = plan_.calls[index];
    std::uint32_t place = call.numbers;
    for (const auto argument : call.arguments) {
      for (std::uint32_t lane = 0; lane < call.width; lane += target_.width) {
        const Value value = values_[argument][lane / target_.width];
        last = placed(make(Code::argument, {value, last}), place + lane, call.width > 1);
      }
      place += call.width;
    }
    return placed(make(Code::routine, {last}), index, false);
  }

  Value placed(Value value, std::uint32_t offset, bool wide) {
    program_[value].wide = wide && target_.width > 1;
    program_[value].address.offset = offset;
    return value;
  }

  void lower_output(const Plan::Output& output) {
    Value value = value_of(output.step);
    if (output.adds) value = sum({input(output.target, output.wide)}, term(output.step, false));
    Instruction& store = program_[make(Code::store, {value})];
    store.address = in_part(output.target);
    store.wide = output.wide && target_.width > 1;
  }

  struct Term {
    Value value = zero;
    bool is_negated = false;
    bool may_fuse = false;
  };

  Term term(std::uint32_t step, bool is_negated) const {
    // Graph::apply has taken the signs out of all sums but those into a buffer.
    if (plan_.steps[step].op == Op::neg && !is_negated &&
        is_fusable(plan_.steps[step].operands[0])) {
      return {value_of(plan_.steps[step].operands[0]), true, true};
    }
    return {value_of(step), is_negated, is_fusable(step)};
  }

  bool is_fusable(std::uint32_t step) const {
    return fuses_ && plan_.steps[step].op == Op::mul && roles_[step].is_only_summed;
  }

  // `a` is negated only if it may fuse.
  Value sum(Term a, Term b) {
    if (!a.may_fuse && !b.may_fuse) {
      return make(b.is_negated ? Code::sub : Code::add, {a.value, b.value});
    }
    // Of two products, fuse the one that is ready later: the other is then off the critical path.
    if (!b.may_fuse || (a.may_fuse && program_[a.value].depth > program_[b.value].depth)) {
      std::swap(a, b);
    }
    std::array<Value, 2> factors{program_[b.value].operands[0], program_[b.value].operands[1]};
    for (Value& factor : factors) {
      if (program_[factor].code != Code::bit_xor) continue;
      factor = program_[factor].operands[0];
      b.is_negated = !b.is_negated;
    }
    const Value result = make(Code::fma, {factors[0], factors[1], a.value});
    program_[result].negate_product = b.is_negated;
    program_[result].negate_addend = a.is_negated;
    return result;
  }

  Value branch(std::uint32_t condition, Value yes, Value no) {
    const Plan::Step& step = plan_.steps[condition];
    const Value a = value_of(step.operands[0]), b = value_of(step.operands[1]);
    if (step.op == Op::less) return choose(Test::less, a, b, yes, no);
    if (step.op == Op::less_equal) return choose(Test::less_equal, a, b, yes, no);
    if (step.op == Op::equal) return choose(Test::equal, a, b, yes, no);
    return choose(Test::unequal, value_of(condition), zero, yes, no);
  }

  Value choose(Test test, Value a, Value b, Value yes, Value no) {
    if (yes == zero) {
      std::swap(yes, no);
      test = static_cast<Test>(static_cast<int>(test) ^ 4);
    }
    const Value result =
        no == zero ? make(Code::choose, {a, b, yes}) : make(Code::choose, {a, b, yes, no});
    program_[result].test = test;
    return result;
  }

  // The instruction passes on a NaN in `a` only.
  Value extreme(Code code, Value a, Value b) {
    const Value result = make(code, {b, a});
    if (program_[b].code == Code::constant && !std::isnan(program_[b].number)) return result;
    return choose(Test::unordered, b, b, b, result);
  }

  Value strong_product(Value a, Value b) {
    if (target_.avx512) return make(Code::strong_mul, {a, b, zero});
    const Value product = make(Code::mul, {a, b});
    return choose(Test::unequal, a, zero, choose(Test::unequal, b, zero, product, zero), zero);
  }

  Value call(const Plan::Step& step, Value a, Value b) {
    const Role& role = roles_[step.operands[0]];
    // The paired function need not round as the single ones do.
    const bool is_paired = (step.op == Op::sin || step.op == Op::cos) && role.has_sine &&
                           role.has_cosine && fuses_ && !program_[a].wide;
    if (!is_paired) {
      const Value result =
          operand_count(step.op) == 1 ? make(Code::call, {a}) : make(Code::call, {a, b});
      program_[result].function = step.op;
      return result;
    }
    Value& sine = sines_[a];
    if (sine == zero) {
      sine = make(Code::call, {a});
      const Value cosine = make(Code::second_result, {sine});
      program_[sine].partner = cosine;
    }
    return step.op == Op::sin ? sine : program_[sine].partner;
  }

  Value constant(double number) {
    const Value result = make(Code::constant, {});
    program_[result].number = number;
    return result;
  }

  Value input(Address address, bool wide) {
    const Value result = make(Code::input, {});
    program_[result].address = in_part(address);
    program_[result].wide = wide && target_.width > 1;
    return result;
  }

  Address in_part(Address address) const {
    return {address.buffer, static_cast<std::uint32_t>(address.offset + part_ * target_.width)};
  }

  Value make(Code code, std::initializer_list<Value> operands) {
    Instruction instruction{code};
    for (const Value operand : operands) {
      instruction.operands[instruction.count++] = operand;
      instruction.wide = instruction.wide || program_[operand].wide;
      instruction.depth = std::max(instruction.depth, program_[operand].depth + 1);
    }
    program_.push_back(instruction);
    return static_cast<Value>(program_.size() - 1);
  }

  const Plan& plan_;
  Target target_;
  bool fuses_;
  std::vector<Role> roles_;
  std::vector<std::array<Value, 2>> values_;  ///< By step, and by half of the lanes.
  std::size_t part_ = 0;                      ///< The half that is being lowered.
  std::unordered_map<Value, Value> sines_;    ///< Paired calls by their argument.
  Program program_;
  Value one_ = 0, minus_one_ = 0, sign_bit_ = 0, other_bits_ = 0;
};

}  // namespace

Program lower(const Plan& plan, Target target, Rounding rounding) {
  return Lowering(plan, target, rounding).run();
}

}  // namespace saltus::expr::x86
