#include "fit/sharing.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include <atomic>
#include <sstream>
#include <utility>

#include "base/bytes.hpp"

namespace saltus::fit {

// Structured bindings make a new member that is not listed here a compile error.

template <class Archive>
void serialize(Archive& archive, Point& point) {
  auto& [a, b, c, d, e, f, g, h] = point;
  archive(a, b, c, d, e, f, g, h);
}

template <class Archive>
void serialize(Archive& archive, Standing& standing) {
  auto& [a, b, c, d, e, f, g, h, i, j, k, l] = standing;
  archive(a, b, c, d, e, f, g, h, i, j, k, l);
}

template <class Archive>
void serialize(Archive& archive, Matrix& matrix) {
  std::size_t rows = matrix.rows(), columns = matrix.columns();
  archive(rows, columns);
  if (Archive::is_loading::value) matrix = Matrix(rows, columns);
  archive(cereal::binary_data(matrix.data(), rows * columns * sizeof(double)));
}

template <class Archive>
void serialize(Archive& archive, SearchResult& result) {
  auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, joined, n, o] = result;
  archive(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o);
}

namespace {

// A request holds the last start and its result, if any. One with a model of its own cannot travel,
// and the leader repeats it.
void help(Ranks& ranks, Objective& objective, const StartTask& task) {
  for (std::string request;;) {
    const std::string answer = ranks.ask(std::exchange(request, {}));
    if (answer.empty()) return;
    std::string_view bytes = answer;
    const auto k = take_bytes<std::size_t>(bytes);
    const std::size_t evaluations = objective.evaluations(), failures = objective.failures();
    SearchResult result = task(k, objective);
    if (result.outcome == Outcome::interrupted) return;
    if (result.joined) continue;
    result.own_evaluations += objective.evaluations() - evaluations;
    result.own_failures += objective.failures() - failures;
    std::ostringstream stream;
    cereal::BinaryOutputArchive{stream}(k, result);
    request = stream.str();
  }
}

}  // namespace

std::vector<SearchResult> share_starts(Crew& crew, const Task& whole, std::size_t count,
                                       const StartTask& task) {
  Ranks* const ranks = whole.ranks;
  if (ranks != nullptr && !ranks->leads()) {
    std::atomic<bool> is_over = false;
    crew.run(count, [&](std::size_t /*turn*/, Objective& objective) {
      if (!is_over) help(*ranks, objective, task);
      is_over = true;
    });
    throw Dismissed{};
  }
  std::vector<SearchResult> results(count);
  std::vector<char> is_done(count);
  std::atomic<std::size_t> next = 0;
  Ranks::Service service(ranks, [&](std::string_view request) {
    if (!request.empty()) {
      std::istringstream stream{std::string(request)};
      cereal::BinaryInputArchive archive(stream);
      std::size_t k = 0;
      archive(k);
      archive(results.at(k));
      if (const std::optional<Point>& best = results[k].best) whole.trail.record(k, best->values);
      is_done[k] = 1;
    }
    std::string answer;
    if (const std::size_t k = next++; k < count) append_bytes(answer, k);
    return answer;
  });
  const auto run = [&](std::size_t k, Objective& objective) {
    if (k >= count || is_done[k] != 0) return;
    results[k] = task(k, objective);
    is_done[k] = 1;
  };
  if (ranks != nullptr)
    crew.run(count, [&](std::size_t /*turn*/, Objective& objective) { run(next++, objective); });
  service.finish();
  crew.run(count, run);
  return results;
}

}  // namespace saltus::fit
