// The files that a training leaves in its folder as it goes.
#pragma once

#include "study/train/teachers.hpp"
#include "surrogate/store.hpp"

namespace saltus::study::train {

/// Methods throw InputError.
class Ledger {
 public:
  /// Once the lesson has read its files. Takes up an interrupted training of the same case.
  Ledger(Lesson& lesson, const std::vector<std::string>& results);

  void save() const;
  void write(const std::string& name, std::string_view bytes) const;
  /// Nothing is left to resume.
  static void close(const Lesson& lesson);

  surrogate::Checkpoint state;
  bool has_resumed = false;

 private:
  std::filesystem::path folder_;
};

}  // namespace saltus::study::train
