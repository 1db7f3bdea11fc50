#include "unit/simulator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/words.hpp"
#include "ode/stepper.hpp"

namespace saltus::unit {
namespace {

using modelica::Type;
using Role = Entry::Role;

// A saved state is this, the parameters, the inputs, and the stepper's own.
struct Header {
  double format = 1, mode = 0, start = 0, stop = 0, has_stop = 0, rtol = 0, time = 0, has_ended = 0;
};
using HeaderNumbers = std::array<double, sizeof(Header) / sizeof(double)>;

}  // namespace

Simulator::Simulator(std::shared_ptr<const Catalogue> catalogue)
    : catalogue_(std::move(catalogue)) {
  reset();
}

void Simulator::reset() {
  const march::Signature& model = catalogue_->model->signature();
  parameters_.assign(model.parameters.size(), 0);
  inputs_.assign(model.inputs.size(), 0);
  for (const Entry& entry : catalogue_->entries) {
    if (entry.role == Role::parameter) parameters_[entry.place] = *entry.declared.value;
    if (entry.role == Role::input) inputs_[entry.place] = *entry.declared.value;
  }
  outputs_.resize(model.outputs.size());
  enter_initialisation(catalogue_->recipe.start.value_or(0), std::nullopt, std::nullopt);
  mode_ = Mode::instantiated;
}

// The solver scales some of its limits by the length of the run, so an open end gets one too.
void Simulator::enter_initialisation(double start, std::optional<double> stop,
                                     std::optional<double> rtol) {
  const Recipe& recipe = catalogue_->recipe;
  const double usual = recipe.stop ? *recipe.stop - recipe.start.value_or(0) : 0;
  has_stop_ = stop && *stop > start && std::isfinite(*stop);
  time_ = start_ = start;
  stop_ = has_stop_ ? *stop : start + 2 * (usual > 0 ? usual : 1);
  rtol_ = rtol && *rtol > 0 && !recipe.time.step ? *rtol : recipe.time.rtol;
  mode_ = Mode::initialising;
  is_stale_ = true;
  has_ended_ = false;
}

void Simulator::exit_initialisation() {
  refresh();
  mode_ = Mode::stepping;
}

void Simulator::write_ports() {
  march::detail::Tuning& tuning = driven().tuning;
  tuning.directions.clear();
  tuning.ports.assign(2 * inputs_.size(), 0);
  for (std::size_t i = 0; i < inputs_.size(); ++i) tuning.ports[2 * i] = inputs_[i];
  tuning.since = time_;
}

void Simulator::start() {
  stepper_.reset();
  model_ = catalogue_->model;
  if (ode::Options time = catalogue_->recipe.time; rtol_ != time.rtol) {
    time.atol *= rtol_ / time.rtol;
    time.rtol = rtol_;
    model_ = ode::make_model(catalogue_->system, time);
  }
  march::Setup setup{.start = start_, .stop = stop_, .given = catalogue_->given};
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    setup.inputs.push_back(
        {model_->signature().inputs[i].name, {start_}, {0}, march::Hold::linear});
    setup.free.insert(setup.free.end(),
                      {parameters_.size() + 2 * i, parameters_.size() + 2 * i + 1});
  }
  setup.scale.assign(setup.free.size(), 1);
  stepper_ = model_->stepper(setup);
  write_ports();
  has_ended_ = stepper_->start(parameters_, march::Sweep::value, journal_).finished;
}

void Simulator::refresh() {
  if (!is_stale_) return;
  if (mode_ != Mode::stepping) {
    start();
  } else if (!has_ended_) {
    write_ports();
    driven().retune(journal_, nullptr);
  }
  is_stale_ = has_outputs_ = false;
}

const Entry& Simulator::entry_of(std::uint32_t reference, Type type) const {
  if (reference < catalogue_->entries.size() && catalogue_->entries[reference].type == type)
    return catalogue_->entries[reference];
  throw InputError(fmt::format("no variable of this type has the value reference {}", reference));
}

double Simulator::get(std::uint32_t reference, Type type) {
  const Entry& entry = entry_of(reference, type);
  if (entry.role == Role::time) return time_;
  if (entry.role == Role::parameter) return parameters_[entry.place];
  if (entry.role == Role::input) return inputs_[entry.place];
  refresh();
  if (!std::exchange(has_outputs_, true)) stepper_->outputs(outputs_);
  return outputs_[entry.place];
}

void Simulator::set(std::uint32_t reference, Type type, double value) {
  const Entry& entry = entry_of(reference, type);
  const march::Parameter& declared = entry.declared;
  if (entry.role != Role::input && (entry.role != Role::parameter || mode_ == Mode::stepping)) {
    throw InputError(fmt::format("{} cannot be set{}", quote(declared.name),
                                 entry.role == Role::parameter ? " after the start" : ""));
  }
  if (!std::isfinite(value) || value < declared.min || value > declared.max) {
    throw InputError(fmt::format("{} cannot be {}; give a finite value from {} to {}",
                                 quote(declared.name), value, declared.min, declared.max));
  }
  double& own = (entry.role == Role::input ? inputs_ : parameters_)[entry.place];
  is_stale_ |= std::exchange(own, value) != value;
}

