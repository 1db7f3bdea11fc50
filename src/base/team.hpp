// Threads that share out numbered tasks, and sleep between runs.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace saltus {

/// The number of threads that an option asks for, where 0 means one per core.
std::size_t thread_count(std::size_t option);

class Team {
 public:
  /// The caller counts as one. The team is smaller if the system has no more threads to give.
  explicit Team(std::size_t threads);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  std::size_t size() const { return threads_.size() + 1; }

  /// `member` is below size(), and 0 for the caller.
  using Task = std::function<void(std::size_t index, std::size_t member)>;
  /// Runs tasks 0 to count - 1. They begin in order, so one may wait for an earlier one. If any
  /// throws, no more are begun, and the exception of the lowest is thrown here once the others have
  /// ended.
  void run(std::size_t count, const Task& task);
  /// Whether a task of the current run has thrown, so that a long one can end early.
  bool has_failed() const;

 private:
  void serve(std::size_t member);
  void take_tasks(std::size_t member, std::unique_lock<std::mutex>& lock);

  mutable std::mutex mutex_;
  std::condition_variable has_tasks_, is_idle_;
  const Task* task_ = nullptr;
  std::size_t next_ = 0, count_ = 0, running_ = 0;
  std::exception_ptr error_;
  std::size_t failed_task_ = 0;
  bool is_ending_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace saltus
