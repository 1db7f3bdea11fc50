#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace saltus::report {

/// A file that nobody sees until `publish`. Where the system allows, it has no name until it is
/// complete, so not even a killed process leaves a part of it. Methods throw InputError.
class StagedFile {
 public:
  explicit StagedFile(std::filesystem::path target);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  void write(std::string_view bytes);
  /// In place of `write`: a path at which a library may make the file. One process at a time may
  /// do so for one target, and it replaces what a killed one has left.
  std::string lend();
  /// Does all that may fail for want of space.
  void seal();
  /// The same, and makes `publish` quick, at the cost of an open descriptor.
  void seal_for_swap();
  /// Replaces the target in one step.
  void publish();

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  int replaced_ = -1;
  bool named_ = false;
};

/// Removes what killed processes have sealed there and not published.
void remove_abandoned(const std::filesystem::path& folder);

/// Stages, seals and publishes in one go.
void write_whole(const std::filesystem::path& target, std::string_view bytes);
/// Replaces none of these files, by name and content, until all are complete.
void write_together(const std::filesystem::path& folder,
                    const std::vector<std::pair<std::string, std::string>>& files);

}  // namespace saltus::report
