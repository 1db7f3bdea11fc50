#include "march/checkpoints.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace saltus::march {
namespace {

// Its state is the number of steps taken, padded to the size of a real one.
class Counter final : public Chain {
 public:
  static constexpr std::size_t size = 10;

  void save(Record& snapshot) override { snapshot.push(std::vector<double>(size, position)); }
  void restore(Record& snapshot) override { position = snapshot.pop_view(size)[0]; }
  void repeat_step(Record* record) override {
    if (record != nullptr) {
      save(*record);
      largest_record = std::max(largest_record, record->size());
    }
    ++position;
    ++steps;
  }
  bool reverse_step(Record& record) override {
    restore(record);
    reversed.push_back(position);
    return true;
  }

  double position = 0;
  std::size_t steps = 0;
  std::size_t largest_record = 0;
  std::vector<double> reversed;
};

// Returns the steps taken in all, with room for `states` records and as many saved states.
std::size_t reverse_chain(std::size_t length, std::size_t states) {
  Checkpoints checkpoints(2 * states * Counter::size * sizeof(double));
  Counter chain;
  checkpoints.begin(chain);
  for (std::size_t k = 0; k < length; ++k) chain.repeat_step(&checkpoints.next_step());
  EXPECT_TRUE(checkpoints.reverse());
  std::vector<double> expected;
  for (std::size_t k = length; k-- > 0;) expected.push_back(static_cast<double>(k));
  EXPECT_EQ(chain.reversed, expected) << length << " steps, " << states << " states";
  EXPECT_LE(chain.largest_record, std::max<std::size_t>(states, 1) * Counter::size);
  return chain.steps;
}

TEST(Checkpoints, ReverseEveryStepOnceWithinTheBudget) {
  for (const std::size_t states : {0, 1, 3, 8}) {
    for (std::size_t length = 0; length < 150; ++length) reverse_chain(length, states);
  }
}

TEST(Checkpoints, RepeatNoMoreThanTheBudgetForces) {
  EXPECT_EQ(reverse_chain(30, 30), 30);
  EXPECT_LE(reverse_chain(900, 30), 2 * 900);
  // With 30 states the binomial schedule covers C(33, 3) segments in three runs; not knowing the
  // length costs one more, and recording another.
  EXPECT_LE(reverse_chain(100'000, 30), 5 * 100'000);
}

}  // namespace
}  // namespace saltus::march
