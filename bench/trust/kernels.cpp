// The multiply-adds that each kernel must do, over those that the machine could do in its time.
//
// usage: bench_kernels FILE.qlknn
#include <fmt/format.h>

#include <functional>

#include "../timing.hpp"
#include "linalg/lu.hpp"
#include "peak.hpp"
#include "plasma/transport/qlknn_file.hpp"
#include "solid/element_fixture.hpp"

namespace {

using namespace saltus;
using solid::element_test::random_numbers;

double least_seconds(
    const std::function<void()>& work, const std::function<void()>& prepare = [] {}) {
  double best = HUGE_VAL;
  for (const double end = now() + 0.5; now() < end;) {
    prepare();
    best = std::min(best, best_seconds(1, 1, work));
  }
  return best;
}

double network_rate(const char* file) {
  constexpr std::size_t points = 26;
  const surrogate::Network network = plasma::read_qlknn_file(file).network;
  const std::vector<double> inputs = random_numbers(points * network.inputs(), 1, 1);
  std::vector<double> outputs(points * network.outputs());
  Array workspace(network.workspace_size(points));
  return static_cast<double>(points * network.weights()) /
         least_seconds([&] { network.evaluate(inputs, points, outputs, workspace); });
}

// With `reach` entries on each side of a diagonal that needs no pivoting.
double lu_rate(linalg::Lu& lu, std::size_t size, std::size_t reach) {
  const std::vector<double> numbers = random_numbers(2 * size, 1, 1);
  double operations = 0;
  for (std::size_t k = 0; k < size; ++k) operations += std::pow(std::min(reach, k), 2);
  const auto fill = [&] {
    const std::span<double> matrix = lu.clear();
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = i - std::min(i, reach); j < std::min(size, i + reach + 1); ++j)
        matrix[lu.place({i, j})] = i == j ? static_cast<double>(2 * reach) : numbers[i + j];
    }
  };
  return operations / least_seconds(
                          [&] {
                            if (!lu.factor()) std::abort();
                          },
                          fill);
}

// Per point: the gradient, the 9 by 9 tangent, and the gradient's transpose.
double element_rate(solid::Shape shape, std::size_t cells) {
  solid::element_test::Specimen body(solid::element_test::block(shape, {cells, cells, cells}),
                                     solid::material("neo-hookean"), {1e5, 0.3});
  const std::vector<double> moves = random_numbers(body.size, 1e-3, 1);
  std::vector<double> force(body.size);
  body.elasticity->evaluate(moves, force);
  const std::size_t nodes = node_count(shape), points = nodes;
  return static_cast<double>(body.mesh.size() * points * (18 * nodes + 81)) /
         least_seconds([&] { body.elasticity->multiply(moves, force); });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const double peak = multiply_add() / least_seconds(multiply_add);
  fmt::print("peak_multiply_adds_per_ns {}\n", peak / 1e9);
  const auto show = [&](const char* name, double rate) {
    fmt::print("{}_share_of_peak {}\n", name, rate / peak);
  };
  show("network", network_rate(argv[1]));
  show("dense_30", lu_rate(*linalg::dense_lu(30), 30, 30));
  show("dense_500", lu_rate(*linalg::dense_lu(500), 500, 500));
  show("band", lu_rate(*linalg::band_lu(2000, 11, 11), 2000, 11));
  show("hex8", element_rate(solid::Shape::hex8, 8));
  show("hex27", element_rate(solid::Shape::hex27, 4));
}
