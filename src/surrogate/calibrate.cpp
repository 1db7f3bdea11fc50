#include "surrogate/calibrate.hpp"

#include <Eigen/Cholesky>

#include <numeric>

#include "surrogate/draws.hpp"
#include "surrogate/predictor.hpp"

namespace saltus::surrogate {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// Of the held-out points, each of two tests lets this share pass, and then leaves some room.
constexpr double passing_share = 0.99, room = 1.1;

// One point per column, and no more than `most` of them.
MatrixXd points_of(const Surrogate& surrogate, const Samples& samples, std::size_t most) {
  const std::size_t n = samples.inputs, count = std::min(samples.size(), most);
  MatrixXd points(n, count);
  for (std::size_t p = 0; p < count; ++p) {
    const double* const row = &samples.x[p * samples.size() / count * n];
    std::ranges::copy(normalise<double>(surrogate, {row, row + n}),
                      points.col(static_cast<Index>(p)).data());
  }
  return points;
}

struct Cluster {
  VectorXd centre;
  MatrixXd whitening;
  Index size = 0;

  VectorXd squares(const MatrixXd& points) const {
    return (whitening * (points.colwise() - centre)).colwise().squaredNorm();
  }
};

// A thin cluster keeps a hundredth of the data's whole width.
Cluster fit_cluster(const MatrixXd& points) {
  constexpr double least_variance = 1e-4;
  const VectorXd centre = points.rowwise().mean();
  const MatrixXd gaps = points.colwise() - centre,
                 unit = MatrixXd::Identity(points.rows(), points.rows());
  const MatrixXd covariance =
      gaps * gaps.transpose() / static_cast<double>(points.cols()) + least_variance * unit;
  return {centre, covariance.llt().matrixL().solve(unit), points.cols()};
}

// Seeds lie far apart, as in k-means++. Then each point joins the cluster where it is likeliest.
std::vector<Cluster> find_clusters(const MatrixXd& points, std::uint64_t seed) {
  const Index n = points.rows(), count = points.cols();
  const Index wanted = std::clamp<Index>(std::min(count / (20 + 15 * n), 20'000 / (n * n)), 1, 24);
  Draws draws(seed, 1);
  std::vector<Cluster> clusters;
  VectorXd nearest = VectorXd::Constant(count, 1e6);
  while (std::ssize(clusters) < wanted) {
    Index pick = 0;
    for (double left = draws.share() * nearest.sum();
         pick + 1 < count && (left -= nearest[pick]) > 0;)
      ++pick;
    nearest = nearest.cwiseMin(
        clusters.emplace_back(points.col(pick), MatrixXd::Identity(n, n)).squares(points));
  }
  constexpr int plain_rounds = 6, rounds = 14;
  for (int round = 0; round < rounds; ++round) {
    MatrixXd costs(count, clusters.size());
    for (Index k = 0; k < costs.cols(); ++k) {
      const Cluster& each = clusters[k];
      costs.col(k) =
          each.squares(points).array() - 2 * each.whitening.diagonal().array().log().sum();
    }
    std::vector<std::vector<Index>> owned(clusters.size());
    for (Index p = 0, k = 0; p < count; ++p) {
      costs.row(p).minCoeff(&k);
      owned[k].push_back(p);
    }
    clusters.clear();
    for (const std::vector<Index>& own : owned) {
      if (std::ssize(own) < std::min(2 * n + 4, count / std::ssize(owned))) continue;
      clusters.push_back(fit_cluster(points(Eigen::all, own)));
      if (round < plain_rounds) clusters.back().whitening.setIdentity();
    }
  }
  return clusters;
}

double passing_distance(const std::vector<Cluster>& clusters, const MatrixXd& points) {
  if (points.cols() == 0) return 0;
  VectorXd least = VectorXd::Constant(points.cols(), HUGE_VAL);
  for (const Cluster& each : clusters) least = least.cwiseMin(each.squares(points));
  return std::sqrt(quantile({least.begin(), least.end()}, passing_share));
}

// The floor is the likeliest of a few. The factor then puts nine errors in ten within 1.645 sigma.
void scale_spread(Output& output, const std::vector<double>& errors,
                  const std::vector<double>& variances) {
  const double typical = std::sqrt(quantile(variances, 0.5));
  const auto count = static_cast<double>(errors.size());
  double least = HUGE_VAL;
  output.floor = 1;
  for (const double share : {0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 16.0}) {
    double squares = 0, logarithms = 0;
    for (std::size_t p = 0; p < errors.size(); ++p) {
      const double variance = variances[p] + share * share * typical * typical;
      squares += errors[p] * errors[p] / variance;
      logarithms += std::log(variance);
    }
    const double cost = count * std::log(squares) + logarithms;
    if (cost < least && typical > 0) output.floor = share * typical;
    least = std::min(least, cost);
  }
  std::vector<double> ratios(errors.size());
  for (std::size_t p = 0; p < errors.size(); ++p)
    ratios[p] = std::abs(errors[p]) / std::sqrt(variances[p] + output.floor * output.floor);
  output.factor = quantile(ratios, 0.9) / 1.645;
}

}  // namespace

double quantile(std::vector<double> numbers, double share) {
  const auto rank = static_cast<std::ptrdiff_t>(share * static_cast<double>(numbers.size()));
  const auto place = numbers.begin() + std::min(rank, std::ssize(numbers) - 1);
  std::ranges::nth_element(numbers, place);
  return *place;
}

void cover(Surrogate& surrogate, const Samples& learnt, const Samples& held_out,
           std::uint64_t seed) {
  constexpr std::size_t most_points = 30'000;
  const std::size_t n = learnt.inputs;
  for (Input& input : surrogate.inputs) input.range = {HUGE_VAL, -HUGE_VAL};
  for (const Samples* samples : {&learnt, &held_out}) {
    for (std::size_t k = 0; k < samples->x.size(); ++k) {
      Interval& range = surrogate.inputs[k % n].range;
      range = {std::min(range.min, samples->x[k]), std::max(range.max, samples->x[k])};
    }
  }
  const MatrixXd points = points_of(surrogate, learnt, most_points);
  const std::vector<Cluster> clusters = find_clusters(points, seed);
  const double limit =
      room * std::max({passing_distance(clusters, points), 1.0,
                       passing_distance(clusters, points_of(surrogate, held_out, most_points))});
  surrogate.cover.clear();
  for (const Cluster& each : clusters) {
    Ellipsoid& ellipsoid = surrogate.cover.emplace_back();
    ellipsoid.centre.assign(each.centre.begin(), each.centre.end());
    for (Index i = 0; i < points.rows(); ++i) {
      for (Index k = 0; k <= i; ++k) ellipsoid.whitening.push_back(each.whitening(i, k) / limit);
    }
  }
}

void cover_all(Surrogate& surrogate, const Samples& points, std::uint64_t seed) {
  constexpr double scatter = 0.1;
  constexpr std::size_t count = 4000;
  const std::size_t n = points.inputs;
  cover(surrogate, points, {n}, seed);
  const std::vector<Input> inputs = surrogate.inputs;
  Draws draws(seed, 0);
  Samples around{n};
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t p = draws.below(points.size());
    for (std::size_t i = 0; i < n; ++i)
      around.x.push_back(points.x[p * n + i] +
                         scatter * inputs[i].scale.deviation * draws.normal());
  }
  cover(surrogate, around, {n}, seed);
  surrogate.inputs = inputs;
  double widest = 1;
  for (std::size_t p = 0; p < points.size(); ++p) {
    const std::vector<double> x =
        normalise<double>(surrogate, {&points.x[p * n], &points.x[p * n] + n});
    double least = HUGE_VAL;
    for (const Ellipsoid& each : surrogate.cover)
      least = std::min(least, square_distance<double>(each, x));
    widest = std::max(widest, room * std::sqrt(least));
  }
  for (Ellipsoid& each : surrogate.cover) {
    for (double& entry : each.whitening) entry /= widest;
  }
}

void calibrate(Surrogate& surrogate, const Samples& held_out) {
  const std::size_t n = held_out.inputs, m = held_out.outputs;
  const Predictor predictor(std::make_shared<Surrogate>(surrogate), false);
  std::vector<std::vector<double>> errors(m), variances(m);
  std::vector<double> spreads, squares(m);
  Array scratch;
  for (std::size_t p = 0; p < held_out.size(); ++p) {
    const auto answers = predictor.answers(std::span(held_out.x).subspan(p * n, n), 1, scratch);
    spreads.push_back(std::sqrt(square_spread(answers, m)));
    for (std::size_t j = 0; j < m; ++j) {
      const auto [mean, variance] = mean_and_variance(answers, m, j);
      const double truth = held_out.y[p * m + j];
      errors[j].push_back(mean - surrogate.outputs[j].normalised(truth));
      variances[j].push_back(variance);
      squares[j] += std::pow(restore(surrogate.outputs[j], mean) - truth, 2);
    }
  }
  for (std::size_t j = 0; j < m; ++j) {
    surrogate.outputs[j].error = std::sqrt(squares[j] / static_cast<double>(held_out.size()));
    scale_spread(surrogate.outputs[j], errors[j], variances[j]);
  }
  surrogate.spread_limit = room * quantile(spreads, passing_share);
}

}  // namespace saltus::surrogate
