// Support for loops that the compiler vectorises.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

// Compiles a function once per instruction set; the loader picks the best for the machine.
// The thread sanitizer's runtime is not ready when the loader does so.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12 && \
    !defined(__SANITIZE_THREAD__)
#define SALTUS_VECTORISED \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), flatten))
#else
#define SALTUS_VECTORISED
#endif

namespace saltus {

template <class T>
struct CacheAligned {
  using value_type = T;
  static constexpr std::align_val_t alignment{64};

  CacheAligned() = default;
  template <class U>
  CacheAligned(const CacheAligned<U>& /*other*/) {}
  T* allocate(std::size_t n) { return static_cast<T*>(::operator new(n * sizeof(T), alignment)); }
  void deallocate(T* p, std::size_t /*n*/) { ::operator delete(p, alignment); }
  bool operator==(const CacheAligned&) const = default;
};

/// Numbers that start on a cache line, so that no vector load straddles two.
using Array = std::vector<double, CacheAligned<double>>;

}  // namespace saltus
