// For files that Highway compiles once per instruction set. Include it before any of Highway.
#pragma once

#include <vector>

// Each target costs compile time, and vectors of unknown size cannot be held in arrays.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#endif

#include <hwy/targets.h>

namespace saltus {

/// Those of a function's versions that exist and that this machine runs, the fastest first.
/// Highway's own dispatch needs its shared library, and version 1.0 of that spends 4 ms on
/// calibrating a timer whenever a program starts.
template <class Function>
std::vector<Function> supported_versions([[maybe_unused]] Function avx512,
                                         [[maybe_unused]] Function avx2, Function baseline) {
  std::vector<Function> versions;
#if HWY_ARCH_X86
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    if (avx512 != nullptr && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
      versions.push_back(avx512);
    }
    if (avx2 != nullptr) versions.push_back(avx2);
  }
#endif
  versions.push_back(baseline);
  return versions;
}

}  // namespace saltus

// A loop over an array of vectors, which GCC would otherwise keep in memory.
#define SALTUS_UNROLLED _Pragma("GCC unroll 16") for

// NEON is AArch64's baseline, so it needs no choice.
#define SALTUS_SUPPORTED_VERSIONS(name)                               \
  ::saltus::supported_versions<decltype(&HWY_STATIC_DISPATCH(name))>( \
      HWY_CHOOSE_AVX3(name), HWY_CHOOSE_AVX2(name), &HWY_STATIC_DISPATCH(name))
