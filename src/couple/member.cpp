#include "couple/member.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace saltus::couple {

using march::Record;
using march::Sweep;

namespace {

std::size_t pop_count(Record& record) { return static_cast<std::size_t>(record.pop()); }

}  // namespace

Member::Member(const WiredPart& part, const march::Setup& whole)
    : part_(part), start_time_(whole.start), parameters_(part.parameters.size()) {
  march::Setup setup{.start = whole.start, .stop = whole.stop};
  std::vector<std::optional<std::size_t>> direction_of(whole.given.size());
  for (std::size_t j = 0; j < whole.free.size(); ++j) direction_of[whole.free[j]] = j;
  for (std::size_t i = 0; i < part.parameters.size(); ++i) {
    const std::optional<std::size_t> place = part.parameters[i];
    setup.given.push_back(!place || whole.given[*place]);
    if (!place || !direction_of[*place]) continue;
    directions_.push_back(*direction_of[*place]);
    setup.free.push_back(i);
    setup.scale.push_back(whole.scale[directions_.back()]);
  }
  for (std::size_t k = 0; k < part.ports.size(); ++k) {
    setup.free.push_back(part.ports[k]);
    if (is_input(k)) setup.free.push_back(part.ports[k] + 1);
    has_pieces_ |= !is_input(k) && part.habits.step > 0;
  }
  setup.scale.resize(setup.free.size(), 1);
  for (std::size_t i = 0; i < part.inputs.size(); ++i) {
    const std::string& name = part.signature().inputs[i].name;
    const auto constant = part.constants.find(name);
    const bool is_port = constant == part.constants.end();
    setup.inputs.push_back(part.inputs[i]
                               ? whole.inputs[*part.inputs[i]]
                               : march::Input{name,
                                              {whole.start},
                                              {is_port ? 0 : constant->second},
                                              is_port ? march::Hold::linear : march::Hold::step});
  }
  in_own_name([&] { stepper_ = part.model->stepper(setup); });
  gradient_.resize(setup.free.size());
  weights.resize(part.signature().outputs.size());
  by_from.resize(part.ports.size());
  by_to.resize(part.ports.size());
  if (part.ports.empty()) return;
  driven_ = &dynamic_cast<march::detail::Retunable&>(*stepper_);
  by_ports_.resize(setup.free.size() - directions_.size());
  driven_->tuning.sizes = whole.scale;
  driven_->tuning.directions = directions_;
  driven_->tuning.ports = by_ports_;
}

template <class Work>
void Member::in_own_name(const Work& work) {
  try {
    work();
  } catch (const NumericalError& error) {
    throw NumericalError(fmt::format("in the part '{}', {}", part_.name, error.what()));
  } catch (const InputError& error) {
    throw InputError(error.where().file.empty() ? part_.where : error.where(),
                     fmt::format("in the part '{}', {}", part_.name, error.message()));
  }
}

void Member::prepare(Numbers parameters, Sweep sweep, std::size_t lanes, bool notes_jumps) {
  notes_jumps_ = notes_jumps;
  jumps.assign(notes_jumps ? weights.size() : 0, 0);
  sweep_ = gradient_.empty() ? Sweep::value : sweep;
  lanes_ = lanes;
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (part_.parameters[i]) parameters_[i] = parameters[*part_.parameters[i]];
  }
  for (Lanes* ports : {&from, &to}) ports->reshape(lanes, part_.ports.size());
  for (Lanes* outputs : {&early, &late}) outputs->reshape(lanes, weights.size());
  if (driven_ != nullptr) driven_->tuning.port_changes.assign((lanes - 1) * by_ports_.size(), 0);
  told_.clear();
}

// An input follows the line between its two values. A parameter is where that is at `share`.
void Member::write_ports(std::size_t lanes, double share, double length) {
  march::detail::Tuning& tuning = driven_->tuning;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    double* entry =
        lane == 0 ? tuning.ports.data() : &tuning.port_changes[(lane - 1) * by_ports_.size()];
    const Numbers first = from[lane], last = to[lane];
    for (std::size_t k = 0; k < first.size(); ++k) {
      *entry++ = is_input(k) ? first[k] : std::lerp(first[k], last[k], share);
      if (is_input(k)) *entry++ = last[k] == first[k] ? 0 : (last[k] - first[k]) / length;
    }
  }
}

void Member::spread(Numbers by_ports, double share, double length) {
  const double* entry = by_ports.data();
  for (std::size_t k = 0; k < by_to.size(); ++k) {
    const double by_value = *entry++, at_end = is_input(k) ? *entry++ / length : share * by_value;
    by_from[k] += by_value - at_end;
    by_to[k] += at_end;
  }
}

