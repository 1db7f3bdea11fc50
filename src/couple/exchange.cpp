#include "couple/exchange.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace saltus::couple {
namespace {

using Verdict = FixedPoint::Verdict;

Sums ports_of(const Link& link, Sums all) { return all.subspan(link.first, link.size); }

}  // namespace

Exchange::Exchange(const Wiring& wiring, const Schedule& schedule, const Options& options,
                   std::vector<Member>& members, std::vector<double> sizes)
    : wiring_(wiring),
      schedule_(schedule),
      options_(options),
      linear_options_{.tolerance = options.tolerance,
                      .max_iterations = std::max<std::size_t>(options.max_iterations, 400),
                      .relaxation = 1},
      members_(members),
      sizes_(std::move(sizes)),
      arriving_(wiring.parts.size()),
      field_of_(wiring.links.size()),
      group_of_(wiring.parts.size()),
      loops_(schedule.groups.size()) {
  for (std::size_t k = 0; k < wiring.links.size(); ++k)
    arriving_[wiring.links[k].target].push_back(k);
  for (std::size_t g = 0; g < schedule.groups.size(); ++g) {
    const Group& group = schedule.groups[g];
    for (std::size_t f = 0; f < group.guessed.size(); ++f) field_of_[group.guessed[f]] = f;
    for (const std::size_t p : group.parts) group_of_[p] = g;
  }
}

FixedPoint Exchange::make_solver(const Group& group, bool is_value) const {
  std::vector<FixedPoint::Field> fields;
  fields.reserve(group.guessed.size());
  for (const std::size_t k : group.guessed) {
    fields.push_back({wiring_.links[k].size, is_value ? wiring_.links[k].nominal : 0});
  }
  double noise = 0;
  for (const std::size_t p : group.parts) {
    const WiredPart& part = wiring_.parts[p];
    noise = std::max({noise, part.model->accuracy(), is_value ? 0 : part.habits.tangent_noise});
  }
  return {is_value ? options_ : linear_options_, std::move(fields), noise};
}

void Exchange::reset(std::size_t lanes, std::optional<double> time) {
  lanes_ = lanes;
  warned_ = false;
  for (std::size_t g = 0; g < loops_.size(); ++g) {
    const Group& group = schedule_.groups[g];
    Loop& loop = loops_[g];
    for (std::size_t lane = 0; lane < lanes && !group.guessed.empty(); ++lane) {
      if (loop.lanes.size() == lane) loop.lanes.push_back(make_solver(group, lane == 0));
      FixedPoint& solver = loop.lanes[lane];
      solver.reset();
      for (std::size_t f = 0; f < solver.size(); ++f) {
        const Link& link = wiring_.links[group.guessed[f]];
        if (time) link.carry(members_[link.source].late[lane], solver.guess(f), lane == 0);
        if (!time && lane == 0) std::ranges::copy(link.start, solver.guess(f).begin());
      }
      if (time) solver.adopt(*time, lane == 0);
    }
    if (loop.adjoint) loop.adjoint->reset();
  }
}

void Exchange::feed(std::size_t p, Loop& loop, Window window, std::size_t lanes, bool repeats) {
  for (const std::size_t k : arriving_[p]) {
    const Link& link = wiring_.links[k];
    Member& source = members_[link.source];
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const Sums from = ports_of(link, members_[p].from[lane]),
                 to = ports_of(link, members_[p].to[lane]);
      if (!window.is_start() && (!repeats || lane > 0))
        link.carry(source.early[lane], from, lane == 0);
      if (schedule_.roles[k] == Role::guessed) {
        std::ranges::copy(loop.lanes[lane].guess(field_of_[k]), to.begin());
      } else {
        link.carry((schedule_.roles[k] == Role::held ? source.early : source.late)[lane], to,
                   lane == 0);
      }
    }
  }
}

