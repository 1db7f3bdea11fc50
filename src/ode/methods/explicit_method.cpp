// Explicit Runge-Kutta steps from a table. Tangents ride through the same stages, and the adjoint
// runs them backward, so both are the exact derivatives of the step.
#include "ode/methods/explicit_method.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "ode/step_control.hpp"

namespace saltus::ode {
namespace {

// Beyond this, a fused step outgrows the instruction cache.
bool worth_fusing(const Functions& functions) {
  return functions.states > 0 && functions.program.rate_operations() + 12 * functions.states <= 200;
}

// Sums of squares of the two error estimates, without their factor of the step.
struct Norms {
  double fine = 0;
  double coarse = 0;

  void include(Norms other) {
    fine = worse(fine, other.fine);
    coarse = std::max(coarse, other.coarse);
  }
  double error(double scale) const {
    return scale * fine * (fine / (fine + (0.01 * coarse + 1e-300)));
  }
};

// A step must not end where the next cannot begin.
void require_finite(const double* numbers, std::size_t count, Norms& norms) {
  if (!all_finite(numbers, count)) [[unlikely]]
    norms.fine = std::nan("");
}

inline double largest(const double* lanes, std::size_t width) {
  if (width == 1) return lanes[0];
  const auto of_four = [](const double* v) { return worse(worse(v[0], v[1]), worse(v[2], v[3])); };
  return width == 4 ? of_four(lanes) : worse(of_four(lanes), of_four(lanes + 4));
}

class ExplicitMethod final : public Method {
 public:
  ExplicitMethod(const ExplicitTable& table, Functions& functions, Lanes lanes)
      : table_(table),
        functions_(functions),
        lanes_(lanes),
        n_(functions.states),
        per_state_(1 / static_cast<double>(std::max<std::size_t>(n_, 1))),
        states_(table.last * n_),
        rates_(table.c.size() * n_),
        tangent_rates_(lanes.blocks > 0 ? (table.last + 1) * n_ * lanes.width : 0),
        work_(n_ * lanes.width),
        ignored_(n_),
        dense_((3 + table.dense.size()) * n_),
        pulls_((table.last + 1) * n_),
        columns_(table.last) {
    traits_ = {.error_order = table.error_order,
               .safety = explicit_safety(table),
               .most_growth = most_explicit_growth};
    for (Carried* carried : {&end_, &first_rate_, &last_rate_}) carried->reshape(n_, lanes);
    for (std::size_t i = 0; i <= table.last; ++i) {
      for (const Term& term : table.a[i]) columns_[term.row].push_back({i, term.weight});
      all_pulls_.push_back({i, 1});
    }
    if (worth_fusing(functions)) {
      const std::size_t width = lanes.blocks > 0 ? lanes.width : 0;
      fused_ = functions.adopt(&functions.program.fused_step(table, width));
    }
  }

  void restart() override { has_first_rate_ = false; }

  Attempt attempt(const State& from, double step) override {
    if (!has_first_rate_) find_first_rate(from);
    timing_ = {from.time(), step};
    has_interpolant_ = false;
    Norms values, tangents;
    if (fused_ == nullptr) {
      step_in_stages(from, values, tangents);
    } else if (lanes_.width == 4) {
      step_fused<4>(from, values, tangents);
    } else if (lanes_.width == 8) {
      step_fused<8>(from, values, tangents);
    } else {
      step_fused<1>(from, values, tangents);
    }
    const double scale = step * step * per_state_;
    return {.value_error = values.error(scale), .tangent_error = tangents.error(scale)};
  }

  void accept(State& state) override {
    state.x.all().swap(end_.all());
    first_rate_.all().swap(last_rate_.all());
  }

  void interpolate(double fraction, const double* q, double* x) override {
    if (!has_interpolant_) build_interpolant(q);
    std::array<Term, 8> terms;
    const std::size_t count = 3 + table_.dense.size();
    double weight = 1;
    for (std::size_t k = 0; k < count; ++k) {
      weight *= k % 2 == 0 ? fraction : 1 - fraction;
      terms[k] = {k, weight};
    }
    combine(x, states_.data(), 1, {terms.data(), count}, dense_.data(), n_);
  }

  void record(march::Record& record) const override {
    record.push({states_.data() + n_, states_.size() - n_});
  }

  void reverse(march::Record& record, const Point& from, double step, Costate& costate) override {
    const double* const later_states = record.pop_view(states_.size() - n_).data();
    std::copy_n(costate.x.data(), n_, pulls_.data() + table_.last * n_);
    for (std::size_t i = table_.last; i-- > 0;) {
      combine(work_.data(), nullptr, step, columns_[i], pulls_.data(), n_);
      const double* const x = i == 0 ? from.x : later_states + (i - 1) * n_;
      functions_.adjoint(Map::rates, {from.time + table_.c[i] * step, x, from.q}, work_.data(),
                         pulls_.data() + i * n_, costate);
    }
    combine(costate.x.data(), nullptr, 1, all_pulls_, pulls_.data(), n_);
  }

 private:
  void find_first_rate(const State& from) {
    if (lanes_.blocks == 0) functions_.value(Map::rates, point_of(from), first_rate_.values());
    for (std::size_t b = 0; b < lanes_.blocks; ++b) {
      functions_.tangent(Map::rates, point_of(from), direction_of(from, b), first_rate_.values(),
                         first_rate_.block(b));
    }
    has_first_rate_ = true;
  }

