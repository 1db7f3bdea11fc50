// Fixed macro steps keep to their grid, whatever times are measured: a sliver of a step would make
// added mass far worse, and some parts cannot take one. Outputs in between are interpolated
// linearly, as the exchanged values are.
#include "couple/stepper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "couple/pacer.hpp"

namespace saltus::couple {
namespace {

using march::Convergence;
using march::Record;
using march::StepReport;
using march::Sweep;

std::vector<Member> make_members(const Wiring& wiring, const march::Setup& setup) {
  std::vector<Member> members;
  members.reserve(wiring.parts.size());
  for (const WiredPart& part : wiring.parts) members.emplace_back(part, setup);
  return members;
}

// Most loops at the start pass through a state, and are done after one plain update.
Options start_options(const Options& options) {
  return {.tolerance = std::min(options.tolerance, 1e-8),
          .max_iterations = std::max<std::size_t>(options.max_iterations, 200),
          .relaxation = 1};
}

class Stepper final : public march::Stepper {
 public:
  Stepper(const Plan& plan, const march::Setup& setup)
      : plan_(plan),
        parts_(plan.wiring.parts),
        start_(setup.start),
        stop_(setup.stop),
        free_(setup.free.size()),
        members_(make_members(plan.wiring, setup)),
        opening_(plan.wiring, plan.start, start_options(plan.options), members_, setup.scale),
        exchange_(plan.wiring, plan.steps, plan.options, members_, setup.scale),
        pacer_(plan.wiring, plan.steps, plan.options, setup) {}

  StepReport start(Numbers parameters, Sweep sweep, march::Journal& journal) override {
    lanes_ = 1 + (sweep == Sweep::tangent ? free_ : 0);
    time_ = start_;
    window_ = {start_, start_};
    number_ = total_rounds_ = total_steps_ = 0;
    journal.warnings.insert(journal.warnings.end(), plan_.wiring.warnings.begin(),
                            plan_.wiring.warnings.end());
    for (Member& member : members_)
      member.prepare(parameters, sweep, lanes_, plan_.options.rtol.has_value());
    opening_.reset(lanes_, std::nullopt);
    outcome_ = opening_.advance(window_, false, journal);
    opening_.accept();
    exchange_.reset(lanes_, start_);
    pacer_.reset(lanes_);
    if (plan_.options.rtol && sweep >= Sweep::adjoint) {
      journal.doubts.emplace_back(
          "in an adjoint sweep, time.rtol keeps the exchanged values accurate but not their "
          "derivatives; compare with --mode tangent, or give time.step");
    }
    for (Exchange::Weights* weights : {&waiting_, &by_early_, &by_late_}) {
      weights->resize(parts_.size());
      for (std::size_t p = 0; p < parts_.size(); ++p)
        (*weights)[p].assign(members_[p].weights.size(), 0);
    }
    StepReport report = conclude(journal);
    report.finished = ends_;
    return report;
  }

  StepReport step(double limit, march::Journal& journal, Record* record) override {
    StepReport report;
    const bool advances =
        time_ >= window_.to - pacer_.slack() && limit > window_.to + pacer_.slack();
    if (advances) {
      advance(limit, record != nullptr, journal);
      report = conclude(journal);
      if (window_.to == stop_) pacer_.warn_of_faint(journal);
    }
    time_ = report.time = window_.to < limit - pacer_.slack() ? window_.to : limit;
    report.finished = ends_ && share() == 1;
    if (record == nullptr) return report;
    if (advances) {
      for (Member& member : members_) member.push(*record);
    }
    record->push(std::array{window_.from, window_.to, share(), advances ? 1.0 : 0.0});
    return report;
  }

  void outputs(Sums values) override {
    for (std::size_t p = 0; p < parts_.size(); ++p) write(p, 0, &values[parts_[p].first_output], 1);
    std::ranges::copy(
        std::array{static_cast<double>(outcome_.rounds), outcome_.relaxation, outcome_.residual},
        values.last(diagnostics.size()).begin());
  }

  void output_tangents(Sums tangents) override {
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      for (std::size_t j = 0; j < free_; ++j)
        write(p, 1 + j, &tangents[parts_[p].first_output * free_ + j], free_);
    }
    std::ranges::fill(tangents.last(diagnostics.size() * free_), 0.0);
  }

  bool on_moving_edge(std::size_t output) override {
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      const std::size_t own = output - parts_[p].first_output;
      if (own < members_[p].weights.size()) return members_[p].on_moving_edge(own);
    }
    return false;
  }

  void save(Record& snapshot) override {
    for (Member& member : members_) member.save(snapshot);
    snapshot.push(std::array{time_, window_.from, window_.to, static_cast<double>(number_)});
  }

  // The guesses start afresh, so repeated steps agree to the tolerance.
  void restore(Record& snapshot) override {
    number_ = static_cast<std::size_t>(snapshot.pop());
    for (double* time : {&window_.to, &window_.from, &time_}) *time = snapshot.pop();
    for (std::size_t p = members_.size(); p-- > 0;) members_[p].restore(snapshot);
    exchange_.reset(lanes_, window_.to);
    ends_ = false;
  }

