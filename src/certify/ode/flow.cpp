#include "certify/ode/flow.hpp"

namespace saltus::certify {
namespace {

// Shares of the run: the longest step across a guard, and how closely one is approached.
constexpr double rough_share = 1.0 / 4096, approach_share = 1e-8;

Interval plus_minus(double radius) { return {-radius, radius}; }
bool is_inside(const Interval& x, const Interval& y) {
  return x.lower() > y.lower() && x.upper() < y.upper() && y.is_bounded();
}

// Of state i, from coefficients that are stored as [k * n + i].
template <class Term, class T>
T horner(const std::vector<Term>& terms, std::size_t i, std::size_t n, const T& x) {
  T sum = terms[terms.size() - n + i];
  for (std::size_t k = terms.size() / n - 1; k-- > 0;) sum = x * sum + terms[k * n + i];
  return sum;
}

Interval centred_horner(const Box& terms, std::size_t i, std::size_t n, const Interval& x) {
  const Sloped sum = horner(terms, i, n, Sloped(x, 1));
  return intersection(sum.value,
                      horner(terms, i, n, Interval(x.middle())) + sum.slope * (x - x.middle()));
}

}  // namespace

Flow::Flow(const Course& course, const Basis& basis, const Box& box, const Limits& limits,
           Options options)
    : course_(course),
      box_(box),
      limits_(limits),
      options_(std::move(options)),
      n_(course.nominals.size()),
      time_(course.start),
      step_((course.stop - course.start) / 4),
      states_(n_, Interval::whole()) {
  for (std::size_t j = 0; j < box.size(); ++j) parameters_.emplace_back(basis, j, box[j]);
  const std::vector<Polynomial> unknown =
      forms(std::vector(n_, Polynomial(Interval::whole())), time_);
  enclose<Polynomial>(course.rates, unknown, variables(states_, time_), spare_, fixed_);
  enclose<Polynomial>(course.starts, unknown, variables(states_, time_), spare_, values_);
  note_doubt(course.starts, spare_);
  std::vector<double> radii(n_);
  for (std::size_t i = 0; i < n_; ++i) {
    const Place place = course.starts.results[i];
    centres_.push_back(values_[place].with_error(0));
    radii[i] = values_[place].error();
    states_[i] = spare_[place];
    sizes_.push_back(std::max(1e-3 * course.nominals[i], states_[i].magnitude()));
    has_ended_ = has_ended_ || !states_[i].is_bounded() || !std::isfinite(radii[i]);
  }
  deviation_ = Deviation(radii);
  if (!has_ended_) watch(states_, time_);
}

Interval Flow::input_at(std::size_t k, const Interval& times, Interval* slope) const {
  const march::Input& input = course_.inputs[k];
  const std::size_t next = std::ranges::upper_bound(input.time, time_) - input.time.begin(),
                    last = next - (next > 0 ? 1 : 0);
  const bool is_level = input.hold == march::Hold::step || next == 0 || next == input.time.size();
  const Interval rate = is_level ? 0
                                 : (Interval(input.value[next]) - input.value[last]) /
                                       (Interval(input.time[next]) - input.time[last]);
  if (slope != nullptr) *slope = rate;
  return is_level ? input.value[last] : input.value[last] + rate * (times - input.time[last]);
}

Box Flow::variables(const Box& states, const Interval& times) const {
  Box all = box_;
  all.insert(all.end(), states.begin(), states.end());
  all.push_back(times);
  for (std::size_t k = 0; k < course_.inputs.size(); ++k) all.push_back(input_at(k, times));
  return all;
}

std::vector<Polynomial> Flow::forms(std::vector<Polynomial> states, const Interval& times) const {
  states.insert(states.begin(), parameters_.begin(), parameters_.end());
  states.emplace_back(times);
  for (std::size_t k = 0; k < course_.inputs.size(); ++k) states.emplace_back(input_at(k, times));
  return states;
}

std::vector<Polynomial> Flow::whole_states() const {
  std::vector<Polynomial> states(n_);
  for (std::size_t i = 0; i < n_; ++i) states[i] = centres_[i].with_error(deviation_.radii()[i]);
  return states;
}

bool Flow::flows(const Ranges& ranges) const {
  return std::ranges::all_of(course_.rates.results, [&](Place place) {
    return ranges.entries[place].flows && ranges[place].is_bounded();
  });
}

void Flow::note_doubt(const Tape& tape, const Ranges& ranges) {
  if (const Place place = ranges.doubt(tape); place != nowhere && doubt_.empty())
    doubt_ = name_of(tape.code[place]);
}

const std::vector<Flow::Output>& Flow::outputs() {
  const Tape& tape = course_.outputs;
  enclose<Polynomial>(tape, forms(whole_states(), time_), variables(states_, time_), spare_,
                      values_);
  note_doubt(tape, spare_);
  outputs_.clear();
  for (const Place place : tape.results) outputs_.push_back({values_[place], spare_[place]});
  return outputs_;
}

void Flow::watch(const Box& states, const Interval& times) {
  if (!options_.watch) return;
  const Tape& tape = course_.outputs;
  spare_.find(tape, variables(states, times));
  note_doubt(tape, spare_);
  Box found(tape.results.size());
  for (std::size_t k = 0; k < found.size(); ++k) found[k] = spare_[tape.results[k]];
  has_ended_ = !options_.watch(found) || has_ended_;
}

// Returns `count` coefficients of each state.
template <class T, class Fixed>
std::vector<T> Flow::expand(Series<T>& series, const Ranges& ranges, std::vector<T> states,
                            const Interval& times, std::size_t count, const Fixed& fixed) const {
  series.begin(course_.rates, ranges, order, fixed);
  states.resize(count * n_);
  for (std::size_t k = 0; k + 1 < count; ++k) {
    series.advance(k, [&](std::size_t variable) {
      const std::size_t i = variable - box_.size();
      if (i < n_) return states[k * n_ + i];
      Interval slope = 1;
      const Interval value = i == n_ ? times : input_at(i - n_ - 1, times, &slope);
      return T(k == 0 ? value : k == 1 ? slope : Interval());
    });
    const T share(inverse(Interval(static_cast<double>(k + 1))));
    for (std::size_t i = 0; i < n_; ++i) states[(k + 1) * n_ + i] = share * series.result(i, k);
  }
  return states;
}

// By the high-order test of Corliss and Rihm. The last of the `terms` become the remainder's.
bool Flow::find_step(double limit, Box& terms, double& end) {
  const Box here = terms;
  std::vector<double> allowed(n_);
  double h = std::min(2 * step_, limit - time_);
  for (std::size_t i = 0; i < n_; ++i) {
    allowed[i] = options_.tolerance * sizes_[i] + 0.01 * deviation_.radii()[i];
    h = std::min(h, std::pow(0.1 * allowed[i] / here[order * n_ + i].magnitude(), 1.0 / order));
  }
  for (int tries = 0; tries == 0 || h > approach_share * (course_.stop - course_.start); ++tries) {
    const bool is_first = tries == 0;
    if (!is_first) h *= 0.6;
    end = time_ + 1.05 * h >= limit ? limit : time_ + h;
    if (!(end > time_)) return false;
    const Interval times(time_, end), span = hull(0, Interval(end) - time_);
    Box guess(n_);
    for (std::size_t i = 0; i < n_; ++i) {
      guess[i] = horner(here, i, n_, span);
      guess[i] +=
          plus_minus(0.05 * std::abs(guess[i].width() - states_[i].width()) + 3 * allowed[i]);
    }
    around_.find(course_.rates, variables(guess, times));
    if (!flows(around_)) continue;
    // At a tie, the two boxes may have chosen different sides.
    const auto agrees = [&](const Ranges::Entry& wide, const Ranges::Entry& narrow) {
      return wide.same == nowhere || wide.same == narrow.same;
    };
    if (!std::ranges::equal(around_.entries, here_.entries, agrees)) continue;
    const Box wide = expand(plain_, around_, guess, times, order + 1,
                            [&](Place place) { return around_[place]; });
    const auto last = std::span(wide).last(n_);
    std::ranges::copy(last, std::span(terms).last(n_).begin());
    bool holds = true;
    for (std::size_t i = 0; i < n_ && holds; ++i)
      holds = is_inside(horner(terms, i, n_, span), guess[i]) &&
              last[i].radius() * std::pow(h, order) <= allowed[i];
    if (!holds) continue;
    if (end < limit || !is_first) step_ = is_first ? h : 0.7 * h;
    return true;
  }
  step_ = h;
  return false;
}

bool Flow::smooth_step(double limit) {
  here_.find(course_.rates, variables(states_, time_));
  if (!flows(here_)) return false;
  Box terms =
      expand(plain_, here_, states_, time_, order + 1, [&](Place place) { return here_[place]; });
  double end = 0;
  if (!std::ranges::all_of(terms, &Interval::is_bounded) || !find_step(limit, terms, end))
    return false;
  const Interval h = Interval(end) - time_;

  Box jacobian(n_ * n_), known(n_);
  for (std::size_t j = 0; j < n_; ++j) {
    std::vector<Sloped> seeds(n_);
    for (std::size_t i = 0; i < n_; ++i)
      seeds[i] = {hull(centres_[i].range(), states_[i]), i == j ? 1.0 : 0.0};
    const auto found = expand(sloped_, around_, seeds, time_, order,
                              [&](Place place) { return Sloped(around_[place]); });
    for (std::size_t i = 0; i < n_; ++i)
      jacobian[i * n_ + j] = horner(found, i, n_, Sloped(h)).slope;
  }
  if (!std::ranges::all_of(jacobian, &Interval::is_bounded)) return false;
  const auto found =
      expand(full_, around_, centres_, time_, order, [&](Place place) { return fixed_[place]; });
  std::vector<Polynomial> centres(n_);
  std::vector<double> errors(n_);
  for (std::size_t i = 0; i < n_; ++i) {
    const Polynomial next = horner(found, i, n_, Polynomial(h)) +
                            Polynomial(terms[order * n_ + i] * pow(h, static_cast<double>(order)));
    centres[i] = next.with_error(0);
    errors[i] = next.error();
    known[i] = horner(terms, i, n_, h);
  }
  Deviation deviation = deviation_;
  if (!deviation.advance(jacobian, errors)) return false;
  note_doubt(course_.rates, around_);
  for (std::size_t s = 0; s < options_.slices && options_.watch; ++s) {
    const auto cut = [&](std::size_t k) {
      return std::lerp(time_, end, static_cast<double>(k) / static_cast<double>(options_.slices));
    };
    const Interval times(cut(s), cut(s + 1));
    Box states(n_);
    for (std::size_t i = 0; i < n_; ++i) states[i] = centred_horner(terms, i, n_, times - time_);
    watch(states, times);
  }
  centres_ = std::move(centres);
  deviation_ = std::move(deviation);
  settle(end, known);
  return true;
}

// By differential inequalities: a bound moves no faster than the state would on that face of the
// box.
Interval Flow::beyond_faces(std::size_t i, const Box& around, const Interval& times,
                            const Interval& rate) {
  const Interval h = Interval(times.upper()) - time_;
  const auto rate_on = [&](double face) {
    Box states = around;
    states[i] = face + hull(0, h) * rate + plus_minus(1e-15 * sizes_[i]);
    spare_.find(course_.rates, variables(states, times));
    const Interval found = spare_[course_.rates.results[i]];
    return found.is_empty() ? rate : clamp(found, rate.lower(), rate.upper());
  };
  const double low = states_[i].lower(), high = states_[i].upper();
  return {(low + h * rate_on(low)).lower(), (high + h * rate_on(high)).upper()};
}

bool Flow::rough_step(double limit) {
  const Tape& tape = course_.rates;
  const double length = course_.stop - course_.start;
  step_ = std::clamp(2 * step_, approach_share * length, rough_share * length);
  for (int cuts = 0; step_ > 1e-13 * length; ++cuts) {
    if (cuts > 0) step_ /= 4;
    const double end = std::min(time_ + step_, limit);
    const Interval times(time_, end), h = Interval(end) - time_, span = hull(0, h);
    Box around = states_, next(n_), known(n_);
    bool holds = false;
    for (int tries = 0; tries < 4 && !holds; ++tries) {
      for (std::size_t i = 0; i < n_; ++i)
        around[i] +=
            plus_minus(0.3 * std::abs(around[i].width() - states_[i].width()) + 1e-14 * sizes_[i]);
      around_.find(tape, variables(around, times));
      for (std::size_t i = 0; i < n_; ++i) next[i] = states_[i] + span * around_[tape.results[i]];
      holds = std::ranges::equal(next, around, is_inside);
      around = next;
    }
    if (!holds || !(end > time_)) continue;
    const std::vector<Polynomial> states = whole_states();
    std::vector<Polynomial> during(n_);
    for (std::size_t i = 0; i < n_; ++i) {
      known[i] = beyond_faces(i, around, times, around_[tape.results[i]]);
      during[i] = states[i] + Polynomial(span * around_[tape.results[i]]);
    }
    enclose<Polynomial>(tape, forms(during, times), variables(around, times), around_, values_);
    note_doubt(tape, around_);
    std::vector<double> radii(n_);
    for (std::size_t i = 0; i < n_; ++i) {
      const Polynomial moved =
          narrowed(states[i] + Polynomial(h) * values_[tape.results[i]], known[i]);
      centres_[i] = moved.with_error(0);
      radii[i] = moved.error();
      around[i] = hull(states_[i], known[i]);
    }
    deviation_ = Deviation(radii);
    has_switched_ = true;
    watch(around, times);
    settle(end, known);
    return true;
  }
  note_doubt(tape, around_);
  return false;
}

bool Flow::is_hopeless(std::size_t i) const {
  const double error = deviation_.radii()[i];
  // The polynomial no longer describes the set.
  const bool is_lost =
      !has_switched_ && error > std::max(centres_[i].range().radius(), 0.1 * sizes_[i]);
  const double wildest =
      (options_.is_impatient ? 0.5 : 1e4) * std::max(sizes_[i], course_.nominals[i]);
  return (options_.is_impatient && is_lost) || !(std::min(error, states_[i].radius()) <= wildest) ||
         !(states_[i].magnitude() < 1e150);
}

void Flow::settle(double end, const Box& known) {
  constexpr std::size_t most_steps = 50'000;
  time_ = end;
  ++steps_;
  has_ended_ = has_ended_ || steps_ >= most_steps || limits_.are_reached();
  for (std::size_t i = 0; i < n_; ++i) {
    states_[i] = intersection(known[i], centres_[i].range() + plus_minus(deviation_.radii()[i]));
    if (deviation_.radii()[i] < 0.1 * std::abs(centres_[i].term(0)))
      sizes_[i] = std::max(sizes_[i], std::abs(centres_[i].term(0)));
    has_ended_ = has_ended_ || is_hopeless(i);
  }
}

bool Flow::advance(double until) {
  while (time_ < until && !has_ended_) {
    double limit = until;
    for (const march::Input& input : course_.inputs) {
      if (const auto next = std::ranges::upper_bound(input.time, time_); next != input.time.end())
        limit = std::min(limit, *next);
    }
    if (n_ == 0) {
      limit = std::min(limit, time_ + (course_.stop - course_.start) /
                                          static_cast<double>(16 * options_.slices));
      watch({}, {time_, limit});
      settle(limit, {});
    } else if (!smooth_step(limit) && !rough_step(limit)) {
      has_ended_ = true;
    }
  }
  return !has_ended_;
}

}  // namespace saltus::certify
