#include "plasma/solver/tape.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "saltus/base/error.hpp"

namespace saltus::plasma {
namespace {

using Kind = Operation::Kind;

bool is_solve(const Operation& operation) {
  return operation.kind == Kind::linear || operation.kind == Kind::root;
}
Matrix matrix_of(const Operation& solve) {
  return solve.kind == Kind::root ? Matrix::newton : Matrix::predictor;
}
List equation_of(const Operation& solve) {
  return solve.kind == Kind::root ? List::residual : List::predictor;
}

void negate(std::span<double> numbers) {
  for (double& number : numbers) number = -number;
}

}  // namespace

void Tape::begin(std::span<const double> state) {
  operations_.clear();
  numbers_.assign(state.begin(), state.end());
}

Slot Tape::add(std::size_t size) {
  numbers_.resize(numbers_.size() + size);
  return numbers_.size() - size;
}

void Tape::move_to(const Operation& operation) {
  const auto [began, ends, length] = operation.interval;
  system_.move_to({began, ends, length, state(operation.state), unknowns(operation.iterate),
                   unknowns(operation.solution)});
}

void Tape::push(march::Record& record) const {
  record.push(numbers_);
  record.push(static_cast<double>(numbers_.size()));
  for (const auto& [kind, interval, state, iterate, solution, result] : operations_) {
    for (const double time : {interval.began, interval.ends, interval.length}) record.push(time);
    for (const Slot slot : {static_cast<Slot>(kind), state, iterate, solution, result}) {
      record.push(static_cast<double>(slot));
    }
  }
  record.push(static_cast<double>(operations_.size()));
}

void Tape::pop(march::Record& record) {
  const auto whole = [&] { return static_cast<std::size_t>(record.pop()); };
  operations_.resize(whole());
  for (auto at = operations_.rbegin(); at != operations_.rend(); ++at) {
    for (Slot* slot : {&at->result, &at->solution, &at->iterate, &at->state}) *slot = whole();
    at->kind = static_cast<Kind>(whole());
    for (double* time : {&at->interval.length, &at->interval.ends, &at->interval.began}) {
      *time = record.pop();
    }
  }
  numbers_.resize(whole());
  record.pop(numbers_);
}

// One factorisation serves every tangent, or the adjoint.
void Tape::linearise(const Operation& operation) {
  if (operation.kind != Kind::extrapolate) move_to(operation);
  if (!is_solve(operation) || system_.factor(matrix_of(operation))) return;
  throw NumericalError(fmt::format(
      "at time {:.10g}, the step has no derivative: its Jacobian is singular or not finite; look "
      "for a root or a power of a quantity that is 0",
      operation.interval.ends));
}

Direction<double> Tape::parts(const Operation& operation, std::span<double> parameters,
                              double* base) {
  return {parameters,
          {base + operation.state, system_.state_size()},
          {base + operation.iterate, system_.unknowns()},
          {base + operation.solution, system_.unknowns()}};
}

Direction<const double> Tape::change(const Operation& operation, std::size_t direction) {
  tuning_->write_change(direction, change_);
  const Direction<double> all = parts(operation, change_, &tangents_[direction * numbers_.size()]);
  return {all.parameters, all.state, all.iterate, all.solution};
}

void Tape::carry_tangents(const march::detail::Tuning& tuning, std::span<double> tangents) {
  const std::size_t size = system_.state_size(), count = system_.unknowns();
  const std::size_t free = tuning.count();
  tuning_ = &tuning;
  change_.resize(tuning.first_port() + tuning.ports.size());
  tangents_.assign(free * numbers_.size(), 0.0);
  for (std::size_t j = 0; j < free; ++j) {
    std::copy_n(&tangents[j * size], size, &tangents_[j * numbers_.size()]);
  }
  for (const Operation& operation : operations_) {
    linearise(operation);
    for (std::size_t j = 0; j < free; ++j) {
      double* base = &tangents_[j * numbers_.size()];
      const Direction<const double> given = change(operation, j);
      const std::span<double> solution(base + operation.solution, count);
      if (operation.kind == Kind::finish) {
        system_.tangent(List::next_state, given, {base + operation.result, size});
      } else if (operation.kind == Kind::crash) {
        system_.tangent(List::crash, given, solution);
      } else if (operation.kind == Kind::extrapolate) {
        for (std::size_t i = 0; i < count; ++i) {
          base[operation.result + i] = 2 * solution[i] - given.iterate[i];
        }
      } else {
        system_.tangent(equation_of(operation), given, solution);
        system_.solve(matrix_of(operation), solution);
        negate(solution);
        if (operation.kind == Kind::root && operation.iterate != operation.solution) {
          std::ranges::copy(solution, base + operation.iterate);
        }
      }
    }
  }
  for (std::size_t j = 0; j < free; ++j) {
    std::copy_n(&tangents_[j * numbers_.size() + last().result], size, &tangents[j * size]);
  }
}

void Tape::scalar_tangent(std::size_t direction, std::span<double> result) {
  move_to(last());
  system_.tangent(List::scalars, change(last(), direction), result);
}

void Tape::carry_adjoint(std::span<const double> weights, std::span<double> adjoint,
                         std::span<double> gradient) {
  adjoints_.assign(numbers_.size(), 0.0);
  double* base = adjoints_.data();
  std::ranges::copy(adjoint, base + last().result);
  if (!weights.empty()) {
    move_to(last());
    system_.add_adjoint(List::scalars, weights, parts(last(), gradient, base));
  }
  for (auto operation = operations_.rbegin(); operation != operations_.rend(); ++operation) {
    linearise(*operation);
    Direction<double> sums = parts(*operation, gradient, base);
    if (operation->kind == Kind::finish) {
      system_.add_adjoint(List::next_state, {base + operation->result, adjoint.size()}, sums);
      continue;
    }
    if (operation->kind == Kind::extrapolate) {
      for (std::size_t i = 0; i < sums.solution.size(); ++i) {
        sums.solution[i] += 2 * base[operation->result + i];
        sums.iterate[i] -= base[operation->result + i];
      }
      continue;
    }
    work_.assign(sums.solution.begin(), sums.solution.end());
    sums.solution = {};
    if (operation->kind == Kind::root) {
      if (operation->iterate != operation->solution) {
        std::ranges::transform(work_, sums.iterate, work_.begin(), std::plus());
      }
      sums.iterate = {};
    }
    if (is_solve(*operation)) {
      system_.solve(matrix_of(*operation), work_, true);
      negate(work_);
    }
    system_.add_adjoint(is_solve(*operation) ? equation_of(*operation) : List::crash, work_, sums);
  }
  std::copy_n(base, adjoint.size(), adjoint.begin());
}

}  // namespace saltus::plasma