void Member::push_ports(Record& record) const {
  if (driven_ == nullptr) return;
  record.push(driven_->tuning.ports);
  record.push(driven_->tuning.since);
}

void Member::pop_ports(Record& record) {
  if (driven_ == nullptr) return;
  driven_->tuning.since = record.pop();
  record.pop(driven_->tuning.ports);
}

void Member::read(bool with_tangents) {
  stepper_->outputs(late[0]);
  if (sweep_ != Sweep::tangent || !with_tangents) return;
  const std::size_t count = driven_ != nullptr ? lanes_ - 1 : directions_.size();
  work_.resize(weights.size() * count);
  stepper_->output_tangents(work_);
  for (std::size_t j = 0; j < count; ++j) {
    const Sums lane = late[1 + (driven_ != nullptr ? j : directions_[j])];
    for (std::size_t i = 0; i < lane.size(); ++i) lane[i] = work_[i * count + j];
  }
}

void Member::start() {
  journal_ = {};
  if (driven_ != nullptr) {
    from = to;
    write_ports(lanes_, 1, 1);
    driven_->tuning.since = start_time_;
    driven_->tuning.is_trial = false;
    for (std::size_t k = 0; k < part_.ports.size(); ++k) {
      if (!is_input(k)) parameters_[part_.ports[k]] = to[0][k];
    }
  }
  in_own_name([&] {
    report_ = stepper_->start(parameters_, sweep_, journal_);
    read(true);
  });
}

// The others see a ramp over the macro step, wherever in it the jump is.
void Member::doubt_jump(std::size_t output) {
  journal_.doubts.push_back(
      fmt::format("'{}' jumps at times that may move with the parameters, and other parts see "
                  "that only at the end of a macro step, so the gradient misses the movement; "
                  "keep the switch and what it acts on in one part",
                  part_.signature().outputs[output].name));
}

void Member::ask_for_jumps() {
  const auto* own = dynamic_cast<march::detail::Retunable*>(stepper_.get());
  for (const std::size_t i : part_.exchanged) {
    if (own != nullptr && own->has_jumped_within(i)) doubt_jump(i);
  }
}

void Member::watch_jump(double time) {
  const auto moves = [&](std::size_t i) {
    return sweep_ != Sweep::value && stepper_->on_moving_edge(i);
  };
  if (!notes_jumps_ && std::ranges::none_of(part_.exchanged, moves)) return;
  work_.resize(weights.size());
  if (!stepper_->interpolate(time, work_)) return;
  stepper_->outputs(late[0]);
  for (const std::size_t i : part_.exchanged) {
    const double before = work_[i], after = late[0][i];
    if (std::abs(after - before) <= 1e-6 * (std::abs(after) + std::abs(before))) continue;
    if (notes_jumps_) jumps[i] = std::max(jumps[i], std::abs(after - before));
    if (moves(i)) doubt_jump(i);
  }
}

void Member::run_piece(double from_time, double to_time, Record* record) {
  std::size_t steps = 0;
  for (double time = from_time; time < to_time && !report_.finished; ++steps) {
    const march::StepReport step = stepper_->step(to_time, journal_, record);
    time = report_.time = step.time;
    report_.finished = step.finished;
    if (step.convergence != march::Convergence::converged) {
      report_.convergence = step.convergence;
      report_.residual = std::max(report_.residual, step.residual);
    }
    if (step.jumped && (notes_jumps_ || sweep_ != Sweep::value)) watch_jump(time);
    if (sweep_ == Sweep::tangent && !journal_.events.empty()) ask_for_jumps();
  }
  if (record != nullptr) record->push(static_cast<double>(steps));
}

