// Lanes and tensors as one instruction set holds them, and the algebra of those.
//
// GCC takes a vector that is wider than the registers through memory in pieces, which is ten times
// slower. Highway includes this file once per instruction set.
#if defined(SALTUS_SOLID_WIDE) == defined(HWY_TARGET_TOGGLE)
#ifdef SALTUS_SOLID_WIDE
#undef SALTUS_SOLID_WIDE
#else
#define SALTUS_SOLID_WIDE
#endif

#include <hwy/highway.h>

#include "solid/element/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace saltus::solid::HWY_NAMESPACE {

constexpr std::size_t width = HWY_TARGET == HWY_AVX3 ? 8 : HWY_TARGET == HWY_AVX2 ? 4 : 2;
using Register [[gnu::vector_size(8 * width)]] = double;

constexpr std::size_t part_count = lane_count / width;

/// It has the layout of Lanes.
struct Wide {
  std::array<Register, part_count> parts;
  double operator[](std::size_t lane) const { return parts[lane / width][lane % width]; }
};

template <class Part>
Wide wide(const Part& part) {
  if constexpr (width == 8) {
    return {part(0)};
  } else if constexpr (width == 4) {
    return {part(0), part(1)};
  } else {
    return {part(0), part(1), part(2), part(3)};
  }
}

inline Wide operator+(const Wide& a, const Wide& b) {
  return wide([&](int k) { return a.parts[k] + b.parts[k]; });
}
inline Wide operator-(const Wide& a, const Wide& b) {
  return wide([&](int k) { return a.parts[k] - b.parts[k]; });
}
inline Wide operator*(const Wide& a, const Wide& b) {
  return wide([&](int k) { return a.parts[k] * b.parts[k]; });
}
inline Wide operator+(const Wide& a, double b) {
  return wide([&](int k) { return a.parts[k] + b; });
}
inline Wide operator*(double a, const Wide& b) {
  return wide([&](int k) { return a * b.parts[k]; });
}
inline Wide operator*(const Wide& a, double b) { return b * a; }
inline Wide operator-(const Wide& a) { return -1 * a; }
inline void operator+=(Wide& a, const Wide& b) { a = a + b; }

using Vector = std::array<Wide, 3>;
template <class Number>
using Nine = std::array<Number, 9>;
using WideTensor = Nine<Wide>;
using WideMeasures = std::array<Wide, measure::count>;

inline const Wide* native(const Lanes* a) { return reinterpret_cast<const Wide*>(a); }
template <std::size_t Size>
auto* native(const std::array<Lanes, Size>* a) {
  return reinterpret_cast<const std::array<Wide, Size>*>(a);
}
template <std::size_t Size>
auto* native(std::array<Lanes, Size>* a) {
  return reinterpret_cast<std::array<Wide, Size>*>(a);
}

template <class Entry>
auto tensor(const Entry& entry) -> Nine<decltype(entry(0, 0))> {
  return {entry(0, 0), entry(0, 1), entry(0, 2), entry(1, 0), entry(1, 1),
          entry(1, 2), entry(2, 0), entry(2, 1), entry(2, 2)};
}

template <class Number>
Nine<Number> operator+(const Nine<Number>& a, const Nine<Number>& b) {
  return tensor([&](int i, int j) { return a[3 * i + j] + b[3 * i + j]; });
}
template <class Number>
Nine<Number> operator-(const Nine<Number>& a, const Nine<Number>& b) {
  return tensor([&](int i, int j) { return a[3 * i + j] - b[3 * i + j]; });
}
template <class Number>
Nine<Number> operator*(const Number& factor, const Nine<Number>& a) {
  return tensor([&](int i, int j) { return factor * a[3 * i + j]; });
}
template <class Number>
Nine<Number> transposed(const Nine<Number>& a) {
  return tensor([&](int i, int j) { return a[3 * j + i]; });
}
template <class Number>
Nine<Number> product(const Nine<Number>& a, const Nine<Number>& b) {
  return tensor([&](int i, int j) {
    const int row = 3 * i;
    return a[row] * b[j] + a[row + 1] * b[3 + j] + a[row + 2] * b[6 + j];
  });
}
template <class Number>
Nine<Number> plus_identity(const Nine<Number>& a) {
  return tensor([&](int i, int j) { return i == j ? a[3 * i + j] + 1 : a[3 * i + j]; });
}
template <class Number>
Number trace(const Nine<Number>& a) {
  return a[0] + a[4] + a[8];
}
template <class Number>
Number row_dot(const Nine<Number>& a, const Nine<Number>& b, std::size_t row) {
  return a[3 * row] * b[3 * row] + a[3 * row + 1] * b[3 * row + 1] +
         a[3 * row + 2] * b[3 * row + 2];
}
template <class Number>
Number dot(const Nine<Number>& a, const Nine<Number>& b) {
  return row_dot(a, b, 0) + row_dot(a, b, 1) + row_dot(a, b, 2);
}

template <class Number>
Nine<Number> half_cross(const Nine<Number>& a, const Nine<Number>& b) {
  return tensor([&](int i, int j) {
    const int k = (i + 1) % 3 * 3, l = (i + 2) % 3 * 3, m = (j + 1) % 3, n = (j + 2) % 3;
    return a[k + m] * b[l + n] - a[k + n] * b[l + m];
  });
}
template <class Number>
Nine<Number> cofactor(const Nine<Number>& a) {
  return half_cross(a, a);
}
template <class Number>
Nine<Number> cross(const Nine<Number>& a, const Nine<Number>& b) {
  return half_cross(a, b) + half_cross(b, a);
}
template <class Number>
Nine<Number> cross_identity(const Nine<Number>& a) {
  return tensor([&](int i, int j) {
    const int next = (i + 1) % 3 * 4, last = (i + 2) % 3 * 4;
    return i == j ? a[next] + a[last] : -a[3 * j + i];
  });
}

inline Nine<Register> part_of(const WideTensor& a, std::size_t part) {
  return tensor([&](int i, int j) { return a[3 * i + j].parts[part]; });
}
inline void set_part(WideTensor& a, std::size_t part, const Nine<Register>& numbers) {
  for (std::size_t k = 0; k < 9; ++k) a[k].parts[part] = numbers[k];
}

}  // namespace saltus::solid::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
