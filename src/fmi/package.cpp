#include "fmi/package.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/python.hpp"

namespace saltus::fmi {
namespace {

namespace fs = std::filesystem;

#ifdef __aarch64__
constexpr std::array own_platforms{"aarch64-linux", "aarch64-linux"};
#else
constexpr std::array own_platforms{"x86_64-linux", "linux64"};
#endif

constexpr const char* locate_python = R"(
import os, sys, sysconfig
for folder in (sysconfig.get_config_var("LIBDIR"), os.path.join(sys.base_prefix, "lib")):
    path = os.path.join(folder or "", "libpython%s.so.1.0" % sysconfig.get_config_var("LDVERSION"))
    if os.path.exists(path):
        os.write(3, os.fsencode(path))
        break
)";

// A unit that is written in Python expects its host to bring the interpreter.
bool lacks_python(std::string_view cause) {
  return cause.find("symbol: Py") != std::string::npos ||
         cause.find("symbol: _Py") != std::string::npos;
}

void* open_binary(const fs::path& file, const std::string& label) {
  void* handle = dlopen(file.c_str(), RTLD_NOW);
  if (handle != nullptr) return handle;
  std::string cause = dlerror();
  const char* remedy =
      "install the library that it lacks, or set TMPDIR to a folder from which programs may run";
  if (lacks_python(cause)) {
    remedy =
        "it needs Python, so set SALTUS_PYTHON to one with a shared library, or use the 'saltus' "
        "command that pip installs";
    const std::string library = run_python(locate_python, "");
    if (!library.empty() && dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL) != nullptr) {
      handle = dlopen(file.c_str(), RTLD_NOW);
    }
  } else {
    // Some units name functions that they never call.
    handle = dlopen(file.c_str(), RTLD_LAZY);
  }
  if (handle != nullptr) return handle;
  if (cause.starts_with(file.string())) cause.erase(0, file.string().size() + 2);
  throw InputError({label},
                   fmt::format("the unit's binary cannot be loaded ({}); {}", cause, remedy));
}

}  // namespace

const char* platform() { return own_platforms[0]; }

Binary::Binary(const fs::path& file, const std::string& label) : handle_(open_binary(file, label)) {
  // At exit, PythonFMU's binary destroys its state and then releases it, which corrupts the heap.
  // A handler that is registered now releases it first.
  void* const release = find("finalizePythonInterpreter");
  if (release != nullptr && dlopen(file.c_str(), RTLD_LAZY | RTLD_NODELETE) != nullptr)
    std::atexit(reinterpret_cast<void (*)()>(release));
}

void* Binary::find(const char* name) const { return dlsym(handle_, name); }

Package::Package(const fs::path& file, const std::string& label)
    : files_(file, label, [this](const std::string& name) { return is_needed(name); }),
      description_(
          read_description(files_.find("modelDescription.xml"), label + "/modelDescription.xml")) {}

bool Package::is_needed(const std::string& name) {
  constexpr std::string_view binaries = "binaries/";
  if (!name.starts_with(binaries))
    return name == "modelDescription.xml" || name.starts_with("resources");
  const std::string folder =
      name.substr(binaries.size(), name.find('/', binaries.size()) - binaries.size());
  if (!name.ends_with('/') && std::ranges::count(platforms_, folder) == 0)
    platforms_.push_back(folder);
  return std::ranges::count(own_platforms, folder) > 0;
}

std::shared_ptr<const Binary> Package::binary(const Capabilities& interface) const {
  const std::lock_guard lock(mutex_);
  auto& loaded = binaries_[interface.identifier];
  for (const auto& binary : loaded) {
    if (!interface.once_per_process || binary.use_count() == 1) return binary;
  }
  for (const char* folder : own_platforms) {
    fs::path file = files_.folder() / "binaries" / folder / (interface.identifier + ".so");
    if (std::error_code error; !fs::exists(file, error)) continue;
    if (!loaded.empty()) {
      const fs::path original = file;
      file += fmt::format(".{}", loaded.size());
      fs::copy_file(original, file, fs::copy_options::overwrite_existing);
    }
    return loaded.emplace_back(std::make_shared<const Binary>(file, label()));
  }
  throw InputError(
      {label()},
      fmt::format(
          "the unit has no binary {}.so for {}{}; export it for this platform, compile its sources "
          "if it has them (as 'fmpy compile' does), or give Saltus the Modelica model itself",
          interface.identifier, own_platforms[description_.version == 2 ? 1 : 0],
          platforms_.empty() ? ""
                             : fmt::format(", only files for {}", fmt::join(platforms_, ", "))));
}

}  // namespace saltus::fmi
