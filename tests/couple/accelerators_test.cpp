#include "couple/accelerators.hpp"

#include <Eigen/Dense>
#include <gmock/gmock.h>

namespace saltus::couple {
namespace {

using Eigen::VectorXd;

Sums all(VectorXd& vector) { return {vector.data(), static_cast<std::size_t>(vector.size())}; }

// For H = -5 x + 6, the secant's factor is 1/6.
TEST(Accelerators, AitkenTakesTheSecantWithinItsClamp) {
  for (const auto& [least, factor] : {std::pair{0.02, 1.0 / 6}, {0.3, 0.3}}) {
    const Options options{
        .acceleration = Acceleration::aitken, .relaxation = 0.5, .relaxation_min = least};
    const auto aitken = make_accelerator(options, 1);
    std::array<double, 1> x{0};
    for (int round = 0; round < 2; ++round)
      aitken->improve(x, std::array{6 - 5 * x[0]}, std::array{6 - 6 * x[0]}, 0);
    EXPECT_NEAR(x[0], 3 - 12 * factor, 1e-14);
  }
}

// Through several blocks of rows, the loss of an old step, and a change of scale.
TEST(Accelerators, QuasiNewtonSolvesTheLeastSquaresProblem) {
  constexpr int size = 700, rounds = 4;
  std::srand(5);
  const Options options{.reuse = 1};
  const auto method = make_accelerator(options, size);
  Eigen::MatrixXd v(size, 3 * rounds), w(v);
  VectorXd guess = VectorXd::Zero(size), last_result, last_residual;
  for (int step = 0, count = 0; step < 3; ++step) {
    method->next_step();
    VectorXd ratios = VectorXd::Random(size).array() + 2;
    if (step == 1) method->rescale(all(ratios));
    if (step == 1) v = ratios.asDiagonal() * v;
    for (int round = 0; round < rounds; ++round) {
      VectorXd result = VectorXd::Random(size), residual = VectorXd::Random(size);
      if (round > 0) v.col(count) = residual - last_residual;
      if (round > 0) w.col(count++) = result - last_result;
      method->improve(all(guess), all(last_result = result), all(last_residual = residual), 0);
      if (count == 0) continue;
      const auto kept = Eigen::seq(step == 2 ? rounds - 1 : 0, count - 1);
      const Eigen::MatrixXd used = v(Eigen::all, kept);
      const VectorXd shares = (used.transpose() * used).llt().solve(used.transpose() * residual);
      EXPECT_LT((guess - result + w(Eigen::all, kept) * shares).norm(), 1e-11) << step << round;
    }
  }
}

}  // namespace
}  // namespace saltus::couple
