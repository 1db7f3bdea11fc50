#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "saltus/ad/dual.hpp"
#include "support/refusal.hpp"
#include "surrogate/predictor.hpp"
#include "surrogate/store.hpp"

namespace saltus::surrogate {
namespace {

using Numbers = std::vector<double>;
using Dual = ad::Dual<double, 4>;

Numbers draw(std::size_t count, std::mt19937& random, double size = 1) {
  Numbers numbers(count);
  for (double& x : numbers) x = std::uniform_real_distribution<double>(-size, size)(random);
  return numbers;
}

// The mean squared error by dual numbers, with its slope along one weight.
Dual plain_loss(const std::vector<Layer>& layers, const Numbers& weights, std::size_t seeded,
                const Samples& samples) {
  std::vector<Dual> own(weights.begin(), weights.end());
  own[seeded].tangent(0) = 1;
  Dual sum(0.0);
  for (std::size_t p = 0; p < samples.size(); ++p) {
    const double* const x = &samples.x[p * samples.inputs];
    const std::vector<Dual> y = apply_layers<Dual>(layers, own, {x, x + samples.inputs});
    for (std::size_t j = 0; j < y.size(); ++j) {
      const Dual gap = y[j] - samples.y[p * y.size() + j];
      sum = sum + gap * gap;
    }
  }
  return sum / static_cast<double>(samples.y.size());
}

TEST(Backprop, AgreesWithTangentsAndDifferences) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 24; ++trial) {
    const std::size_t n = 1 + random() % 5, m = 1 + random() % 3, count = 1 + random() % 300;
    const Recipe recipe{.layers = std::vector<std::size_t>(random() % 3, 1 + random() % 20),
                        .activation = static_cast<Activation>(trial % 4)};
    const std::vector<Layer> layers = random_layers(n, m, recipe, trial);
    const bool matches = trial >= 12;
    const Samples samples{n, m, draw(count * n, random), draw(count * m, random),
                          draw(matches ? count * m * n : 0, random)};
    std::vector<std::uint32_t> rows(count);
    std::iota(rows.begin(), rows.end(), 0);
    for (const Multiplier multiply : supported_multipliers()) {
      Backprop backprop(layers, matches ? 0.3 : 0, multiply);
      Numbers weights = draw(weight_count(layers), random), gradient(weights.size()),
              unused = gradient;
      const double loss = backprop.loss(samples, rows, weights, gradient);
      for (int pick = 0; pick < 4; ++pick) {
        const std::size_t k = random() % weights.size();
        const auto moved = [&](double step) {
          Numbers own = weights;
          own[k] += step;
          return backprop.loss(samples, rows, own, unused);
        };
        EXPECT_NEAR(gradient[k], (moved(1e-7) - moved(-1e-7)) / 2e-7, 1e-7 * (1 + loss)) << trial;
        if (matches) continue;
        const Dual expected = plain_loss(layers, weights, k, samples);
        EXPECT_NEAR(gradient[k], expected.tangent(0), 1e-12 * (1 + loss)) << trial;
      }
    }
  }
}

std::shared_ptr<const Surrogate> trained() {
  std::mt19937 random(2);
  Samples samples{2, 2};
  while (samples.size() < 400) {
    const Numbers x = draw(2, random);
    if (x[0] > 0 && x[1] > 0) continue;
    samples.x.insert(samples.x.end(), x.begin(), x.end());
    samples.y.insert(samples.y.end(), {std::exp(3 * x[0]), x[0] * x[1]});
  }
  const Recipe recipe{.layers = {6},
                      .members = 3,
                      .schedule = {.epochs = 20, .iterations = 50},
                      .is_relative = true};
  Surrogate surrogate{.inputs = {{"a"}, {"b"}}, .outputs = {{"y"}, {"z"}}};
  const Split sides = split(samples, recipe);
  std::vector<Course> courses = begin_training(surrogate, sides.learnt, recipe);
  train(surrogate, sides, recipe, courses, 1);
  return std::make_shared<const Surrogate>(surrogate);
}

TEST(Predictor, SlopesAgreeWithTangentsAndDifferences) {
  const auto surrogate = trained();
  std::mt19937 random(3);
  for (const Action action : {Action::report, Action::clamp}) {
    const Predictor predictor(surrogate, action == Action::clamp);
    Array scratch;
    const auto at = [&](Numbers x, std::size_t i, double step) {
      x[i] += step;
      Numbers results(predictor.width());
      predictor.evaluate(x, 1, results, scratch);
      return results;
    };
    int blended = 0;
    for (int trial = 0; trial < 300; ++trial) {
      const Numbers x = draw(2, random, 1.15);
      Numbers slopes(2 * predictor.width());
      predictor.differentiate(x, 1, slopes, scratch, true);
      std::vector<Dual> seeded(x.begin(), x.end());
      seeded[0].tangent(0) = seeded[1].tangent(1) = 1;
      Term<Dual> term = apply_term<Dual>(*surrogate, action, seeded, {});
      term.values.push_back(term.trust);
      blended += static_cast<int>(slopes[4] != 0);
      for (std::size_t k = 0; k < slopes.size(); ++k) {
        const std::size_t j = k / 2, i = k % 2;
        const double size = 1 + std::abs(slopes[k]);
        EXPECT_NEAR(slopes[k], (at(x, i, 1e-7)[j] - at(x, i, -1e-7)[j]) / 2e-7, 1e-6 * size) << k;
        if (j >= term.values.size()) continue;
        EXPECT_NEAR(slopes[k], term.values[j].tangent(i), 1e-10 * size) << k;
      }
    }
    EXPECT_GT(blended, 10);
  }
}

TEST(Predictor, TrustsNothingThatIsNotFinite) {
  const Predictor predictor(trained(), false);
  Array scratch;
  Numbers results(predictor.width());
  for (const double odd : {std::nan(""), HUGE_VAL, -1e300}) {
    predictor.evaluate(Numbers{-0.5, odd}, 1, results, scratch);
    EXPECT_EQ(results[2], 0);
  }
}

TEST(SurrogateFiles, ComeBackWholeOrAreRefused) {
  const auto surrogate = trained();
  const std::string text = to_text(*surrogate), onnx = to_onnx(*surrogate);
  EXPECT_EQ(to_text(from_text(text)), text);
  EXPECT_EQ(to_text(from_onnx(onnx, {})), text);
  std::mt19937 random(4);
  for (int trial = 0; trial < 300; ++trial) {
    std::string changed = text, other = onnx, read = text;
    char& letter = changed[random() % changed.size()];
    letter = static_cast<char>(letter ^ (1 << random() % 7));
    refusal([&] { read = to_text(from_text(changed)); });
    EXPECT_EQ(read, text);
    // Must not crash.
    other[random() % other.size()] = static_cast<char>(random());
    refusal([&] { from_onnx(other, {}); });
  }
  EXPECT_THAT(refusal([] { from_text(R"({"format": 2, "kind": "surrogate"})"); }),
              testing::HasSubstr("newer"));
}

}  // namespace
}  // namespace saltus::surrogate
