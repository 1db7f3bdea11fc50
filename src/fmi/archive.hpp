// ZIP archives, which FMUs and SSP systems are.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace saltus::fmi {

/// An archive's files in a private folder, which goes with this object. Links become plain files.
class Unpacked {
 public:
  /// Takes the entries that `wanted` names. `label` stands for the archive in messages. Throws
  /// InputError, also for an entry that would land outside, and past 2 GiB or 100,000 entries.
  Unpacked(const std::filesystem::path& archive, std::string label,
           const std::function<bool(const std::string&)>& wanted);
  Unpacked(const Unpacked&) = delete;
  Unpacked& operator=(const Unpacked&) = delete;
  ~Unpacked();

  const std::filesystem::path& folder() const { return folder_; }
  const std::string& label() const { return label_; }
  /// Throws InputError if there is no such file in the folder.
  std::filesystem::path find(const std::string& name) const;

 private:
  std::string label_;
  std::filesystem::path folder_;
};

/// The bytes of an archive with these names and contents. The same files give the same bytes.
std::string pack(const std::map<std::string, std::string>& files);

}  // namespace saltus::fmi
