#include "march/checkpoints.hpp"

#include <algorithm>

namespace saltus::march {
namespace {

// The most segments that `slots` saved states can reverse if none is run over `repeats` times.
double reach(std::size_t slots, std::size_t repeats) {
  double count = 1;
  for (std::size_t k = 1; k <= repeats; ++k) {
    count = count * static_cast<double>(slots + k) / static_cast<double>(k);
  }
  return count;
}

// How far to run before saving the next state.
std::size_t binomial_split(std::size_t length, std::size_t slots) {
  const auto whole = static_cast<double>(length);
  std::size_t repeats = 1;
  while (reach(slots, repeats) < whole) ++repeats;
  const double least = repeats >= 2 ? reach(slots, repeats - 2) : 1;
  return static_cast<std::size_t>(
      std::clamp(std::max(whole - reach(slots - 1, repeats), least), 1.0, whole - 1));
}

}  // namespace

void Checkpoints::begin(Chain& chain) {
  constexpr std::size_t most_reserved = std::size_t{1} << 26;
  chain_ = &chain;
  record_.reserve(std::min(half_budget_ + half_budget_ / 4, most_reserved));
  segment_steps_.clear();
  saved_.clear();
  spacing_ = 1;
  open_segment();
}

void Checkpoints::open_segment() {
  record_.clear();
  size_before_step_ = 0;
  scratch_.clear();
  chain_->save(scratch_);
  slots_ = std::max<std::size_t>(half_budget_ / std::max<std::size_t>(scratch_.size(), 1), 4);
  const std::size_t segment = segment_steps_.size();
  segment_steps_.push_back(0);
  if (segment % spacing_ == 0) saved_.push_back({segment, scratch_});
  // Once there are gaps, half the slots are kept for reversing them.
  while (saved_.size() > (spacing_ == 1 ? slots_ : slots_ / 2)) {
    spacing_ *= 2;
    std::erase_if(saved_, [&](const Saved& saved) { return saved.segment % spacing_ != 0; });
  }
}

Record& Checkpoints::next_step() {
  const std::size_t last_step = record_.size() - size_before_step_;
  if (record_.size() + last_step > half_budget_) open_segment();
  size_before_step_ = record_.size();
  ++segment_steps_.back();
  return record_;
}

void Checkpoints::return_to(const Saved& saved) {
  scratch_ = saved.state;
  chain_->restore(scratch_);
}

// Saving may reset what a stepper remembers, so it happens at every boundary, as in the first pass.
void Checkpoints::skip(std::size_t from, std::size_t to, Record& state) {
  for (std::size_t segment = from; segment < to; ++segment) {
    for (std::size_t k = 0; k < segment_steps_[segment]; ++k) chain_->repeat_step(nullptr);
    state.clear();
    chain_->save(state);
  }
}

bool Checkpoints::reverse_recorded(std::size_t segment) {
  for (std::size_t k = 0; k < segment_steps_[segment]; ++k) {
    if (!chain_->reverse_step(record_)) return false;
  }
  return true;
}

bool Checkpoints::reverse_range(const Saved& first, std::size_t end, std::size_t spare_slots) {
  while (end > first.segment) {
    return_to(first);
    const std::size_t length = end - first.segment;
    if (length > 1 && spare_slots > 0) {
      Saved middle{first.segment + binomial_split(length, spare_slots + 1), {}};
      skip(first.segment, middle.segment, middle.state);
      if (!reverse_range(middle, end, spare_slots - 1)) return false;
      end = middle.segment;
    } else {
      --end;
      skip(first.segment, end, scratch_);
      for (std::size_t k = 0; k < segment_steps_[end]; ++k) chain_->repeat_step(&record_);
      if (!reverse_recorded(end)) return false;
    }
  }
  return true;
}

bool Checkpoints::reverse() {
  std::size_t end = segment_steps_.size() - 1;
  if (!reverse_recorded(end)) return false;
  for (; !saved_.empty(); saved_.pop_back()) {
    if (!reverse_range(saved_.back(), end, slots_ - saved_.size())) return false;
    end = saved_.back().segment;
  }
  return true;
}

}  // namespace saltus::march
