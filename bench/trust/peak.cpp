#include "peak.hpp"

#if defined(__AVX512F__)
constexpr int lanes = 8;
#elif defined(__AVX__)
constexpr int lanes = 4;
#else
constexpr int lanes = 2;
#endif

double multiply_add() {
  // Enough to hide the latency, and few enough for 16 registers.
  constexpr int chains = 12, rounds = 10'000;
  using Pack = double __attribute__((vector_size(8 * lanes)));
  static volatile double seed = 0.5;
  const Pack factor = Pack{} + seed, term = Pack{} + seed;
  Pack sums[chains];
  for (Pack& sum : sums) sum = Pack{} + seed;
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 16
    for (Pack& sum : sums) sum = sum * factor + term;
  }
  Pack total{};
  for (const Pack& sum : sums) total += sum;
  for (int lane = 0; lane < lanes; ++lane) seed = total[lane] / (2 * chains);
  return double{lanes} * chains * rounds;
}
