// Reversing a chain of steps whose length is not known beforehand, within a memory budget.
//
// Half the budget holds the records of consecutive steps: a segment. A chain that fits in one is
// reversed with no step repeated. The other half holds saved states at segment starts. While one
// per segment fits, each step is repeated once. Beyond that they are thinned to an even spacing,
// and each gap is reversed on the binomial schedule (Griewank, Optim. Methods Softw. 1, 1992).
#pragma once

#include <cstddef>
#include <vector>

#include "saltus/march/record.hpp"

namespace saltus::march {

class Chain {
 public:
  virtual ~Chain() = default;
  virtual void save(Record& snapshot) = 0;
  virtual void restore(Record& snapshot) = 0;
  /// Takes again a step that was taken before.
  virtual void repeat_step(Record* record) = 0;
  /// False abandons the reversal.
  virtual bool reverse_step(Record& record) = 0;
};

class Checkpoints {
 public:
  explicit Checkpoints(std::size_t bytes) : half_budget_(bytes / sizeof(double) / 2) {}

  void begin(Chain& chain);
  /// Call before each step of the first pass; the step is to be recorded in the result.
  Record& next_step();
  /// Reverses every step, last to first. False if the chain abandoned it.
  bool reverse();

 private:
  struct Saved {
    std::size_t segment = 0;
    Record state;
  };

  void open_segment();
  void return_to(const Saved& saved);
  void skip(std::size_t from, std::size_t to, Record& state);
  bool reverse_recorded(std::size_t segment);
  bool reverse_range(const Saved& first, std::size_t end, std::size_t spare_slots);

  std::size_t half_budget_;  // In numbers.
  Chain* chain_ = nullptr;
  Record record_;
  Record scratch_;
  std::size_t size_before_step_ = 0;
  std::vector<std::size_t> segment_steps_;
  std::vector<Saved> saved_;
  std::size_t slots_ = 0;
  std::size_t spacing_ = 1;
};

}  // namespace saltus::march
