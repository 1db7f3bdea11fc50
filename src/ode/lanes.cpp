#include "ode/lanes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "base/instruction_sets.hpp"
#include "ode/functions.hpp"
#include "ode/methods/lane_step.hpp"
#include "ode/step_control.hpp"

namespace saltus::ode {
namespace {

// A step is one long chain of operations. Two groups take turns, so that the processor overlaps
// them.
constexpr std::size_t groups = 2;
constexpr std::size_t width = groups * member_lanes;

class LaneBatch final : public march::Batch {
 public:
  LaneBatch(const Program& program, march::Setup setup, std::vector<double> stops,
            std::size_t most_steps, const ExplicitTable& table)
      : functions_(program),
        equations_(program.equations()),
        setup_(std::move(setup)),
        stops_(std::move(stops)),
        most_steps_(static_cast<double>(most_steps)),
        kernel_(*functions_.adopt(&program.lane_step(table))),
        exponent_(-0.5 / table.error_order),
        n_(functions_.states),
        span_(setup_.stop - setup_.start),
        largest_step_(largest_step(program.system(), equations_, program.options(), span_)),
        given_(functions_.slots),
        point_(n_ + functions_.slots),
        work_(std::max({n_, equations_[Map::checks].size(), std::size_t{2}})) {
    for (Group& group : groups_) {
      group.now.resize((lane::entries + 2 * n_) * member_lanes);
      group.next = group.now;
      group.q.resize(functions_.slots * member_lanes);
    }
  }

  std::vector<bool> run(std::size_t members, std::span<const double> parameters,
                        std::span<double> outputs, const Control& control) override {
    finished_.assign(members, false);
    parameters_ = parameters;
    outputs_ = outputs;
    next_member_ = 0;
    busy_ = width;
    for (std::size_t k = 0; k < width; ++k) refill(k);
    while (busy_ > 0 && !control.cancelled()) {
      for (std::size_t g = 0; g < groups; ++g) attempt(g);
    }
    return std::move(finished_);
  }

 private:
  struct Group {
    Array now, next, q;  // [entry][lane]
  };

  double& at(std::size_t entry, std::size_t k) {
    return groups_[k / member_lanes].now[entry * member_lanes + k % member_lanes];
  }
  double& slot(std::size_t i, std::size_t k) {
    return groups_[k / member_lanes].q[i * member_lanes + k % member_lanes];
  }

  void attempt(std::size_t g) {
    Group& group = groups_[g];
    const double* const flags = &group.now[lane::flag * member_lanes];
    unsigned flagged = 0;
    SALTUS_UNROLLED(std::size_t i = 0; i < member_lanes; ++i) {
      flagged |= unsigned{std::bit_cast<std::uint64_t>(flags[i]) != 0} << i;
    }
    for (; flagged != 0; flagged &= flagged - 1) {
      const std::size_t i = std::countr_zero(flagged), k = g * member_lanes + i;
      if (is_busy_[k] && (flags[i] < 0 || !pass_stops(k))) refill(k);
    }
    functions_.call(kernel_, group.now.data(), group.q.data(), &largest_step_, group.next.data());
    group.now.swap(group.next);
    // Roots in the kernel would take a sixth of its time.
    const double exponent = exponent_;
    double* const errors = &group.now[lane::error * member_lanes];
    SALTUS_UNROLLED(std::size_t i = 0; i < member_lanes; ++i) {
      errors[i] = rough_power(errors[i], exponent);
    }
  }

  // Reads the outputs at the stops that a lane has reached. False if its member has ended.
  bool pass_stops(std::size_t k) {
    const std::size_t count = functions_.system.outputs.size(), member = members_[k];
    double largest = 0;
    for (std::size_t i = 0; i < n_; ++i) {
      point_[i] = at(lane::entries + i, k);
      largest = std::max(largest, std::abs(point_[i]) / functions_.tolerance.absolute[i]);
    }
    sizes_[k] = std::max(sizes_[k], largest);
    for (std::size_t i = 0; i < functions_.slots; ++i) point_[n_ + i] = slot(i, k);
    std::size_t& stop = next_stops_[k];
    for (; stop < stops_.size() && stops_[stop] <= at(lane::time, k); ++stop) {
      double* const row = &outputs_[(member * stops_.size() + stop) * count];
      functions_.value(Map::outputs, {at(lane::time, k), point_.data(), point_.data() + n_}, row);
      if (!all_finite(row, count)) return false;
    }
    if (stop == stops_.size()) {
      finished_[member] = sizes_[k] >= resolved_size;
      return false;
    }
    at(lane::limit, k) = stops_[stop];
    return true;
  }

  bool holds(Map map, const Point& point, std::size_t count) {
    if (count > 0) functions_.value(map, point, work_.data());
    return std::count(work_.data(), work_.data() + count, 0.0) == 0;
  }

  bool begin(std::size_t k, std::size_t member) {
    const std::size_t count = setup_.given.size();
    for (std::size_t i = 0; i < count; ++i) {
      if (setup_.given[i]) given_[equations_.parameter_slots[i]] = parameters_[member * count + i];
    }
    functions_.value(Map::start, {setup_.start, work_.data(), given_.data()}, point_.data());
    point_[n_ + equations_.initial_slot] = 0;
    const Point start{setup_.start, point_.data(), point_.data() + n_};
    if (!holds(Map::checks, start, functions_.system.assertions.size()) ||
        !holds(Map::loops, start, functions_.system.loops.empty() ? 0 : 1)) {
      return false;
    }
    functions_.value(Map::rates, start, work_.data());
    double size = 0, speed = 0;
    for (std::size_t i = 0; i < n_; ++i) {
      at(lane::entries + i, k) = point_[i];
      at(lane::entries + n_ + i, k) = work_[i];
      size += std::abs(point_[i]) / functions_.tolerance.absolute[i];
      speed += std::abs(work_[i]) / functions_.tolerance.absolute[i];
    }
    for (std::size_t i = 0; i < functions_.slots; ++i) slot(i, k) = start.q[i];
    const double guess = size > 1 && speed > 0 ? 0.1 * size / speed : 1e-6 * span_;
    at(lane::least, k) = at(lane::most, k) = std::min({guess, 0.01 * span_, largest_step_});
    members_[k] = member;
    at(lane::time, k) = setup_.start;
    next_stops_[k] = 0;
    sizes_[k] = at(lane::flag, k) = 0;
    at(lane::aim, k) = at(lane::error, k) = 0;
    at(lane::budget, k) = most_steps_;
    at(lane::growth, k) = most_explicit_growth;
    is_busy_[k] = true;
    return std::isfinite(size + speed) && pass_stops(k);
  }

  void refill(std::size_t k) {
    while (next_member_ < finished_.size()) {
      if (begin(k, next_member_++)) return;
    }
    // The lane goes on with steps of no length.
    is_busy_[k] = false;
    at(lane::limit, k) = at(lane::time, k);
    --busy_;
  }

  Functions functions_;
  const Equations& equations_;
  const march::Setup setup_;
  const std::vector<double> stops_;
  const double most_steps_;
  const expr::Kernel& kernel_;
  const double exponent_;
  const std::size_t n_;
  const double span_;
  const double largest_step_;

  std::array<Group, groups> groups_;
  std::array<bool, width> is_busy_{};
  std::array<double, width> sizes_{};  // The largest state so far, in absolute tolerances.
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

// Events, loops and whatever else needs a decision between steps are left to the Stepper. So are
// kinks in the states, which one step may pass twice.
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
         !equations.loops_vary && !equations.rates_can_jump && equations.only_poles_scanned &&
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
