// Record plus reverse of functions of 1,000 inputs, against ADOL-C. Prints one JSON object, whose
// `tape_vs_adolc` is ADOL-C's time over ours on the function where that ratio is lowest.
//
// Both sides compile the same text with the same flags. ADOL-C keeps its values while recording, so
// it needs no second forward sweep, and its buffers hold the whole tape, so it touches no file. It
// is timed with its inputs made afresh and with them kept, and the faster counts.

#include <adolc/adolc.h>
#include <fmt/format.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "../timing.hpp"
#include "saltus/ad/drivers.hpp"

namespace {

constexpr std::size_t input_count = 1000;

const auto rosenbrock = []<class T>(std::span<const T> x) {
  T sum = 0;
  for (std::size_t i = 0; i + 1 < x.size(); ++i) {
    const T valley = x[i + 1] - x[i] * x[i];
    const T offset = 1.0 - x[i];
    sum += 100.0 * valley * valley + offset * offset;
  }
  return sum;
};

const auto rosenbrock_with_waves = []<class T>(std::span<const T> x) {
  T sum = rosenbrock(x);
  for (std::size_t i = 0; i + 1 < x.size(); i += 2) {
    sum += sin(x[i]) * exp(-0.5 * x[i + 1]) + log(1.0 + x[i] * x[i]);
  }
  return sum;
};

/// The energy of a hanging chain of Morse springs, with x and y of each joint in turn.
const auto spring_chain = []<class T>(std::span<const T> x) {
  T energy = 0;
  for (std::size_t i = 0; i + 3 < x.size(); i += 2) {
    const T across = x[i + 2] - x[i];
    const T up = x[i + 3] - x[i + 1];
    const T length = sqrt(across * across + up * up);
    const T well = 1.0 - exp(-2.0 * (length - 0.5));
    energy += 40.0 * well * well + 9.81 * x[i + 1] + 0.01 / length;
  }
  return energy;
};

/// The time of one call, from the best of a few batches.
template <class Work>
double seconds(Work work) {
  return best_seconds(10, 5, work);
}

constexpr short tag = 1;

template <class F>
void adolc_gradient(const F& f, std::span<const double> x, std::vector<adouble>& inputs,
                    saltus::ad::Gradient& result) {
  constexpr unsigned buffer = 1U << 17;
  trace_on(tag, /*keep=*/1, buffer, buffer, buffer, buffer);
  {
    std::vector<adouble> fresh(inputs.empty() ? x.size() : 0);
    std::vector<adouble>& active = inputs.empty() ? fresh : inputs;
    for (std::size_t j = 0; j < x.size(); ++j) active[j] <<= x[j];
    adouble output = f(std::span<const adouble>(active));
    output >>= result.value;
  }
  trace_off();
  double weight = 1;
  fos_reverse(tag, 1, static_cast<int>(x.size()), &weight, result.gradient.data());
}

void require_tape_in_memory() {
  std::array<std::size_t, STAT_SIZE> stats{};
  tapestats(tag, stats.data());
  if (stats[OP_FILE_ACCESS] + stats[LOC_FILE_ACCESS] + stats[VAL_FILE_ACCESS] > 0 ||
      stats[TAY_STACK_SIZE] > stats[TAY_BUFFER_SIZE]) {
    throw std::runtime_error("ADOL-C wrote its tape to a file; raise its buffers");
  }
}

void require_equal(const saltus::ad::Gradient& ours, const saltus::ad::Gradient& theirs) {
  const auto close = [](double a, double b) {
    return std::abs(a - b) <= 1e-12 * (1 + std::abs(b));
  };
  if (!close(ours.value, theirs.value) ||
      !std::ranges::equal(ours.gradient, theirs.gradient, close)) {
    throw std::runtime_error("the two gradients differ");
  }
}

struct Timing {
  std::string function;
  double ours = std::numeric_limits<double>::infinity();
  double adolc = std::numeric_limits<double>::infinity();

  double ratio() const { return adolc / ours; }
};

template <class F>
Timing compare(const std::string& name, const F& f) {
  std::vector<double> x(input_count);
  for (std::size_t j = 0; j < x.size(); ++j) x[j] = std::cos(static_cast<double>(j));
  saltus::ad::Tape<> tape;
  saltus::ad::Gradient ours;
  saltus::ad::Gradient theirs{0, std::vector<double>(x.size())};
  Timing timing{name};
  // Taking turns gives both the same share of a noisy machine.
  for (int turn = 0; turn < 20; ++turn) {
    timing.ours = std::min(timing.ours, seconds([&] { ours = saltus::ad::gradient(f, x, tape); }));
    for (const std::size_t kept : {std::size_t{0}, x.size()}) {
      std::vector<adouble> inputs(kept);
      timing.adolc = std::min(timing.adolc, seconds([&] { adolc_gradient(f, x, inputs, theirs); }));
      require_tape_in_memory();
      require_equal(ours, theirs);
    }
  }
  return timing;
}

}  // namespace

int main() try {
#ifdef __GLIBC__
  // ADOL-C allocates buffers for each recording. Keep them from going back to the system.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
  const std::array timings{compare("rosenbrock", rosenbrock),
                           compare("rosenbrock_with_waves", rosenbrock_with_waves),
                           compare("spring_chain", spring_chain)};
  const Timing worst = std::ranges::min(timings, {}, &Timing::ratio);
  fmt::print(R"({{"tape_vs_adolc": {:.3g}, "tape_seconds": {:.3g}, "adolc_seconds": {:.3g})",
             worst.ratio(), worst.ours, worst.adolc);
  for (const Timing& timing : timings) {
    fmt::print(R"(, "tape_vs_adolc_{}": {:.3g})", timing.function, timing.ratio());
  }
  fmt::print("}}\n");
} catch (const std::exception& error) {
  fmt::print(stderr, "bench_tape: {}\n", error.what());
  return 1;
}
