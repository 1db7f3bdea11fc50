// The tangent arithmetic of Dual<double, N>, in vector instructions. Compilers do not vectorise the
// test for zero in `times` by themselves; here it is a mask.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "saltus/ad/detail/chain.hpp"

namespace saltus::ad::detail {

#if defined(__GNUC__) && defined(__AVX512F__)
inline constexpr std::size_t register_doubles = 8;
#elif defined(__GNUC__) && defined(__AVX__)
inline constexpr std::size_t register_doubles = 4;
#elif defined(__GNUC__)
inline constexpr std::size_t register_doubles = 2;
#else
inline constexpr std::size_t register_doubles = 1;
#endif

/// The widest register that N lanes of T fill a whole number of times; 1 means scalar code.
template <class T, std::size_t N>
consteval std::size_t pack_width() {
  std::size_t width = std::is_same_v<T, double> ? register_doubles : 1;
  while (N % width != 0) width /= 2;
  return width;
}

/// Width neighbouring lanes.
template <class T, std::size_t Width>
struct Pack {
  using Vector [[gnu::vector_size(Width * sizeof(T))]] = T;
  // SSE2 cannot compare 64-bit integers, and GCC would build such a mask lane by lane.
  using Mask [[gnu::vector_size(Width * sizeof(T))]] = std::int32_t;

  SALTUS_AD_INLINE static void store(T* to, const Vector& lanes) {
    std::memcpy(to, &lanes, sizeof lanes);
  }

  template <class Partial>
  SALTUS_AD_INLINE static Vector scaled(const Partial& partial, const T* from) {
    Vector lanes;
    std::memcpy(&lanes, from, sizeof lanes);
    if constexpr (Plain<Partial>) {
      const Vector factor = static_cast<T>(partial) - Vector{};
      return (Vector)((Mask)(factor * lanes) & (Mask)(factor != 0) & (Mask)(lanes != 0));
    } else {
      return times(partial, lanes);
    }
  }
};

template <class T>
struct Pack<T, 1> {
  SALTUS_AD_INLINE static void store(T* to, const T& lane) { *to = lane; }

  template <class Partial>
  SALTUS_AD_INLINE static T scaled(const Partial& partial, const T* from) {
    return static_cast<T>(times(partial, *from));
  }
};

}  // namespace saltus::ad::detail
