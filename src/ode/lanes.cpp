#include "ode/lanes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "ode/functions.hpp"
#include "ode/step_control.hpp"

namespace saltus::ode {
namespace {

constexpr std::size_t width = member_lanes;

using PerLane = std::array<double, width>;

class LaneBatch final : public march::Batch {
 public:
  LaneBatch(const Program& program, march::Setup setup, std::vector<double> stops,
            std::size_t most_steps, const ExplicitTable& table)
      : functions_(program),
        equations_(program.equations()),
        setup_(std::move(setup)),
        stops_(std::move(stops)),
        most_steps_(static_cast<double>(most_steps)),
        table_(table),
        kernel_(*functions_.adopt(&program.lane_step(table))),
        n_(functions_.states),
        span_(setup_.stop - setup_.start),
        largest_step_(largest_step(program.system(), equations_, program.options(), span_)),
        x_(n_ * width),
        q_(functions_.slots * width),
        rate_(x_),
        end_(x_),
        end_rate_(x_),
        given_(functions_.slots),
        point_(n_ + functions_.slots),
        work_(std::max({n_, equations_[Map::checks].size(), std::size_t{2}})) {}

  std::vector<bool> run(std::size_t members, std::span<const double> parameters,
                        std::span<double> outputs, const Control& control) override {
    finished_.assign(members, false);
    parameters_ = parameters;
    outputs_ = outputs;
    next_member_ = 0;
    busy_ = width;
    for (std::size_t lane = 0; lane < width; ++lane) refill(lane);
    while (busy_ > 0 && !control.cancelled()) {
      functions_.call(kernel_, clock_.data(), x_.data(), q_.data(), rate_.data(), end_.data(),
                      end_rate_.data(), norms_.data());
      if (!judge()) continue;
      for (std::size_t lane = 0; lane < width; ++lane) {
        if (flags_[lane] != 0 && (flags_[lane] < 0 || !pass_stops(lane))) refill(lane);
      }
    }
    return std::move(finished_);
  }

 private:
  double& time(std::size_t lane) { return clock_[lane]; }
  double& step(std::size_t lane) { return clock_[width + lane]; }

  // Takes or refuses each lane's step, and plans its next. True if any lane has a flag.
  SALTUS_VECTORISED bool judge() {
    const double per_state = 1 / static_cast<double>(n_), safety = explicit_safety(table_);
    const double exponent = -0.5 / table_.error_order, most_steps = most_steps_;
    const double largest = largest_step_;
    alignas(64) PerLane taken;
#pragma GCC ivdep
    for (std::size_t lane = 0; lane < width; ++lane) {
      const double length = step(lane), room = limits_[lane] - time(lane);
      const double error =
          explicit_error(norms_[lane], norms_[width + lane], length * length * per_state);
      const double total = norms_[2 * width + lane];
      const bool is_finite = (total - total) + (error - error) == 0;
      const bool is_good = is_finite & (error <= 1);
      const bool arrives = is_good & (length == room);
      const double wanted = is_finite ? safety * rough_power(error, exponent) : 0;
      const double ceiling = is_good ? growths_[lane] : 0.9;
      const double planned = length * std::min(std::max(wanted, 0.2), ceiling);
      // A step that a stop cut short says little about the size that is possible.
      wishes_[lane] = std::min(arrives ? std::max(planned, wishes_[lane]) : planned, largest);
      growths_[lane] = is_good ? most_explicit_growth : 1;
      time(lane) = arrives ? limits_[lane] : time(lane) + (is_good ? length : 0);
      step(lane) = fit_step(wishes_[lane], limits_[lane] - time(lane));
      counts_[lane] += 1;
      const bool gives_up =
          (counts_[lane] > most_steps) | (is_good & (norms_[3 * width + lane] != 0));
      flags_[lane] = (gives_up ? -1.0 : arrives ? 1.0 : 0.0) * actives_[lane];
      taken[lane] = is_good ? 1 : 0;
    }
    const auto keep = pack_at<width>(taken.data()) != 0;
    for (std::size_t k = 0; k < x_.size(); k += width) {
      pack_at<width>(&x_[k]) = keep ? pack_at<width>(&end_[k]) : pack_at<width>(&x_[k]);
      pack_at<width>(&rate_[k]) = keep ? pack_at<width>(&end_rate_[k]) : pack_at<width>(&rate_[k]);
    }
    return std::ranges::any_of(flags_, [](double flag) { return flag != 0; });
  }

  static double fit_step(double wish, double room) {
    return room <= 1.05 * wish ? room : std::min(wish, 0.5 * room);
  }

  // Reads the outputs at the stops that a lane has reached. False if its member has ended.
  bool pass_stops(std::size_t lane) {
    const std::size_t count = functions_.system.outputs.size(), member = members_[lane];
    double largest = 0;
    for (std::size_t i = 0; i < n_; ++i) {
      point_[i] = x_[i * width + lane];
      largest = std::max(largest, std::abs(point_[i]) / functions_.tolerance.absolute[i]);
    }
    sizes_[lane] = std::max(sizes_[lane], largest);
    for (std::size_t i = 0; i < functions_.slots; ++i) point_[n_ + i] = q_[i * width + lane];
    std::size_t& stop = next_stops_[lane];
    for (; stop < stops_.size() && stops_[stop] <= time(lane); ++stop) {
      double* const row = &outputs_[(member * stops_.size() + stop) * count];
      functions_.value(Map::outputs, {time(lane), point_.data(), point_.data() + n_}, row);
      if (!all_finite(row, count)) return false;
    }
    if (stop == stops_.size()) {
      finished_[member] = sizes_[lane] >= resolved_size;
      return false;
    }
    limits_[lane] = stops_[stop];
    step(lane) = fit_step(wishes_[lane], limits_[lane] - time(lane));
    return true;
  }

