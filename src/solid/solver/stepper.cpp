// The nodes of a Motion are evenly spaced from the release on, whatever times are measured. That
// keeps the factorisation good, and lets the release move smoothly. Outputs between nodes are
// interpolated: by Hermite's cubic where they have rates, and else linearly.
#include "solid/solver/stepper.hpp"

#include <fmt/format.h>

#include <array>

#include "solid/solver/adjoint.hpp"
#include "solid/solver/constants.hpp"
#include "solid/solver/tangents.hpp"

namespace saltus::solid {
namespace {

using march::Sweep;

// Of the earlier node's value and rate, and then the later one's.
using Weights = std::array<double, 4>;

double blend(const Weights& weights, const Readings& early, const Readings& late, std::size_t k) {
  return weights[0] * early.values[k] + weights[1] * early.rates[k] + weights[2] * late.values[k] +
         weights[3] * late.rates[k];
}

class Stepper : public march::Stepper, public march::detail::Retunable {
 public:
  Stepper(const Assembly& assembly, march::Setup setup)
      : Retunable(setup),
        assembly_(assembly),
        probes_(assembly.body->probes),
        step_(assembly.description.step),
        setup_(std::move(setup)),
        motion_(assembly, setup_),
        tangents_(motion_, tuning),
        adjoint_(motion_) {}

  march::StepReport start(Numbers parameters, Sweep sweep, march::Journal& journal) override {
    sweep_ = sweep;
    time_ = setup_.start;
    const std::span<const std::size_t> free(setup_.free.data(),
                                            sweep == Sweep::value ? 0 : setup_.free.size());
    if (!constant_outputs(assembly_.description).empty()) {
      motion_.equation().set_parameters(parameters);
      constants_ = find_constants(assembly_, motion_.equation(), parameters, free, journal);
    }

    march::StepReport report = tell(motion_.start(parameters, journal), journal);
    if (!tuning.ports.empty() && motion_.is_dynamic() &&
        (motion_.release_time() != setup_.start ||
         motion_.is_free(assembly_.body->common.release_time))) {
      throw InputError(
          "a driven solid's steps must meet those of the coupling; fix its release_time at the "
          "start time");
    }
    opening_.clear();
    if (sweep == Sweep::tangent) tangents_.start();
    if (is_recording()) begin_adjoint();
    if (motion_.is_dynamic()) {
      motion_.release();
      if (sweep == Sweep::tangent) tangents_.release();
      if (is_recording()) adjoint_.record(opening_);
    }
    keep_early();

    // A release before the start has its first nodes there.
    if (time_ - motion_.time() > most_early_nodes * step_ && step_ > 0) {
      throw NumericalError("release_time is over a million steps before the start; raise it");
    }
    while (step_ > 0 && motion_.time() < time_ - slack()) {
      const march::StepReport early = advance(journal, is_recording() ? &opening_ : nullptr);
      if (early.convergence != march::Convergence::converged) report = early;
    }
    if (is_recording()) record_place(opening_, motion_.node());
    report.time = time_;
    return report;
  }

  march::StepReport step(double limit, march::Journal& journal, march::Record* record) override {
    march::StepReport report;
    const bool advances = step_ > 0 && time_ >= motion_.time() - slack();
    if (advances) report = advance(journal, record);
    time_ = report.time = step_ > 0 && motion_.time() < limit - slack() ? motion_.time() : limit;
    if (record != nullptr) record_place(*record, advances ? 1 : 0);
    return report;
  }

  void outputs(Sums values) override {
    for (std::size_t k = 0; k < probes_.size(); ++k) {
      values[k] = probes_[k].offset + blend(weights(share(), k), early_, motion_.readings(), k);
    }
    for (std::size_t k = 0; k < constants_.size(); ++k)
      values[probes_.size() + k] = constants_[k].value;
  }

  void arrays(Sums values) override {
    Equation& equation = motion_.equation();
    const Sums displacement = values.first(equation.size());
    const Weights by = weights(share(), motion_.is_dynamic(), false);
    assign(by[0], early_displacement_, displacement);
    add(by[1], early_velocity_, displacement);
    add(by[2], motion_.displacement(), displacement);
    add(by[3], motion_.velocity(), displacement);
    // Interpolation does not keep the volume, so stress is that of the later node.
    equation.elasticity->von_mises(values.subspan(equation.size()));
  }

