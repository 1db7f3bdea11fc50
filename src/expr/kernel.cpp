#include "expr/kernel.hpp"

#include <utility>

#include "expr/interpreter.hpp"
#include "expr/plan.hpp"

namespace saltus::expr {

std::size_t native_lanes() { return 4; }

Kernel::Kernel(const Graph& graph, std::span<const Buffer> buffers, std::size_t lanes,
               Backend /*backend*/, Rounding /*rounding*/) {
  Executable executable = interpret(Plan(graph, buffers, lanes));
  entry_ = executable.entry;
  code_ = std::move(executable.data);
  scratch_size_ = executable.scratch_size;
}

}  // namespace saltus::expr
