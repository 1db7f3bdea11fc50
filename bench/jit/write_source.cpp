// Writes the workloads as C++, for the system's compiler to do its best with.
#include <fmt/format.h>
#include <fmt/os.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

#include "workloads.hpp"

namespace saltus::bench {
namespace {

using expr::Op;
using Use = expr::Buffer::Use;

std::string formula(const expr::Node& node) {
  const auto infix = [&](char sign) {
    return fmt::format("v{} {} v{}", node.a.id, sign, node.b.id);
  };
  switch (node.op) {
    case Op::constant:
      return fmt::format("{:a}", node.value);
    case Op::neg:
      return fmt::format("-v{}", node.a.id);
    case Op::add:
      return infix('+');
    case Op::sub:
      return infix('-');
    case Op::mul:
    case Op::strong_mul:  // As a person would write it, so C++ is spared the test for zero.
      return infix('*');
    case Op::div:
      return infix('/');
    default:
      throw std::logic_error("a workload has an operation that is not arithmetic");
  }
}

void write_function(fmt::ostream& out, std::string_view name, const Workload& work) {
  std::vector<std::string> text(work.graph.size()), parameters, arguments;
  std::string stores;
  for (std::size_t i = 0; i < work.buffers.size(); ++i) {
    const auto& buffer = work.buffers[i];
    const char* type = buffer.wide ? "Lanes" : "double";
    parameters.push_back(fmt::format("{}* __restrict b{}", type, i));
    arguments.push_back(fmt::format("({}*)buffers[{}]", type, i));
    for (std::size_t slot = 0; slot < buffer.slots.size(); ++slot) {
      const auto id = buffer.slots[slot].id;
      if (buffer.use == Use::read) {
        text[id] = fmt::format("b{}[{}]", i, slot);
      } else {
        stores += fmt::format("  b{}[{}] = v{};\n", i, slot, id);
      }
    }
  }
  out.print("static void {}_body({}) {{\n", name, fmt::join(parameters, ", "));
  for (const auto e : work.nodes()) {
    const auto& node = work.graph[e];
    out.print("  const auto v{} = {};\n", e.id, node.op == Op::symbol ? text[e.id] : formula(node));
  }
  out.print("{}}}\n", stores);
  out.print("void {0}(const double* const* buffers) {{ {0}_body({1}); }}\n\n", name,
            fmt::join(arguments, ", "));
}

}  // namespace
}  // namespace saltus::bench

int main(int argc, char** argv) {
  using namespace saltus::bench;
  if (argc != 2) {
    std::fputs("usage: write_source FILE\n", stderr);
    return 2;
  }
  auto out = fmt::output_file(argv[1]);
  out.print("using Lanes = double __attribute__((vector_size(32)));\n\n");
  write_function(out, "compiled_network", reaction_network(1000));
  write_function(out, "compiled_tangents", reaction_network_with_tangents(1000));
  write_function(out, "compiled_step", runge_kutta_step());
}