  bool holds(Map map, const Point& at, std::size_t count) {
    if (count > 0) functions_.value(map, at, work_.data());
    return std::count(work_.data(), work_.data() + count, 0.0) == 0;
  }

  bool begin(std::size_t lane, std::size_t member) {
    const std::size_t count = setup_.given.size();
    for (std::size_t i = 0; i < count; ++i) {
      if (setup_.given[i]) given_[equations_.parameter_slots[i]] = parameters_[member * count + i];
    }
    functions_.value(Map::start, {setup_.start, work_.data(), given_.data()}, point_.data());
    point_[n_ + equations_.initial_slot] = 0;
    const Point at{setup_.start, point_.data(), point_.data() + n_};
    if (!holds(Map::checks, at, functions_.system.assertions.size()) ||
        !holds(Map::loops, at, functions_.system.loops.empty() ? 0 : 1)) {
      return false;
    }
    functions_.value(Map::rates, at, work_.data());
    double size = 0, speed = 0;
    for (std::size_t i = 0; i < n_; ++i) {
      x_[i * width + lane] = point_[i];
      rate_[i * width + lane] = work_[i];
      size += std::abs(point_[i]) / functions_.tolerance.absolute[i];
      speed += std::abs(work_[i]) / functions_.tolerance.absolute[i];
    }
    for (std::size_t i = 0; i < functions_.slots; ++i) q_[i * width + lane] = at.q[i];
    const double guess = size > 1 && speed > 0 ? 0.1 * size / speed : 1e-6 * span_;
    wishes_[lane] = std::min({guess, 0.01 * span_, largest_step_});
    members_[lane] = member;
    time(lane) = setup_.start;
    next_stops_[lane] = 0;
    counts_[lane] = sizes_[lane] = 0;
    growths_[lane] = most_explicit_growth;
    actives_[lane] = 1;
    return std::isfinite(size + speed) && pass_stops(lane);
  }

  void refill(std::size_t lane) {
    while (next_member_ < finished_.size()) {
      if (begin(lane, next_member_++)) return;
    }
    // The lane goes on computing, on numbers that cannot slow the others down.
    actives_[lane] = step(lane) = 0;
    limits_[lane] = time(lane);
    --busy_;
  }

  Functions functions_;
  const Equations& equations_;
  const march::Setup setup_;
  const std::vector<double> stops_;
  const double most_steps_;
  const ExplicitTable& table_;
  const expr::Kernel& kernel_;
  const std::size_t n_;
  const double span_;
  const double largest_step_;

  Array x_, q_, rate_, end_, end_rate_;  // [entry][lane]
  alignas(64) std::array<double, 2 * width> clock_{};
  alignas(64) std::array<double, 4 * width> norms_{};
  alignas(64) PerLane limits_{}, wishes_{}, growths_{}, counts_{}, actives_{};
  alignas(64) PerLane flags_{};  // 1 at a stop, and -1 to give up.
  PerLane sizes_{};
  std::array<std::size_t, width> members_{}, next_stops_{};
  Array given_, point_, work_;  // Of one member.

  // Of the current `run`.
  std::span<const double> parameters_;
  std::span<double> outputs_;
  std::vector<bool> finished_;
  std::size_t next_member_ = 0;
  std::size_t busy_ = 0;
};

}  // namespace

// Events, loops and whatever else needs a decision between steps are left to the Stepper.
bool suits_lanes(const Program& program) {
  const System& system = program.system();
  const Equations& equations = program.equations();
  const auto is_event = [](const System::Relation& relation) {
    return relation.role == System::Relation::Role::event;
  };
  const auto is_reset = [](const System::State& state) {
    return state.after_event != state.symbol;
  };
  const auto is_loop = [](const System::Loop& loop) { return !loop.unknowns.empty(); };
  const auto in_pass = [](const System::Assertion& assertion) { return assertion.in_pass; };
  constexpr std::size_t most_operations = 1000;
  return !program.options().step && !system.states.empty() &&
         program.rate_operations() + 12 * system.states.size() <= most_operations &&
         system.held.empty() && system.inputs.empty() && system.delays.empty() &&
         system.endings.empty() && system.guesses.empty() && !equations.assertions_vary &&
         !equations.loops_vary && !equations.rates_can_jump &&
         equations[Map::reselection].empty() && std::ranges::none_of(system.relations, is_event) &&
         std::ranges::none_of(system.states, is_reset) &&
         std::ranges::none_of(system.loops, is_loop) &&
         std::ranges::none_of(system.start_loops, is_loop) &&
         std::ranges::none_of(system.assertions, in_pass);
}

std::unique_ptr<march::Batch> make_lanes(const Program& program, const march::Setup& setup,
                                         std::vector<double> stops, std::size_t most_steps,
                                         const std::string& method) {
  for (const ExplicitTable* table : {&dopri5_table(), &dop853_table()}) {
    if (method != to_string(table->scheme)) continue;
    return std::make_unique<LaneBatch>(program, setup, std::move(stops),
                                       std::min(most_steps, program.options().max_steps), *table);
  }
  return nullptr;
}

}  // namespace saltus::ode