void Exchange::run(const Group& group, Loop& loop, Window window, bool is_trial, bool repeats) {
  const std::size_t lanes = is_trial ? 1 : lanes_;
  for (const std::size_t p : group.parts) {
    if (repeats && !window.is_start()) members_[p].roll_back();
  }
  for (const std::size_t p : group.parts) {
    feed(p, loop, window, lanes, repeats && loop.lanes[0].rounds() > 0);
    if (window.is_start()) {
      members_[p].start();
    } else {
      members_[p].advance(window.from, window.to, is_trial, records_);
    }
  }
  for (std::size_t f = 0; f < group.guessed.size(); ++f) {
    const Link& link = wiring_.links[group.guessed[f]];
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      link.carry(members_[link.source].late[lane], loop.lanes[lane].result(f), lane == 0);
    }
  }
}

const std::string& Exchange::worst(const Group& group, const FixedPoint& solver) const {
  return wiring_.links[group.guessed[solver.worst_field()]].name;
}

std::string Exchange::remedy(Window window) const {
  if (window.is_start())
    return "give the connection a 'start' near its value, or list the parts in another order";
  if (options_.acceleration == Acceleration::iqn_ils) {
    return "try another macro step or more max_iterations, give a signal that stays near 0 a "
           "'nominal', and one that jumps hold = \"step\"";
  }
  return fmt::format("set acceleration = \"iqn-ils\"{}",
                     options_.scheme == Scheme::jacobi ? ", or scheme = \"gauss-seidel\""
                     : options_.acceleration == Acceleration::none   ? ""
                     : options_.acceleration == Acceleration::aitken ? ", or lower relaxation_min"
                                                                     : ", or lower the relaxation");
}

void Exchange::solve_values(const Group& group, Loop& loop, Window window, Outcome& outcome,
                            march::Journal& journal) {
  FixedPoint& solver = loop.lanes[0];
  solver.begin(window.to);
  Verdict verdict = Verdict::unfinished;
  for (bool repeats = false; verdict == Verdict::unfinished; repeats = true) {
    try {
      run(group, loop, window, lanes_ > 1, repeats);
    } catch (const NumericalError& error) {
      if (solver.retreat()) continue;
      if (solver.rounds() == 0 && !window.is_start()) throw;
      throw NumericalError(
          fmt::format("at time {:.10g}, the coupling {} {}: {}. If the part is sound, {}",
                      window.to, worst(group, solver),
                      solver.rounds() == 0 ? "cannot begin" : "diverges until a part fails",
                      error.what(), remedy(window)));
    }
    verdict = solver.judge();
    if (verdict == Verdict::unfinished) solver.improve();
  }
  const bool fails =
      verdict == Verdict::diverged || (verdict == Verdict::stalled && window.is_start());
  if (fails || (verdict == Verdict::stalled && !std::exchange(warned_, true))) {
    const std::string text = fmt::format(
        "at time {:.10g}, the coupling {} {} in {} rounds; {}", window.to, worst(group, solver),
        verdict == Verdict::diverged ? "diverges" : "does not converge", solver.rounds(),
        remedy(window));
    if (fails) throw NumericalError(text);
    journal.warnings.push_back(text);
  }
  outcome.stalled |= verdict == Verdict::stalled;
  outcome.residual = std::max(outcome.residual, solver.residual());
  if (solver.rounds() < outcome.rounds) return;
  outcome.rounds = solver.rounds();
  outcome.relaxation = solver.relaxation();
}

bool Exchange::settles(const Group& group, FixedPoint& solver, Window window) const {
  const Verdict verdict = solver.judge();
  if (verdict == Verdict::converged || verdict == Verdict::unfinished)
    return verdict == Verdict::converged;
  throw NumericalError(
      fmt::format("at time {:.10g}, the derivatives of the coupling {} do not converge; the loop "
                  "may have many solutions, or a part is too noisy, so tighten its tolerances",
                  window.to, worst(group, solver)));
}