  void output_tangents(Sums tangents) override {
    const std::size_t free = tuning.count();
    for (std::size_t j = 0; j < free; ++j) {
      const auto e = static_cast<std::size_t>(std::ranges::find(tuning.directions, j) -
                                              tuning.directions.begin());
      const bool is_own = e < tuning.first_port();
      const bool is_release = is_own && setup_.free[e] == assembly_.body->common.release_time;
      for (std::size_t k = 0; k < probes_.size(); ++k) {
        tangents[k * free + j] =
            blend(weights(share(), k), early_tangents_[j], tangents_.readings(j), k) -
            (is_release ? slope(k) : 0);
      }
      for (std::size_t k = 0; k < constants_.size(); ++k) {
        tangents[(probes_.size() + k) * free + j] = is_own ? constants_[k].gradient[e] : 0;
      }
    }
  }

  // A reaction has a kink at each node, and the nodes move with the release.
  bool on_moving_edge(std::size_t k) override {
    return k < probes_.size() && probes_[k].reads_reaction && share() == 1 &&
           time_ >= motion_.time() - slack() &&
           motion_.is_free(assembly_.body->common.release_time);
  }

  void save(march::Record& snapshot) override {
    motion_.save(snapshot);
    if (sweep_ == Sweep::tangent) tangents_.save(snapshot);
    early_.save(snapshot);
    snapshot.push(time_);
  }

  void restore(march::Record& snapshot) override {
    time_ = snapshot.pop();
    early_.restore(snapshot);
    if (sweep_ == Sweep::tangent) tangents_.restore(snapshot);
    motion_.restore(snapshot);
  }

  // The probes' weights wait for the record of where between the nodes they were read.
  void reverse_outputs(Numbers weights) override {
    add(1, weights, waiting_);
    for (std::size_t k = 0; k < constants_.size(); ++k) {
      add(weights[probes_.size() + k], constants_[k].gradient, gradient_);
    }
  }

  bool reverse_step(march::Record& record) override {
    for (auto nodes = static_cast<std::size_t>(reverse_place(record)); nodes > 0; --nodes) {
      adjoint_.reverse_advance(record, late_weights_);
      late_weights_ = std::exchange(early_weights_, Readings(probes_.size()));
    }
    return true;
  }

  void reverse_start(Sums gradient) override {
    march::Record opening = opening_;
    reverse_step(opening);
    const Numbers all = adjoint_.reverse_start(opening, late_weights_);
    for (std::size_t j = 0; j < gradient.size(); ++j) {
      const bool is_release = setup_.free[j] == assembly_.body->common.release_time;
      gradient[j] = gradient_[j] + all[setup_.free[j]] + (is_release ? by_release_ : 0);
    }
  }

  void retune(march::Journal& /*journal*/, march::Record* /*record*/) override {
    motion_.read_ports(tuning);
  }

  void reverse_retune(march::Record& /*record*/, Sums by_ports) override {
    for (std::size_t k = 0; k < by_ports.size(); ++k)
      by_ports[k] = adjoint_.collect(setup_.free[tuning.first_port() + k]);
    motion_.read_ports(tuning);
  }

  void save_adjoint(march::Record& snapshot) override {
    adjoint_.save(snapshot);
    early_weights_.save(snapshot);
    late_weights_.save(snapshot);
    snapshot.push(gradient_);
  }

  void restore_adjoint(march::Record& snapshot) override {
    snapshot.pop(gradient_);
    late_weights_.restore(snapshot);
    early_weights_.restore(snapshot);
    adjoint_.restore(snapshot);
    motion_.read_ports(tuning);
  }

  std::string method() const override {
    constexpr std::array schemes{"static", "quasi-static", "implicit Euler", "generalised-alpha"};
    return fmt::format("{}, {} unknowns, {}",
                       schemes[static_cast<std::size_t>(assembly_.description.scheme)],
                       std::ranges::count(assembly_.body->fixed, 0),
                       assembly_.is_direct ? "Cholesky" : "multigrid");
  }

 private:
  static constexpr double most_early_nodes = 1e6;

  bool is_recording() const { return sweep_ >= Sweep::adjoint; }
  double slack() const { return 1e-9 * step_; }

