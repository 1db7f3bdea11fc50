// Saltus's side of the benchmarks of surrogates. Rows of doubles come from standard input, and JSON
// goes to standard output.
//
// usage: bench_surrogate qlknn FILE SECONDS     the best time of a call, and the outputs
//        bench_surrogate predict FILE           each row's outputs, trust and deviations
//        bench_surrogate train INPUTS OUTPUTS HELD_OUT BATCH EPOCHS RATE TARGET
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>

#include "../timing.hpp"
#include "plasma/transport/qlknn_file.hpp"
#include "surrogate/predictor.hpp"
#include "surrogate/store.hpp"

namespace {

using namespace saltus;
using Numbers = std::vector<double>;
using Words = std::vector<std::string>;

void qlknn(const Words& words, const Numbers& rows) {
  constexpr int calls = 100;
  const surrogate::Network network = plasma::read_qlknn_file(words.at(1)).network;
  const std::size_t points = rows.size() / network.inputs();
  Numbers outputs(points * network.outputs());
  Array workspace(network.workspace_size(points));
  double best = HUGE_VAL;
  for (const double deadline = now() + std::stod(words.at(2)); now() < deadline;) {
    const double begun = now();
    for (int k = 0; k < calls; ++k) network.evaluate(rows, points, outputs, workspace);
    best = std::min(best, (now() - begun) / calls);
  }
  fmt::print(R"({{"seconds": {}, "outputs": [{}]}})", best, fmt::join(outputs, ", "));
}

void predict(const Words& words, const Numbers& rows) {
  const surrogate::Predictor predictor(
      std::make_shared<const surrogate::Surrogate>(surrogate::read_surrogate(words.at(1))), false);
  const std::size_t points = rows.size() / predictor.surrogate().inputs.size();
  Numbers results(points * predictor.width());
  Array scratch;
  predictor.evaluate(rows, points, results, scratch);
  fmt::print("[{}]", fmt::join(results, ", "));
}

// The first HELD_OUT rows are held out. The time includes the guard's calibration.
void train(const Words& words, const Numbers& rows) {
  const auto count = [&](std::size_t k) { return std::stoul(words.at(k)); };
  const std::size_t n = count(1), m = count(2);
  surrogate::Split sides{{n, m}, {n, m}};
  for (std::size_t row = 0; row < rows.size() / (n + m); ++row) {
    surrogate::Samples& side = row < count(3) ? sides.held_out : sides.learnt;
    const double* const first = &rows[row * (n + m)];
    side.x.insert(side.x.end(), first, first + n);
    side.y.insert(side.y.end(), first + n, first + n + m);
  }
  const surrogate::Recipe recipe{.layers = {64, 64, 64},
                                 .members = 1,
                                 .schedule = {.epochs = count(5),
                                              .rate = std::stod(words.at(6)),
                                              .iterations = 0,
                                              .target = std::stod(words.at(7))},
                                 .batch = count(4)};
  surrogate::Surrogate learnt;
  learnt.inputs.resize(n);
  learnt.outputs.resize(m);
  const double begun = now();
  auto courses = surrogate::begin_training(learnt, sides.learnt, recipe);
  surrogate::train(learnt, sides, recipe, courses, 1);
  fmt::print(R"({{"seconds": {}, "loss": {}}})", now() - begun, courses[0].best_loss);
}

}  // namespace

int main(int argc, char** argv) {
  const Words words(argv + 1, argv + argc);
  const auto job = words.empty()           ? nullptr
                   : words[0] == "qlknn"   ? qlknn
                   : words[0] == "predict" ? predict
                   : words[0] == "train"   ? train
                                           : nullptr;
  if (job == nullptr) {
    fmt::print(stderr, "usage: bench_surrogate qlknn|predict|train ARGUMENT...\n");
    return 2;
  }
  Numbers rows;
  for (double number = 0; std::fread(&number, sizeof number, 1, stdin) == 1;)
    rows.push_back(number);
  job(words, rows);
}
