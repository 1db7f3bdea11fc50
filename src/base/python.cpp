#include "base/python.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <vector>

#include "saltus/base/error.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): not on every system

namespace saltus {
namespace {

namespace fs = std::filesystem;

constexpr int answer_descriptor = 3;

constexpr const char* locate_package = R"(
import sys
if sys.path[0] == "": del sys.path[0]
import importlib.util, os
spec = importlib.util.find_spec(sys.argv[1])
for folder in (spec and spec.submodule_search_locations) or []:
    os.write(3, os.fsencode(folder) + b"\0")
)";

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<fs::path> split_paths(std::string_view list, char separator = ':') {
  std::vector<fs::path> paths;
  while (!list.empty()) {
    const std::string_view first = list.substr(0, list.find(separator));
    if (!first.empty()) paths.emplace_back(first);
    list.remove_prefix(std::min(first.size() + 1, list.size()));
  }
  return paths;
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::optional<fs::path> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  for (const fs::path& folder : split_paths(environment("PATH"))) {
    if (access((folder / name).c_str(), X_OK) == 0) return folder / name;
  }
  return std::nullopt;
}

std::optional<fs::path> find_python() {
  if (const std::string chosen = environment("SALTUS_PYTHON"); !chosen.empty()) {
    return find_program(chosen).value_or(chosen);
  }
  const auto found = find_program("python3");
  return found ? found : find_program("python");
}

// The folders below an installation that may hold packages.
std::vector<fs::path> package_folders(const fs::path& prefix) {
  std::vector<fs::path> folders;
  if (prefix.empty()) return folders;
  std::error_code error;
  for (fs::directory_iterator entry(prefix / "lib", error), end; !error && entry != end;
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with("python3")) continue;
    folders.push_back(entry->path() / "site-packages");
    folders.push_back(entry->path() / "dist-packages");
  }
  std::ranges::sort(folders);
  return folders;
}

std::vector<fs::path> usual_folders() {
  std::vector<fs::path> folders;
  const auto append = [&](const std::vector<fs::path>& more) {
    folders.insert(folders.end(), more.begin(), more.end());
  };
  if (const fs::path torax = environment("SALTUS_TORAX"); !torax.empty()) {
    std::error_code error;
    const fs::path real = fs::canonical(torax, error);
    if (!error) folders.push_back(real.parent_path());
  }
  append(split_paths(environment("PYTHONPATH")));
  // Links are not followed: a virtual environment's Python is a link out of it.
  const fs::path prefix = find_python().value_or("").parent_path().parent_path();
  if (!environment("SALTUS_PYTHON").empty()) append(package_folders(prefix));
  append(package_folders(environment("VIRTUAL_ENV")));
  append(package_folders(environment("CONDA_PREFIX")));
  append(package_folders(prefix));
  return folders;
}

std::string read_to_end(int descriptor) {
  std::string bytes;
  std::array<char, 1 << 14> buffer{};
  for (;;) {
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count > 0) bytes.append(buffer.data(), static_cast<std::size_t>(count));
    if (count == 0 || (count < 0 && errno != EINTR)) return bytes;
  }
}

// Returns 0, or the reason for failure as in errno.
int spawn(std::vector<std::string> words, int answer, pid_t& child) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, answer, answer_descriptor);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

std::string run_python(const std::string& script, const std::string& argument) {
  constexpr std::string_view remedy =
      "set SALTUS_PYTHON to a Python 3 program, or use JSON or TOML";
  const auto python = find_python();
  if (!python) throw InputError(fmt::format("there is no python3 on the PATH; {}", remedy));
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  pid_t child = 0;
  const int error = spawn({python->string(), "-c", script, argument}, ends[1], child);
  close(ends[1]);
  std::string answer = read_to_end(ends[0]);
  close(ends[0]);
  if (error != 0) {
    throw InputError(fmt::format("cannot start '{}': {}; {}", python->string(),
                                 std::generic_category().message(error), remedy));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (WIFSIGNALED(status)) {
    throw InputError(
        fmt::format("'{}' was ended by signal {}", python->string(), WTERMSIG(status)));
  }
  if (WEXITSTATUS(status) != 0) {
    throw InputError(fmt::format("'{}' ended with status {}; {}", python->string(),
                                 WEXITSTATUS(status), remedy));
  }
  return answer;
}

std::optional<fs::path> find_installed(const fs::path& file) {
  const fs::path package = *file.begin(), inside = file.lexically_relative(package);
  const fs::path torax = environment("SALTUS_TORAX");
  if (package == "torax" && !torax.empty() && is_there(torax / inside)) return torax / inside;
  for (const fs::path& folder : usual_folders()) {
    if (is_there(folder / file)) return folder / file;
  }
  try {
    for (const fs::path& folder : split_paths(run_python(locate_package, package.string()), '\0')) {
      if (is_there(folder / inside)) return folder / inside;
    }
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;  // With no working Python, nothing else is installed.
  }
}

}  // namespace saltus
