// Time to compile and time to run one right-hand side, with each library that could do the job.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <string_view>

#include "measure.hpp"
#include "peers.hpp"

int main() {
  using namespace saltus;
  std::vector<std::string> figures;
  for (const std::size_t operations : {1000, 10000}) {
    const bench::Workload work = bench::reaction_network(operations);
    bench::Trial trial(work);
    const auto report = [&](std::string_view name, double compile_seconds, double nanoseconds) {
      figures.push_back(fmt::format(R"("{0}_{1}_compile_ms": {2:.3f}, "{0}_{1}_run_ns": {3:.1f})",
                                    name, operations, 1e3 * compile_seconds, nanoseconds));
    };
    const auto ours = [&](std::string_view name, expr::Backend backend) {
      const auto make = [&] { return expr::Kernel(work.graph, work.buffers, 1, backend); };
      report(name, best_seconds(10, 1, make), trial.kernel_nanoseconds(make()));
    };
    // The best of two leaves out what a library spends once per process.
    const auto peer = [&](std::string_view name, auto compile, int level) {
      bench::PeerFunction function;
      const double seconds = best_seconds(2, 1, [&] { function = compile(work, level); });
      report(name, seconds, trial.nanoseconds(function));
    };
    ours("asmjit", expr::Backend::best);
    ours("interpreter", expr::Backend::interpreter);
    peer("llvm_o0", bench::compile_with_llvm, 0);
    peer("llvm_o2", bench::compile_with_llvm, 2);
    peer("gccjit_o0", bench::compile_with_gccjit, 0);
    peer("gccjit_o2", bench::compile_with_gccjit, 2);
  }
  fmt::print("{{{}}}\n", fmt::join(figures, ",\n "));
}