void Exchange::solve_tangents(const Group& group, Loop& loop, Window window) {
  for (std::size_t lane = 1; lane < lanes_; ++lane) {
    FixedPoint& solver = loop.lanes[lane];
    solver.least_share = 1 / sizes_[lane - 1];
    for (std::size_t f = 0; f < solver.size(); ++f) solver.field(f).unit = loop.lanes[0].largest(f);
    solver.begin(window.to);
  }
  // A lane that has converged keeps its guess, and is not judged again.
  std::vector<bool> done(lanes_, false);
  for (std::size_t left = lanes_ - 1; left > 0;) {
    run(group, loop, window, false, true);
    for (std::size_t lane = 1; lane < lanes_; ++lane) {
      if (done[lane]) continue;
      done[lane] = settles(group, loop.lanes[lane], window);
      if (done[lane]) {
        --left;
      } else {
        loop.lanes[lane].improve();
      }
    }
  }
}

Outcome Exchange::advance(Window window, bool records, march::Journal& journal) {
  records_ = records;
  Outcome outcome;
  for (std::size_t g = 0; g < loops_.size(); ++g) {
    const Group& group = schedule_.groups[g];
    if (group.guessed.empty()) {
      run(group, loops_[g], window, false, false);
    } else {
      solve_values(group, loops_[g], window, outcome, journal);
      if (lanes_ > 1) solve_tangents(group, loops_[g], window);
    }
  }
  return outcome;
}

void Exchange::accept() {
  for (Loop& loop : loops_) {
    for (std::size_t lane = 0; lane < std::min(lanes_, loop.lanes.size()); ++lane)
      loop.lanes[lane].accept();
  }
}

bool Exchange::run_back(const Group& group, Loop& loop, Window window, const Weights& late) {
  for (const std::size_t p : group.parts) members_[p].weights = late[p];
  for (std::size_t f = 0; f < group.guessed.size(); ++f) {
    const Link& link = wiring_.links[group.guessed[f]];
    link.map.add_transposed(loop.adjoint->guess(f), members_[link.source].weights);
  }
  for (const std::size_t p : group.parts | std::views::reverse) {
    Member& member = members_[p];
    if (window.is_start()) member.reverse_start();
    if (!window.is_start() && !member.reverse()) return false;
    for (const std::size_t k : arriving_[p]) {
      const Link& link = wiring_.links[k];
      const Numbers by_end = ports_of(link, member.by_to);
      if (schedule_.roles[k] == Role::guessed) {
        std::ranges::copy(by_end, loop.adjoint->result(field_of_[k]).begin());
      } else if (schedule_.roles[k] == Role::fresh && group_of_[link.source] == group_of_[p]) {
        link.map.add_transposed(by_end, members_[link.source].weights);
      }
    }
  }
  return true;
}

bool Exchange::solve_adjoint(const Group& group, Loop& loop, Window window, const Weights& late) {
  if (!loop.adjoint) loop.adjoint.emplace(make_solver(group, false));
  FixedPoint& solver = *loop.adjoint;
  for (std::size_t f = 0; f < solver.size(); ++f) {
    const double size = loop.lanes[0].peak(f);
    solver.field(f).unit = size > 0 ? 1 / size : 0;
  }
  solver.begin(window.to);
  for (const std::size_t p : group.parts) members_[p].mark_adjoint();
  while (run_back(group, loop, window, late)) {
    if (settles(group, solver, window)) {
      solver.accept();
      return true;
    }
    solver.improve();
    for (const std::size_t p : group.parts) members_[p].roll_back_adjoint();
  }
  return false;
}

bool Exchange::reverse(Window window, Weights& late, Weights& early) {
  for (std::size_t g = loops_.size(); g-- > 0;) {
    const Group& group = schedule_.groups[g];
    if (!(group.guessed.empty() ? run_back(group, loops_[g], window, late)
                                : solve_adjoint(group, loops_[g], window, late)))
      return false;
    for (const std::size_t p : group.parts) {
      for (const std::size_t k : arriving_[p]) {
        const Link& link = wiring_.links[k];
        const Numbers by_end = ports_of(link, members_[p].by_to);
        if (!window.is_start())
          link.map.add_transposed(ports_of(link, members_[p].by_from), early[link.source]);
        if (schedule_.roles[k] == Role::held) {
          link.map.add_transposed(by_end, early[link.source]);
        } else if (group_of_[link.source] != g) {
          link.map.add_transposed(by_end, late[link.source]);
        }
      }
    }
  }
  return true;
}

}  // namespace saltus::couple
