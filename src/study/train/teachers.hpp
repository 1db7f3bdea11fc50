// The real modules that a surrogate can learn from.
#pragma once

#include "study/case.hpp"
#include "study/train/keys.hpp"

namespace saltus::study::train {

/// What every kind of training works with.
struct Lesson {
  Node root;
  std::filesystem::path file, folder;  ///< The case, and that of the results.
  Keys keys;
  Supplied supplied;
  std::size_t threads = 1;
  Control control;
  std::vector<std::string> warnings;
  std::vector<std::filesystem::path> sources;
  std::map<std::string, std::string> results;  ///< By name. They are written with the report.

  /// From which the runs of active learning read the newest one.
  std::filesystem::path surrogate_file() const { return folder / "training.surrogate"; }
  Case build(Node own, const Supplied& with, std::vector<Node> probes = {});
};

class Teacher {
 public:
  using Numbers = std::span<const double>;
  using Sums = std::span<double>;
  /// `slopes` may be empty. Throws NumericalError.
  using Answer = std::function<void(Numbers inputs, Sums outputs, Sums slopes)>;

  virtual ~Teacher() = default;
  /// The points at which the round's runs ask the module, by rows. They use `learnt` if there is
  /// one, which is also in the lesson's surrogate file.
  virtual std::vector<double> visit(std::size_t round,
                                    const std::shared_ptr<const surrogate::Surrogate>& learnt) = 0;
  /// For one thread.
  virtual Answer answers() const = 0;

  surrogate::Surrogate blank;  ///< Its origin, and its inputs' and outputs' names and units.
};

/// For the modes `model`, `part` and `transport`. Throws InputError.
std::unique_ptr<Teacher> make_teacher(Lesson& lesson);

}  // namespace saltus::study::train