void Member::advance(double from_time, double to_time, bool is_trial, bool records) {
  // A part may warn only once, so warnings outlast the rounds. Events do not.
  journal_.events.clear();
  report_ = {};
  window_.clear();
  std::ranges::fill(jumps, 0.0);
  Record* const record = records && sweep_ != Sweep::value ? &window_ : nullptr;
  const double length = to_time - from_time, step = part_.habits.step;
  const auto pieces =
      static_cast<std::size_t>(has_pieces_ ? std::max(1.0, std::ceil(length / step - 1e-6)) : 1);
  in_own_name([&] {
    std::size_t done = 0;
    for (double time = from_time; done < pieces && !report_.finished; time = report_.time) {
      const double end = ++done == pieces ? to_time : from_time + static_cast<double>(done) * step;
      const double share = done == pieces ? 1 : (end - from_time) / length;
      if (driven_ != nullptr) {
        scratch_.clear();
        if (record != nullptr) push_ports(scratch_);
        write_ports(is_trial ? 1 : lanes_, share, length);
        driven_->tuning.since = from_time;
        driven_->tuning.is_trial = is_trial;
        const std::size_t events = journal_.events.size();
        driven_->retune(journal_, record);
        if (journal_.events.size() > events && sweep_ != Sweep::value) {
          journal_.doubts.push_back(fmt::format(
              "a held input sets off the event '{}' at the start of a macro step, so the gradient "
              "misses how the parameters move it; iterate, and give that connection no hold",
              journal_.events.back().cause));
        }
        if (record != nullptr) record->push(scratch_.pop_view(scratch_.size()));
      }
      if (record != nullptr) record->push(share);
      run_piece(time, end, record);
    }
    if (record != nullptr) record->push(std::array{length, static_cast<double>(done)});
    read(!is_trial);
  });
}

void Member::tell(march::Journal& journal) {
  if (driven_ != nullptr) in_own_name([&] { driven_->confirm(journal_); });
  if (journal_.events.empty() && journal_.warnings.empty() && journal_.doubts.empty()) return;
  for (const march::Event& event : journal_.events) {
    journal.events.push_back({event.time, part_.name + ": " + event.cause});
  }
  for (const auto list : {&march::Journal::warnings, &march::Journal::doubts}) {
    for (const std::string& text : journal_.*list) {
      if (told_.insert(text).second)
        (journal.*list).push_back(fmt::format("in the part '{}', {}", part_.name, text));
    }
    (journal_.*list).clear();
  }
  journal_.events.clear();
}

void Member::mark() {
  mark_.clear();
  stepper_->save(mark_);
  push_ports(mark_);
}

void Member::roll_back() {
  scratch_ = mark_;
  pop_ports(scratch_);
  stepper_->restore(scratch_);
}

void Member::save(Record& snapshot) {
  stepper_->save(snapshot);
  push_ports(snapshot);
  snapshot.push(early.numbers);
  snapshot.push(late.numbers);
}

void Member::restore(Record& snapshot) {
  snapshot.pop(late.numbers);
  snapshot.pop(early.numbers);
  pop_ports(snapshot);
  stepper_->restore(snapshot);
  report_ = {};
}

void Member::push(Record& record) {
  const std::size_t size = window_.size();
  record.push(window_.pop_view(size));
  record.push(static_cast<double>(size));
}

void Member::pop(Record& record) {
  window_.clear();
  window_.push(record.pop_view(pop_count(record)));
}

bool Member::reverse() {
  if (sweep_ == Sweep::value) return true;
  std::ranges::fill(by_from, 0.0);
  std::ranges::fill(by_to, 0.0);
  scratch_ = window_;
  bool is_fine = true;
  in_own_name([&] {
    stepper_->reverse_outputs(weights);
    std::size_t pieces = pop_count(scratch_);
    for (const double length = scratch_.pop(); pieces > 0; --pieces) {
      for (std::size_t steps = pop_count(scratch_); steps > 0; --steps) {
        is_fine = stepper_->reverse_step(scratch_);
        if (!is_fine) return;
      }
      const double share = scratch_.pop();
      if (driven_ == nullptr) continue;
      pop_ports(scratch_);
      driven_->reverse_retune(scratch_, by_ports_);
      spread(by_ports_, share, length);
    }
  });
  return is_fine;
}

void Member::reverse_start() {
  if (sweep_ == Sweep::value) return;
  in_own_name([&] {
    stepper_->reverse_outputs(weights);
    stepper_->reverse_start(gradient_);
  });
  std::ranges::fill(by_from, 0.0);
  std::ranges::fill(by_to, 0.0);
  spread(Numbers(gradient_).last(by_ports_.size()), 1, 1);
  for (std::size_t k = 0; k < by_to.size(); ++k) by_to[k] += by_from[k];
}

void Member::add_gradient(Sums gradient) const {
  for (std::size_t e = 0; e < directions_.size(); ++e) gradient[directions_[e]] += gradient_[e];
}

void Member::mark_adjoint() {
  mark_.clear();
  driven_->save_adjoint(mark_);
  push_ports(mark_);
}

void Member::roll_back_adjoint() {
  scratch_ = mark_;
  pop_ports(scratch_);
  driven_->restore_adjoint(scratch_);
}

}  // namespace saltus::couple
