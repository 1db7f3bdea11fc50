// Generated code against the same calculation in C++ at -O3 -march=native. Ratios above 1 favour
// generated code.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>

#include "measure.hpp"

void compiled_network(const double* const* buffers);
void compiled_tangents(const double* const* buffers);
void compiled_step(const double* const* buffers);

namespace {

using namespace saltus;

std::string compare(std::string_view name, const bench::Workload& work,
                    void (*compiled)(const double* const*)) {
  const auto make = [&] { return expr::Kernel(work.graph, work.buffers, work.lanes); };
  bench::Trial trial(work);
  const expr::Kernel kernel = make();
  double ours = INFINITY, theirs = INFINITY;
  // By turns, so that a busy spell of the machine cannot favour one side.
  for (int turn = 0; turn < 40; ++turn) {
    ours = std::min(ours, trial.kernel_nanoseconds(kernel));
    theirs = std::min(theirs, trial.nanoseconds(compiled));
  }
  return fmt::format(R"("{0}_vs_gcc": {1:.3f}, "{0}_ns": {2:.1f}, "{0}_gcc_ns": {3:.1f}, )"
                     R"("{0}_operations": {4}, "{0}_compile_us": {5:.1f})",
                     name, theirs / ours, ours, theirs, work.operations(),
                     1e6 * best_seconds(20, 1, make));
}

}  // namespace

int main() {
  fmt::print(
      "{{{},\n {},\n {}}}\n", compare("generated", bench::reaction_network(1000), compiled_network),
      compare("generated_tangents", bench::reaction_network_with_tangents(1000), compiled_tangents),
      compare("generated_step", bench::runge_kutta_step(), compiled_step));
}
