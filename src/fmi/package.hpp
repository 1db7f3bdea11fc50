// An unpacked FMU, and its code. Threads share it.
#pragma once

#include <memory>
#include <mutex>

#include "fmi/archive.hpp"
#include "fmi/description.hpp"

namespace saltus::fmi {

/// The folder under binaries/ that FMI 3 gives this machine.
const char* platform();

/// A shared library. It is never unloaded, since many units do not survive that.
class Binary {
 public:
  /// Throws InputError.
  Binary(const std::filesystem::path& file, const std::string& label);
  /// Null if it has no such function.
  void* find(const char* name) const;

 private:
  void* handle_;
};

class Package {
 public:
  /// `label` stands for the file in messages. Throws InputError.
  Package(const std::filesystem::path& file, const std::string& label);

  const Description& description() const { return description_; }
  const std::string& label() const { return files_.label(); }
  std::filesystem::path resources() const { return files_.folder() / "resources"; }
  /// A unit that allows one instance per process gets a copy that nobody else holds.
  std::shared_ptr<const Binary> binary(const Capabilities& interface) const;

 private:
  bool is_needed(const std::string& name);

  std::vector<std::string> platforms_;
  Unpacked files_;
  Description description_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::vector<std::shared_ptr<const Binary>>> binaries_;
};

}  // namespace saltus::fmi
