#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>

#include <bit>
#include <stdexcept>
#include <string>
#include <string_view>

#include "peers.hpp"

namespace saltus::bench {
namespace {

using expr::Op;

void check(LLVMErrorRef error) {
  if (error == nullptr) return;
  const std::unique_ptr<char, void (*)(char*)> message(LLVMGetErrorMessage(error),
                                                       LLVMDisposeErrorMessage);
  throw std::runtime_error(message.get());
}

LLVMOrcLLJITRef make_jit(int level) {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  using Text = std::unique_ptr<char, void (*)(char*)>;
  const Text triple(LLVMGetDefaultTargetTriple(), LLVMDisposeMessage);
  const Text cpu(LLVMGetHostCPUName(), LLVMDisposeMessage);
  const Text features(LLVMGetHostCPUFeatures(), LLVMDisposeMessage);
  LLVMTargetRef target = nullptr;
  if (LLVMGetTargetFromTriple(triple.get(), &target, nullptr)) {
    throw std::runtime_error("LLVM does not know this machine");
  }
  const auto machine = LLVMCreateTargetMachine(target, triple.get(), cpu.get(), features.get(),
                                               static_cast<LLVMCodeGenOptLevel>(level),
                                               LLVMRelocDefault, LLVMCodeModelJITDefault);
  const auto builder = LLVMOrcCreateLLJITBuilder();
  LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(
      builder, LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(machine));
  LLVMOrcLLJITRef jit = nullptr;
  check(LLVMOrcCreateLLJIT(&jit, builder));
  return jit;
}

LLVMValueRef build_node(LLVMBuilderRef builder, LLVMTypeRef real, const expr::Node& node,
                        const std::vector<LLVMValueRef>& values) {
  const auto a = values[node.a.id], b = values[node.b.id];
  switch (node.op) {
    case Op::constant:
      return LLVMConstReal(real, node.value);
    case Op::add:
      return LLVMBuildFAdd(builder, a, b, "");
    case Op::sub:
      return LLVMBuildFSub(builder, a, b, "");
    case Op::mul:
      return LLVMBuildFMul(builder, a, b, "");
    case Op::div:
      return LLVMBuildFDiv(builder, a, b, "");
    default:
      throw std::logic_error("a workload has an operation that is not arithmetic");
  }
}

LLVMModuleRef build_module(LLVMContextRef context, const Workload& work) {
  const auto module = LLVMModuleCreateWithNameInContext("workload", context);
  const auto real = LLVMDoubleTypeInContext(context), pointer = LLVMPointerType(real, 0);
  LLVMTypeRef parameters[] = {pointer, pointer, pointer};
  const auto function = LLVMAddFunction(
      module, "f", LLVMFunctionType(LLVMVoidTypeInContext(context), parameters, 3, false));
  const std::string_view noalias = "noalias";
  for (unsigned i = 1; i <= 3; ++i) {
    const auto kind = LLVMGetEnumAttributeKindForName(noalias.data(), noalias.size());
    LLVMAddAttributeAtIndex(function, i, LLVMCreateEnumAttribute(context, kind, 0));
  }
  // The only way to allow fused products through the C interface of LLVM 14.
  LLVMAddTargetDependentFunctionAttr(function, "unsafe-fp-math", "true");

  const auto builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
  const auto address = [&](unsigned buffer, std::size_t slot) {
    auto index = LLVMConstInt(LLVMInt64TypeInContext(context), slot, false);
    return LLVMBuildInBoundsGEP2(builder, real, LLVMGetParam(function, buffer), &index, 1, "");
  };
  std::vector<LLVMValueRef> values(work.graph.size()), sources(work.graph.size());
  for (unsigned i = 0; i < 2; ++i) {
    const auto& slots = work.buffers[i].slots;
    for (std::size_t slot = 0; slot < slots.size(); ++slot)
      sources[slots[slot].id] = address(i, slot);
  }
  for (const auto e : work.nodes()) {
    values[e.id] = sources[e.id] ? LLVMBuildLoad2(builder, real, sources[e.id], "")
                                 : build_node(builder, real, work.graph[e], values);
  }
  const auto& results = work.buffers[2].slots;
  for (std::size_t slot = 0; slot < results.size(); ++slot) {
    LLVMBuildStore(builder, values[results[slot].id], address(2, slot));
  }
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  return module;
}

}  // namespace

PeerFunction compile_with_llvm(const Workload& work, int level) {
  const std::shared_ptr<LLVMOrcOpaqueLLJIT> jit(
      make_jit(level), [](LLVMOrcLLJITRef old) { LLVMConsumeError(LLVMOrcDisposeLLJIT(old)); });
  const auto context = LLVMOrcCreateNewThreadSafeContext();
  const auto module = LLVMOrcCreateNewThreadSafeModule(
      build_module(LLVMOrcThreadSafeContextGetContext(context), work), context);
  LLVMOrcDisposeThreadSafeContext(context);
  check(LLVMOrcLLJITAddLLVMIRModule(jit.get(), LLVMOrcLLJITGetMainJITDylib(jit.get()), module));
  LLVMOrcExecutorAddress address = 0;
  check(LLVMOrcLLJITLookup(jit.get(), &address, "f"));
  return {std::bit_cast<decltype(PeerFunction::entry)>(address), jit};
}

}  // namespace saltus::bench
