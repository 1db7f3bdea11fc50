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

/// Four neighbouring numbers, at any address.
using Pack4 [[gnu::vector_size(32), gnu::aligned(8), gnu::may_alias]] = double;

/// Eight of them. GCC would take one vector of that size through memory in pieces unless the
/// machine has AVX-512, which is ten times slower. So would the implicit copies.
struct [[gnu::may_alias]] Pack8 {
  Pack4 low = {}, high = {};

  Pack8() = default;
  Pack8(const Pack4& first, const Pack4& second) : low(first), high(second) {}
  Pack8(const Pack8& other) : Pack8(other.low, other.high) {}
  ~Pack8() = default;
  // NOLINTNEXTLINE(modernize-use-equals-default)
  Pack8& operator=(const Pack8& other) {
    low = other.low;
    high = other.high;
    return *this;
  }

  double operator[](std::size_t lane) const { return lane < 4 ? low[lane] : high[lane - 4]; }
  Pack8 operator*(const Pack8& other) const { return {low * other.low, high * other.high}; }
  Pack8 operator*(double factor) const { return {low * factor, high * factor}; }
  friend Pack8 operator*(double factor, const Pack8& pack) { return pack * factor; }
  void operator+=(const Pack8& other) { *this = {low + other.low, high + other.high}; }
  void operator-=(const Pack8& other) { *this = {low - other.low, high - other.high}; }
  void operator*=(double factor) { *this = *this * factor; }
  void operator/=(double divisor) { *this = {low / divisor, high / divisor}; }
};

/// A template argument would lose those attributes, so templates take the width.
template <std::size_t Width>
struct Packed {
  using type = double;
};
template <>
struct Packed<4> {
  using type = Pack4;
};
template <>
struct Packed<8> {
  using type = Pack8;
};

template <std::size_t Width>
typename Packed<Width>::type& pack_at(double* numbers) {
  return *reinterpret_cast<typename Packed<Width>::type*>(numbers);
}
template <std::size_t Width>
const typename Packed<Width>::type& pack_at(const double* numbers) {
  return *reinterpret_cast<const typename Packed<Width>::type*>(numbers);
}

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