  // The weights wait for the record of where in the macro step they were read.
  void reverse_outputs(Numbers weights) override {
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      for (std::size_t i = 0; i < waiting_[p].size(); ++i)
        waiting_[p][i] += weights[parts_[p].first_output + i];
    }
  }

  bool reverse_step(Record& record) override {
    const Numbers saved = record.pop_view(4);
    place_weights(saved[2]);
    if (saved[3] == 0) return true;
    for (std::size_t p = members_.size(); p-- > 0;) members_[p].pop(record);
    if (!exchange_.reverse({saved[0], saved[1]}, by_late_, by_early_)) return false;
    by_late_.swap(by_early_);
    for (std::vector<double>& weights : by_early_) std::ranges::fill(weights, 0.0);
    return true;
  }

  void reverse_start(Sums gradient) override {
    place_weights(1);
    opening_.reverse({start_, start_}, by_late_, by_early_);
    std::ranges::fill(gradient, 0.0);
    for (const Member& member : members_) member.add_gradient(gradient);
  }

  std::string method() const override {
    constexpr std::array accelerations{"no acceleration", "constant relaxation", "Aitken",
                                       "IQN-ILS"};
    const Options& options = plan_.options;
    std::string text = options.scheme == Scheme::jacobi ? "Jacobi" : "Gauss-Seidel";
    if (std::ranges::count(plan_.steps.roles, Role::guessed) > 0) {
      text += fmt::format(" with {}, {:.3g} rounds a step",
                          accelerations[static_cast<std::size_t>(options.acceleration)],
                          static_cast<double>(total_rounds_) /
                              static_cast<double>(std::max<std::size_t>(total_steps_, 1)));
    } else if (!options.iterate) {
      text += ", explicit";
    }
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      const std::string own = members_[p].method();
      if (!own.empty()) text += fmt::format("; {}: {}", parts_[p].name, own);
    }
    return text;
  }

 private:
  double share() const {
    const double left = window_.to - time_;
    return left <= pacer_.slack() ? 1 : 1 - left / (window_.to - window_.from);
  }

  void write(std::size_t p, std::size_t lane, double* values, std::size_t stride) {
    const Numbers early = members_[p].early[lane], late = members_[p].late[lane];
    const double s = share();
    for (std::size_t i = 0; i < late.size(); ++i)
      values[i * stride] = s == 1 ? late[i] : std::lerp(early[i], late[i], s);
  }

  void place_weights(double share) {
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      for (std::size_t i = 0; i < waiting_[p].size(); ++i) {
        const double weight = std::exchange(waiting_[p][i], 0.0);
        by_late_[p][i] += share * weight;
        by_early_[p][i] += (1 - share) * weight;
      }
    }
  }

  bool try_window(Window window, bool records, march::Journal& journal) {
    try {
      outcome_ = exchange_.advance(window, records, journal);
    } catch (const NumericalError&) {
      if (!pacer_.may_reject(number_) || !pacer_.shorten(window)) throw;
      return false;
    }
    if (!pacer_.may_reject(number_)) return true;
    return !(outcome_.stalled && pacer_.shorten(window)) && pacer_.approve(window, members_);
  }

  void advance(double limit, bool records, march::Journal& journal) {
    for (const Group& group : plan_.steps.groups) {
      for (const std::size_t p : group.parts) {
        std::swap(members_[p].early, members_[p].late);
        if (!group.guessed.empty() || plan_.options.rtol) members_[p].mark();
      }
    }
    const double from = window_.to;
    Window window{from, pacer_.end(number_, from, limit)};
    while (!try_window(window, records, journal)) {
      for (Member& member : members_) member.roll_back();
      window.to = pacer_.end(number_, from, limit);
    }
    exchange_.accept();
    window_ = window;
    ++number_;
    ++total_steps_;
    total_rounds_ += outcome_.rounds;
  }

  StepReport conclude(march::Journal& journal) {
    StepReport report{window_.to, outcome_.residual,
                      outcome_.stalled ? Convergence::failed : Convergence::converged};
    const auto first_event = std::ssize(journal.events);
    ends_ = false;
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      members_[p].tell(journal);
      const StepReport& own = members_[p].report();
      if (own.convergence != Convergence::converged) {
        report.convergence = own.convergence;
        report.residual = std::max(report.residual, own.residual);
      }
      ends_ |= own.finished;
      if (!own.finished || own.time == window_.to) continue;
      journal.warnings.push_back(
          fmt::format("the part '{}' ended the run at time {:.10g}, and the others went on to the "
                      "end of that macro step",
                      parts_[p].name, own.time));
      journal.doubts.emplace_back(
          "the run ends on a macro step, so the gradient misses how the parameters move its end");
    }
    std::ranges::stable_sort(journal.events.begin() + first_event, journal.events.end(), {},
                             &march::Event::time);
    return report;
  }

  const Plan& plan_;
  const std::vector<WiredPart>& parts_;
  const double start_, stop_;
  const std::size_t free_;
  std::vector<Member> members_;
  Exchange opening_, exchange_;
  Pacer pacer_;

  std::size_t lanes_ = 1;
  double time_ = 0;
  Window window_;  // The last that was taken.
  std::size_t number_ = 0, total_steps_ = 0, total_rounds_ = 0;
  Outcome outcome_;
  bool ends_ = false;
  Exchange::Weights waiting_, by_early_, by_late_;
};

}  // namespace

std::unique_ptr<march::Stepper> make_stepper(const Plan& plan, const march::Setup& setup) {
  return std::make_unique<Stepper>(plan, setup);
}

}  // namespace saltus::couple