void Simulator::extend(double time) {
  std::vector<double> saved = save();
  saved[offsetof(Header, stop) / sizeof(double)] = start_ + 2 * (time - start_);
  restore(saved);
}

void Simulator::advance(double from, double to) {
  const double slack = 1e-6 * (to - from) + 1e-14 * std::abs(time_);
  if (mode_ != Mode::stepping || !(std::abs(from - time_) <= slack) || !std::isfinite(to) ||
      to < from) {
    throw InputError(fmt::format(
        "a step from {} to {} does not fit, since the unit {}", from, to,
        mode_ != Mode::stepping ? "is not initialised" : fmt::format("is at {}", time_)));
  }
  refresh();
  if (has_stop_ && std::abs(to - stop_) <= slack) to = stop_;
  if (has_stop_ ? to > stop_ : to >= stop_) extend(to);
  has_outputs_ = false;
  while (time_ < to && !has_ended_) {
    const march::StepReport report = stepper_->step(to, journal_, nullptr);
    time_ = report.time;
    has_ended_ = report.finished;
  }
  journal_.events.clear();
}

// States come first, and then inputs.
std::size_t Simulator::known_place(std::uint32_t reference) const {
  const Entry& entry = entry_of(reference, Type::real);
  if (entry.role == Role::input) return catalogue_->state_entries.size() + entry.place;
  if (entry.state && entry.role != Role::rate) return *entry.state;
  throw InputError(fmt::format("derivatives are by states and inputs, and {} is neither",
                               quote(entry.declared.name)));
}

std::size_t Simulator::unknown_place(std::uint32_t reference) const {
  const Entry& entry = entry_of(reference, Type::real);
  if (entry.is_read_from_outputs()) return entry.place;
  throw InputError(
      fmt::format("{} is not calculated, so it has no derivatives", quote(entry.declared.name)));
}

void Simulator::directional(References unknowns, References knowns, std::span<const double> seed,
                            std::span<double> result) {
  refresh();
  const std::size_t states = catalogue_->state_entries.size();
  std::vector<double> along(states + inputs_.size()), changes(outputs_.size());
  for (std::size_t k = 0; k < knowns.size(); ++k) along[known_place(knowns[k])] += seed[k];
  dynamic_cast<ode::Linearised&>(*stepper_).output_changes(
      std::span(along).first(states), std::span(along).subspan(states), changes);
  for (std::size_t k = 0; k < unknowns.size(); ++k) result[k] = changes[unknown_place(unknowns[k])];
}

void Simulator::adjoint(References unknowns, References knowns, std::span<const double> seed,
                        std::span<double> result) {
  refresh();
  const std::size_t states = catalogue_->state_entries.size();
  std::vector<double> weights(outputs_.size()), by(states + inputs_.size());
  for (std::size_t k = 0; k < unknowns.size(); ++k) weights[unknown_place(unknowns[k])] += seed[k];
  dynamic_cast<ode::Linearised&>(*stepper_).output_gradient(weights, std::span(by).first(states),
                                                            std::span(by).subspan(states));
  for (std::size_t k = 0; k < knowns.size(); ++k) result[k] = by[known_place(knowns[k])];
}

std::vector<double> Simulator::save() {
  march::Record record;
  record.push(std::bit_cast<HeaderNumbers>(Header{.mode = static_cast<double>(mode_),
                                                  .start = start_,
                                                  .stop = stop_,
                                                  .has_stop = has_stop_ ? 1.0 : 0.0,
                                                  .rtol = rtol_,
                                                  .time = time_,
                                                  .has_ended = has_ended_ ? 1.0 : 0.0}));
  record.push(parameters_);
  record.push(inputs_);
  if (mode_ == Mode::stepping) {
    refresh();
    stepper_->save(record);
  }
  const std::span<const double> numbers = record.pop_view(record.size());
  return {numbers.begin(), numbers.end()};
}

void Simulator::restore(std::span<const double> saved) {
  HeaderNumbers first{};
  if (saved.size() < first.size() + parameters_.size() + inputs_.size() ||
      saved[0] != Header{}.format)
    throw InputError("this is no saved state of this unit");
  std::ranges::copy(saved.first(first.size()), first.begin());
  const auto header = std::bit_cast<Header>(first);
  saved = saved.subspan(first.size());
  const bool continues = mode_ == Mode::stepping && header.start == start_ &&
                         header.stop == stop_ && header.rtol == rtol_ &&
                         std::ranges::equal(saved.first(parameters_.size()), parameters_);
  for (std::vector<double>* numbers : {&parameters_, &inputs_}) {
    std::ranges::copy(saved.first(numbers->size()), numbers->begin());
    saved = saved.subspan(numbers->size());
  }
  mode_ = static_cast<Mode>(static_cast<int>(header.mode));
  start_ = header.start;
  stop_ = header.stop;
  has_stop_ = header.has_stop != 0;
  rtol_ = header.rtol;
  time_ = header.time;
  is_stale_ = mode_ != Mode::stepping;
  has_outputs_ = false;
  if (mode_ == Mode::stepping) {
    if (!continues) start();
    march::Record record;
    record.push(saved);
    stepper_->restore(record);
    write_ports();
  }
  has_ended_ = header.has_ended != 0;
}

std::vector<std::string> Simulator::take_warnings() { return std::exchange(journal_.warnings, {}); }

}  // namespace saltus::unit
