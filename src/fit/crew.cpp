#include "fit/crew.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>

namespace saltus::fit {

Crew::Crew(const march::Problem& problem, const Options& options) : options_(options) {
  objectives_.emplace_back(problem, options.control);
}

void Crew::run(std::size_t count, const std::function<void(std::size_t, Objective&)>& task) {
  const std::size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  const std::size_t wanted = std::min(options_.threads > 0 ? options_.threads : cores, count);
  while (objectives_.size() < wanted) {
    objectives_.emplace_back(objective().problem(), options_.control);
  }
  tasks_ = count;
  done_ = 0;

  std::atomic<std::size_t> next = 0;
  std::vector<std::exception_ptr> errors(count);
  const auto work = [&](std::size_t worker) {
    for (std::size_t k = next++; k < count; k = next++) {
      try {
        task(k, objectives_[worker]);
      } catch (...) {
        errors[k] = std::current_exception();
        next = count;
      }
      const std::lock_guard lock(mutex_);
      ++done_;
    }
  };
  std::vector<std::thread> threads;
  threads.reserve(wanted);
  try {
    for (std::size_t worker = 1; worker < wanted; ++worker) threads.emplace_back(work, worker);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The threads that did start take all the tasks.
  }
  work(0);
  for (std::thread& thread : threads) thread.join();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void Crew::report(const std::string& activity) {
  if (!options_.control.progress) return;
  const std::lock_guard lock(mutex_);
  options_.control.progress({activity, static_cast<double>(done_) / static_cast<double>(tasks_)});
}

void Crew::count_evaluations(Summary& summary) const {
  for (const Objective& each : objectives_) {
    summary.evaluations += each.evaluations();
    summary.failed_evaluations += each.failures();
  }
}

}  // namespace saltus::fit
