// A workload of one lane through other libraries, for this processor, with fused products and
// buffers that are known not to overlap.
#pragma once

#include <memory>

#include "workloads.hpp"

namespace saltus::bench {

struct PeerFunction {
  void (*entry)(const double* x, const double* p, const double* result) = nullptr;
  std::shared_ptr<void> owner;

  void operator()(const double* const* buffers) const { entry(buffers[0], buffers[1], buffers[2]); }
};

/// The graph is already simplified, so this runs LLVM's code generator alone, at `level` 0 or 2.
PeerFunction compile_with_llvm(const Workload& work, int level);

PeerFunction compile_with_gccjit(const Workload& work, int level);

}  // namespace saltus::bench
