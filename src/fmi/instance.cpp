#include "fmi/instance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/words.hpp"

namespace saltus::fmi {

void Batch::add(const Variable& variable, std::size_t first_place) {
  auto same = std::ranges::find(types, variable.type, &OfType::type);
  if (same == types.end()) same = types.insert(same, {variable.type});
  same->references.push_back(variable.reference);
  for (std::size_t k = 0; k < variable.size; ++k) same->places.push_back(first_place + k);
}

void Instance::get(const Batch& batch, Sums numbers) {
  for (const auto& [type, references, places] : batch.types) {
    if (places.size() == numbers.size()) return get_typed(type, references, numbers);
    work_.resize(places.size());
    get_typed(type, references, work_);
    for (std::size_t k = 0; k < places.size(); ++k) numbers[places[k]] = work_[k];
  }
}

void Instance::set(const Batch& batch, Numbers numbers) {
  for (const auto& [type, references, places] : batch.types) {
    if (places.size() == numbers.size()) return set_typed(type, references, numbers);
    work_.resize(places.size());
    for (std::size_t k = 0; k < places.size(); ++k) work_[k] = numbers[places[k]];
    set_typed(type, references, work_);
  }
}

void Instance::log(int status, const char* message) {
  constexpr std::size_t longest = 600, most_warnings = 5;
  if (status == 0 || message == nullptr) return;
  std::string text(trim(std::string_view(message).substr(0, longest)));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  if (status == 1 && ++warned_ <= most_warnings)
    warnings_.push_back(package_.label() + " warns: " + text);
  if (status > 1 && complaint_.size() < longest)
    complaint_ += (complaint_.empty() ? ": " : " ") + text;
}

void Instance::fail(int status, const char* function) {
  is_running_ = is_running_ && status == 2;
  is_broken_ = is_broken_ || status == 4;
  throw NumericalError(fmt::format(
      "at time {:.10g}, {} fails in {}{}; check its parameters and inputs, or shorten the step",
      now, package_.label(), function, std::exchange(complaint_, {})));
}

void Instance::fail_missing(const char* function) const {
  throw InputError({package_.label()},
                   fmt::format("the unit's binary lacks {}; export it again", function));
}

void Instance::require_handle() const {
  if (handle_ != nullptr) return;
  throw InputError(
      {package_.label()},
      fmt::format("the unit refuses to start{}; check what it needs, such as a licence or its tool",
                  complaint_));
}

std::unique_ptr<Instance> instantiate(const Package& package, bool model_exchange) {
  const Description& unit = package.description();
  const Capabilities& interface = model_exchange ? *unit.model_exchange : *unit.co_simulation;
  return (unit.version == 2 ? instantiate2 : instantiate3)(package, interface, model_exchange);
}

}  // namespace saltus::fmi
