// Holds the number types against MPFR, and times intervals beside Boost's.
#include <boost/numeric/interval.hpp>

#include <chrono>

#include "bound/oracle.hpp"

namespace {

// The least time for a pass of sums, products and quotients over intervals of both signs.
template <class Interval>
double seconds() {
  constexpr int count = 4096;
  std::vector<Interval> x, y(count);
  x.reserve(count);
  for (int k = 0; k < count; ++k) x.emplace_back(std::sin(k), std::sin(k) + 0.1);
  double best = HUGE_VAL;
  for (int round = 0; round < 300; ++round) {
    const auto begun = std::chrono::steady_clock::now();
    for (int k = 2; k < count; ++k)
      y[k] = (x[k] * x[k - 1] - x[k - 2]) / (x[k] + Interval(3)) + x[k - 1] * x[k - 2];
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - begun).count());
    if (!(y[2 + round].lower() < y[2 + round].upper())) std::abort();
  }
  return best;
}

}  // namespace

int main() {
  using namespace saltus::bound;
  fmt::print("interval_vs_boost {}\n",
             seconds<boost::numeric::interval<double>>() / seconds<Interval>());
  oracle::Sampler sampler(2);
  oracle::Tally tally;
  while (tally.samples < 10'000'000) sampler.draw(tally);
  fmt::print(stderr, "{}\n", tally.first);
  fmt::print("violations {}\n", tally.violations);
}
