// The file sweep.partial, which holds the finished members of a sweep until its results are
// written.
//
// After a header come blocks of neighbouring members, in the order in which they finished. Each has
// a checksum, so that one which a kill or a full disk cut short is seen, and dropped.
#pragma once

#include <cstdio>
#include <map>
#include <mutex>

#include "study/sweep/plan.hpp"

namespace saltus::study::sweep {

/// A block, as the journal and the ranks' messages hold it.
std::string encode(const Members& members);

struct Range {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// Also hands out the members that are still to do. Threads may share it. Throws InputError.
class Journal {
 public:
  Journal(const std::filesystem::path& folder, const Plan& plan, std::uint64_t identity);

  std::size_t done() const;
  void add(std::string_view block);
  /// Up to `count` members that nobody has; none once all are handed out.
  Range take(std::size_t count);
  /// Takes back all that are handed out and not done.
  void recall();

  /// Gives every member in order, those that are not done as pending.
  void read(const std::function<void(const Members&)>& use) const;
  /// The lowest block that is done.
  Members first_block() const;
  [[noreturn]] void refuse_as_foreign() const;
  void remove();

 private:
  struct Entry {
    std::size_t count = 0;
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  void scan(std::uint64_t identity);
  std::string bytes_at(std::size_t offset, std::size_t size) const;
  void append(std::string_view bytes);
  void decode(const Entry& entry, Members& members) const;
  [[noreturn]] void fail_with_errno() const;

  const std::filesystem::path path_;
  const Plan& plan_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  mutable std::mutex mutex_;
  std::map<std::size_t, Entry> entries_;  // By first member.
  std::size_t size_ = 0;
  std::size_t done_ = 0;
  std::size_t next_ = 0;  // Those before it are done or handed out.
};

}  // namespace saltus::study::sweep