  /// How far the present time is from the earlier node to the later.
  double share() const {
    const double left = motion_.node() == 0 ? 0 : motion_.time() - time_;
    return left <= slack() ? 1 : 1 - left / step_;
  }

  // With `slopes`, of the derivative by time.
  Weights weights(double s, bool has_rates, bool slopes) const {
    const double r = 1 - s, h = step_;
    if (!has_rates) return slopes ? Weights{-1 / h, 0, 1 / h, 0} : Weights{r, 0, s, 0};
    if (slopes) return {-6 * s * r / h, r * (1 - 3 * s), 6 * s * r / h, s * (3 * s - 2)};
    return {r * r * (1 + 2 * s), h * s * r * r, s * s * (1 + 2 * r), -h * s * s * r};
  }
  Weights weights(double s, std::size_t probe, bool slopes = false) const {
    return weights(s, motion_.is_dynamic() && probes_[probe].has_rate(), slopes);
  }

  double slope(std::size_t k) const {
    return motion_.node() == 0 ? 0
                               : blend(weights(share(), k, true), early_, motion_.readings(), k);
  }

  march::StepReport tell(const Newton::Result& result, march::Journal& journal) const {
    if (result.converged) return {.residual = result.residual};
    journal.warnings.emplace_back(
        "some steps stalled just short of the tolerance, most likely on rounding errors");
    return {.residual = result.residual, .convergence = march::Convergence::coarse};
  }

  void keep_early() {
    early_ = motion_.readings();
    early_displacement_.assign(motion_.displacement().begin(), motion_.displacement().end());
    early_velocity_.assign(motion_.velocity().begin(), motion_.velocity().end());
    early_tangents_.resize(sweep_ == Sweep::tangent ? tuning.count() : 0);
    for (std::size_t j = 0; j < early_tangents_.size(); ++j)
      early_tangents_[j] = tangents_.readings(j);
  }

  march::StepReport advance(march::Journal& journal, march::Record* record) {
    keep_early();
    const march::StepReport report = tell(motion_.advance(journal), journal);
    if (sweep_ == Sweep::tangent && !tuning.is_trial) tangents_.advance();
    if (record != nullptr) adjoint_.record(*record);
    return report;
  }

  void begin_adjoint() {
    adjoint_.start();
    adjoint_.record(opening_);
    waiting_.assign(probes_.size(), 0.0);
    gradient_.assign(setup_.free.size(), 0.0);
    early_weights_ = late_weights_ = Readings(probes_.size());
    by_release_ = 0;
  }

  void record_place(march::Record& record, std::size_t new_nodes) const {
    record.push(static_cast<double>(new_nodes));
    for (std::size_t k = 0; k < probes_.size(); ++k) record.push(slope(k));
    record.push(share());
  }

  // Returns the number of new nodes.
  double reverse_place(march::Record& record) {
    const double place = record.pop();
    for (std::size_t k = probes_.size(); k-- > 0;) {
      const double weight = std::exchange(waiting_[k], 0.0);
      const Weights by = weights(place, k);
      by_release_ -= weight * record.pop();
      early_weights_.values[k] += weight * by[0];
      early_weights_.rates[k] += weight * by[1];
      late_weights_.values[k] += weight * by[2];
      late_weights_.rates[k] += weight * by[3];
    }
    return record.pop();
  }

  const Assembly& assembly_;
  const std::vector<Probe>& probes_;
  const double step_;  ///< 0 for a static model.
  const march::Setup setup_;
  Motion motion_;
  Tangents tangents_;
  Adjoint adjoint_;

  Sweep sweep_ = Sweep::value;
  double time_ = 0;
  std::vector<Constant> constants_;
  // At the earlier node.
  Readings early_;
  std::vector<Readings> early_tangents_;
  Array early_displacement_, early_velocity_;

  march::Record opening_;  ///< All that `start` did.
  std::vector<double> waiting_, gradient_;
  Readings early_weights_, late_weights_;
  double by_release_ = 0;
};

}  // namespace

std::unique_ptr<march::Stepper> make_stepper(const Assembly& assembly, const march::Setup& setup) {
  return std::make_unique<Stepper>(assembly, setup);
}

}  // namespace saltus::solid
