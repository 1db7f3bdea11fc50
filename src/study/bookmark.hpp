// The file fit.partial, which holds how far each start of a long fit has come.
#pragma once

#include <mutex>

#include "fit/task.hpp"
#include "study/case.hpp"
#include "study/stopwatch.hpp"

namespace saltus::study {

/// It only supplies starting points, so a stale one cannot falsify a result. Threads may share it.
class Bookmark {
 public:
  /// Takes up what the same case has left in `folder`. The case must outlive it.
  Bookmark(const Case& study, const std::filesystem::path& folder, bool writes);

  bool has_resumed() const { return has_resumed_; }
  bool is_foreign() const { return is_foreign_; }
  /// A fit through smoothed models has several.
  fit::Trail next_stage();

  /// A full disk must not end the fit, so this fails silently.
  void save();
  void remove() const;

 private:
  void read();
  const std::string& identity();

  const Case& study_;
  const std::filesystem::path file_;
  std::string identity_;
  std::mutex mutex_;
  std::vector<fit::Trail::Points> stages_;
  std::size_t next_stage_ = 0;
  bool has_resumed_ = false, is_foreign_ = false;
  const Stopwatch clock_;
  double next_save_;
};

}  // namespace saltus::study
