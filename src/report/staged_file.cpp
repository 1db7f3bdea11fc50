#include "report/staged_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <deque>
#include <random>
#include <system_error>
#include <utility>

#include "saltus/base/error.hpp"

namespace saltus::report {
namespace {

constexpr std::string_view owner_mark = ".saltus-";

}  // namespace

StagedFile::StagedFile(std::filesystem::path target) : target_(std::move(target)) {
  constexpr mode_t mode = 0666;
  std::random_device random;
  temporary_ =
      target_.parent_path() / fmt::format(".{}.{:08x}{:08x}{}{}", target_.filename().string(),
                                          random(), random(), owner_mark, ::getpid());
#ifdef O_TMPFILE
  // Naming the file later goes through /proc. Not every file system has unnamed files.
  if (::access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = ::open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor_ >= 0) return;
  }
#endif
  descriptor_ = ::open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
  if (descriptor_ < 0) fail_with_errno();
  named_ = true;
}

StagedFile::~StagedFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (replaced_ >= 0) ::close(replaced_);
  if (named_) ::unlink(temporary_.c_str());
}

void StagedFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      fail_with_errno();
    }
  }
}

// netCDF would read some paths as URLs, and rewrite others, so the folder goes by a descriptor.
std::string StagedFile::lend() {
  ::close(descriptor_);
  if (named_) ::unlink(temporary_.c_str());
  temporary_.replace_filename(fmt::format(".{}.partial", target_.filename().string()));
  named_ = true;
  descriptor_ = ::open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0) fail_with_errno();
  if (::access("/proc/self/fd", X_OK) != 0) return std::filesystem::absolute(temporary_).string();
  return fmt::format("/proc/self/fd/{}/{}", descriptor_, temporary_.filename().string());
}

void StagedFile::seal_for_swap() {
  // A rename would otherwise start the new file's way to the disk, and free the old one's blocks.
  replaced_ = ::open(target_.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
#ifdef SYNC_FILE_RANGE_WRITE
  if (replaced_ >= 0) ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
  seal();
}

void StagedFile::seal() {
  if (!named_) {
    const std::string source = fmt::format("/proc/self/fd/{}", descriptor_);
    if (::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_with_errno();
    }
    named_ = true;
  }
  // Network file systems report a full disk only here.
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_with_errno();
}

void StagedFile::publish() {
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno();
  named_ = false;
}

void StagedFile::fail(std::string_view cause) const {
  throw InputError({target_.string()},
                   fmt::format("cannot be written: {}; make room or grant access there, or choose "
                               "another folder with --out",
                               cause));
}

void StagedFile::fail_with_errno() const { fail(std::generic_category().message(errno)); }

void remove_abandoned(const std::filesystem::path& folder) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename(), ending = entry.path().extension();
    if (name[0] != '.' || !ending.starts_with(owner_mark)) continue;
    pid_t owner = 0;
    std::from_chars(&ending[owner_mark.size()], std::to_address(ending.end()), owner);
    if (owner > 0 && ::kill(owner, 0) != 0 && errno == ESRCH) ::unlink(entry.path().c_str());
  }
}

void write_whole(const std::filesystem::path& target, std::string_view bytes) {
  StagedFile file(target);
  file.write(bytes);
  file.seal();
  file.publish();
}

void write_together(const std::filesystem::path& folder,
                    const std::vector<std::pair<std::string, std::string>>& files) {
  std::deque<StagedFile> staged;
  for (const auto& [name, bytes] : files) staged.emplace_back(folder / name).write(bytes);
  for (StagedFile& file : staged) file.seal_for_swap();
  for (StagedFile& file : staged) file.publish();
}

}  // namespace saltus::report