  template <std::size_t Width>
  [[gnu::always_inline]] void step_fused(const State& from, Norms& values, Norms& tangents) {
    std::array<double, 3> value_norms;
    const auto call = [&](auto... more) {
      functions_.call(*fused_, timing_.data(), from.x.values(), from.q.values(),
                      first_rate_.values(), states_.data(), rates_.data(), end_.values(),
                      last_rate_.values(), value_norms.data(), more...);
    };
    if (lanes_.blocks == 0) call();
    for (std::size_t b = 0; b < lanes_.blocks; ++b) {
      alignas(64) std::array<double, 3 * Width> norms;
      call(from.x.block(b), from.q.block(b), first_rate_.block(b), end_.block(b),
           last_rate_.block(b), norms.data());
      Norms block{largest(norms.data(), Width), largest(norms.data() + Width, Width)};
      const double total = std::reduce(norms.begin() + 2 * Width, norms.end());
      require_finite(&total, 1, block);
      if (b == 0) tangents = block;
      if (b > 0) tangents.include(block);
    }
    values = {value_norms[0], value_norms[1]};
    require_finite(&value_norms[2], 1, values);
  }

  double stage_time(std::size_t i) const { return timing_[0] + table_.c[i] * timing_[1]; }
  double* stage_state(std::size_t i) {
    return i == table_.last ? end_.values() : states_.data() + i * n_;
  }

  // The first block's kernel also gives the rates' values, so they cost no call of their own.
  void run_stages(const State& from, std::size_t block) {
    const double step = timing_[1];
    const std::size_t length = n_ * lanes_.width;
    for (std::size_t i = 1; i <= table_.last; ++i) {
      if (block == 0)
        combine(stage_state(i), from.x.values(), step, table_.a[i], rates_.data(), n_);
      const Point at{stage_time(i), stage_state(i), from.q.values()};
      double* const rate = block == 0 ? rates_.data() + i * n_ : ignored_.data();
      if (lanes_.blocks == 0) {
        functions_.value(Map::rates, at, rate);
        continue;
      }
      double* const tangent = end_.block(block);
      combine(tangent, from.x.block(block), step, table_.a[i], tangent_rates_.data(), length);
      functions_.tangent(Map::rates, at, {lanes_.width, nullptr, tangent, from.q.block(block)},
                         rate, tangent_rates_.data() + i * length);
    }
  }

  template <class Norm>
  Norms estimate(const Array& rates, std::size_t length, const Norm& norm) {
    const auto of = [&](const Terms& terms) {
      if (terms.empty()) return 0.0;
      combine(work_.data(), nullptr, 1, terms, rates.data(), length);
      return norm(work_.data());
    };
    return {of(table_.error), of(table_.coarse_error)};
  }

  [[gnu::noinline]] void step_in_stages(const State& from, Norms& values, Norms& tangents) {
    const Tolerance& tolerance = functions_.tolerance;
    const std::size_t length = n_ * lanes_.width;
    std::copy_n(from.x.values(), n_, states_.data());
    std::copy_n(first_rate_.values(), n_, rates_.data());
    if (lanes_.blocks == 0) run_stages(from, 0);
    for (std::size_t b = 0; b < lanes_.blocks; ++b) {
      std::copy_n(first_rate_.block(b), length, tangent_rates_.data());
      run_stages(from, b);
      std::copy_n(tangent_rates_.data() + table_.last * length, length, last_rate_.block(b));
      tangents.include(estimate(tangent_rates_, length, [&](const double* error) {
        return tangent_norm(error, from.x, end_, b, lanes_.width, tolerance);
      }));
      require_finite(last_rate_.block(b), length, tangents);
    }
    std::copy_n(rates_.data() + table_.last * n_, n_, last_rate_.values());
    values = estimate(rates_, n_, [&](const double* error) {
      return value_norm(error, from.x, end_, tolerance);
    });
    require_finite(last_rate_.values(), n_, values);
  }

  void build_interpolant(const double* q) {
    const double step = timing_[1];
    for (std::size_t i = table_.last + 1; i < table_.c.size(); ++i) {
      combine(work_.data(), states_.data(), step, table_.a[i], rates_.data(), n_);
      functions_.value(Map::rates, {stage_time(i), work_.data(), q}, rates_.data() + i * n_);
    }
    combine(dense_.data(), nullptr, step, table_.a[table_.last], rates_.data(), n_);
    for (std::size_t i = 0; i < n_; ++i) {
      dense_[n_ + i] = step * rates_[i] - dense_[i];
      dense_[2 * n_ + i] = dense_[i] - step * rates_[table_.last * n_ + i] - dense_[n_ + i];
    }
    for (std::size_t k = 0; k < table_.dense.size(); ++k) {
      combine(dense_.data() + (3 + k) * n_, nullptr, step, table_.dense[k], rates_.data(), n_);
    }
    has_interpolant_ = true;
  }

  const ExplicitTable& table_;
  Functions& functions_;
  const Lanes lanes_;
  const std::size_t n_;
  const double per_state_;
  const expr::Kernel* fused_ = nullptr;

  std::array<double, 2> timing_{};  // The last attempt's start and length.
  Carried first_rate_;
  Carried last_rate_;
  bool has_first_rate_ = false;
  bool has_interpolant_ = false;
  Array states_;         // [stage][state]
  Array rates_;          // [stage][state]
  Array tangent_rates_;  // [stage][state][lane], of one block.
  Array work_;
  Array ignored_;
  Array dense_;                 // [coefficient][state]
  Array pulls_;                 // [stage][state]: the adjoint of each stage's state.
  std::vector<Terms> columns_;  // Of the table.
  Terms all_pulls_;
};

}  // namespace

std::unique_ptr<Method> make_explicit(const ExplicitTable& table, Functions& functions,
                                      Lanes lanes) {
  return std::make_unique<ExplicitMethod>(table, functions, lanes);
}

}  // namespace saltus::ode
