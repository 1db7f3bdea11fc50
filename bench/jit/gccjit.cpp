#include <libgccjit.h>

#include <stdexcept>
#include <string>

#include "peers.hpp"

namespace saltus::bench {
namespace {

using expr::Op;

gcc_jit_binary_op binary_op(Op op) {
  switch (op) {
    case Op::add:
      return GCC_JIT_BINARY_OP_PLUS;
    case Op::sub:
      return GCC_JIT_BINARY_OP_MINUS;
    case Op::mul:
      return GCC_JIT_BINARY_OP_MULT;
    case Op::div:
      return GCC_JIT_BINARY_OP_DIVIDE;
    default:
      throw std::logic_error("a workload has an operation that is not arithmetic");
  }
}

void build_function(gcc_jit_context* context, const Workload& work) {
  const auto real = gcc_jit_context_get_type(context, GCC_JIT_TYPE_DOUBLE);
  const auto integer = gcc_jit_context_get_type(context, GCC_JIT_TYPE_INT);
  const auto parameter = [&](const char* name) {
    return gcc_jit_context_new_param(context, nullptr, gcc_jit_type_get_pointer(real), name);
  };
  gcc_jit_param* parameters[] = {parameter("x"), parameter("p"), parameter("result")};
  const auto function = gcc_jit_context_new_function(
      context, nullptr, GCC_JIT_FUNCTION_EXPORTED,
      gcc_jit_context_get_type(context, GCC_JIT_TYPE_VOID), "f", 3, parameters, 0);
  const auto block = gcc_jit_function_new_block(function, nullptr);
  const auto element = [&](std::size_t buffer, std::size_t slot) {
    return gcc_jit_context_new_array_access(
        context, nullptr, gcc_jit_param_as_rvalue(parameters[buffer]),
        gcc_jit_context_new_rvalue_from_int(context, integer, static_cast<int>(slot)));
  };

  // Version 12 has no `restrict`. All stores come last, so no load has to be repeated.
  std::vector<gcc_jit_rvalue*> values(work.graph.size());
  for (std::size_t i = 0; i < 2; ++i) {
    const auto& slots = work.buffers[i].slots;
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
      values[slots[slot].id] = gcc_jit_lvalue_as_rvalue(element(i, slot));
    }
  }
  for (const auto e : work.nodes()) {
    const auto& node = work.graph[e];
    if (node.op == Op::constant) {
      values[e.id] = gcc_jit_context_new_rvalue_from_double(context, real, node.value);
    } else if (node.op != Op::symbol) {
      const std::string name = std::to_string(e.id) + "_value";
      const auto local = gcc_jit_function_new_local(function, nullptr, real, name.c_str());
      gcc_jit_block_add_assignment(
          block, nullptr, local,
          gcc_jit_context_new_binary_op(context, nullptr, binary_op(node.op), real,
                                        values[node.a.id], values[node.b.id]));
      values[e.id] = gcc_jit_lvalue_as_rvalue(local);
    }
  }
  const auto& results = work.buffers[2].slots;
  for (std::size_t slot = 0; slot < results.size(); ++slot) {
    gcc_jit_block_add_assignment(block, nullptr, element(2, slot), values[results[slot].id]);
  }
  gcc_jit_block_end_with_void_return(block, nullptr);
}

}  // namespace

PeerFunction compile_with_gccjit(const Workload& work, int level) {
  const std::shared_ptr<gcc_jit_context> context(gcc_jit_context_acquire(),
                                                 gcc_jit_context_release);
  gcc_jit_context_set_int_option(context.get(), GCC_JIT_INT_OPTION_OPTIMIZATION_LEVEL, level);
#ifdef __x86_64__
  // Only the compiler's driver understands -march=native.
  if (expr::native_lanes() == 8) {
    gcc_jit_context_add_command_line_option(context.get(), "-march=x86-64-v4");
  } else if (__builtin_cpu_supports("avx2")) {
    gcc_jit_context_add_command_line_option(context.get(), "-march=x86-64-v3");
  }
#endif
  build_function(context.get(), work);
  gcc_jit_result* result = gcc_jit_context_compile(context.get());
  if (result == nullptr) throw std::runtime_error("libgccjit did not compile the workload");
  return {reinterpret_cast<decltype(PeerFunction::entry)>(gcc_jit_result_get_code(result, "f")),
          {result, gcc_jit_result_release}};
}

}  // namespace saltus::bench
