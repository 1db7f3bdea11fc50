#include "base/team.hpp"

#include <sched.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace saltus {

std::size_t thread_count(std::size_t option) {
  if (option > 0) return option;
  // A batch system or mpirun may have bound this process to a part of the machine.
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
    return static_cast<std::size_t>(CPU_COUNT(&allowed));
  }
  return std::max(std::thread::hardware_concurrency(), 1U);
}

Team::Team(std::size_t threads) {
  threads_.reserve(threads);
  try {
    while (size() < threads) threads_.emplace_back(&Team::serve, this, size());
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The threads that did start take all the tasks.
  }
}

Team::~Team() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  has_tasks_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Team::run(std::size_t count, const Task& task) {
  std::unique_lock lock(mutex_);
  task_ = &task;
  next_ = 0;
  count_ = count;
  has_tasks_.notify_all();
  take_tasks(0, lock);
  is_idle_.wait(lock, [&] { return running_ == 0; });
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

bool Team::has_failed() const {
  const std::lock_guard lock(mutex_);
  return error_ != nullptr;
}

void Team::serve(std::size_t member) {
  std::unique_lock lock(mutex_);
  while (!is_ending_) {
    take_tasks(member, lock);
    if (running_ == 0) is_idle_.notify_one();
    has_tasks_.wait(lock, [&] { return is_ending_ || next_ < count_; });
  }
}

void Team::take_tasks(std::size_t member, std::unique_lock<std::mutex>& lock) {
  while (next_ < count_) {
    const std::size_t index = next_++;
    ++running_;
    lock.unlock();
    std::exception_ptr error;
    try {
      (*task_)(index, member);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    --running_;
    if (error && (!error_ || index < failed_task_)) {
      error_ = error;
      failed_task_ = index;
      next_ = count_;
    }
  }
}

}  // namespace saltus
