#include "modelica/library/omc.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <fstream>

#include "base/text_file.hpp"
#include "base/words.hpp"
#include "modelica/library/ordinary.hpp"

namespace saltus::modelica {
namespace {

namespace fs = std::filesystem;

void write(const fs::path& file, std::string_view text) {
  std::ofstream stream(file, std::ios::binary);
  stream << text;
  stream.close();
  if (!stream) throw InputError(fmt::format("cannot write '{}'; free some space", file.string()));
}

std::string read_if_there(const fs::path& file) {
  std::error_code error;
  return fs::exists(file, error) ? read_text_file(file) : "";
}

class Workplace {
 public:
  explicit Workplace(const fs::path& cache) {
    std::error_code error;
    fs::create_directories(cache, error);
    std::string name = (cache / "work-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr) {
      throw InputError(
          fmt::format("cannot write to the cache '{}'; set XDG_CACHE_HOME to a folder "
                      "that you may write to",
                      cache.string()));
    }
    folder = name;
  }
  Workplace(const Workplace&) = delete;
  Workplace& operator=(const Workplace&) = delete;
  ~Workplace() {
    std::error_code error;
    fs::remove_all(folder, error);
  }

  fs::path folder;
};

// With no shell, and with an empty home and library path, so that only the script counts.
bool run(const fs::path& compiler, const fs::path& folder) {
  std::vector<std::string> settings = {"HOME=" + folder.string(),
                                       "OPENMODELICALIBRARY=" + folder.string(), "LC_ALL=C"};
  for (const char* kept : {"PATH", "LD_LIBRARY_PATH"}) {
    const char* value = std::getenv(kept);  // NOLINT(concurrency-mt-unsafe): nothing sets any
    if (value != nullptr) settings.push_back(fmt::format("{}={}", kept, value));
  }
  std::vector<std::string> words = {compiler.string(), "flatten.mos"};
  const auto pointers = [](std::vector<std::string>& texts) {
    std::vector<char*> result(texts.size() + 1);
    std::ranges::transform(texts, result.begin(), [](std::string& text) { return text.data(); });
    return result;
  };
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "log.txt", O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int failure = posix_spawn(&child, compiler.c_str(), &actions, nullptr,
                                  pointers(words).data(), pointers(settings).data());
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  while (failure == 0 && waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return false;
  }
  return failure == 0 && status == 0;
}

// omc writes "[FILE:LINE:COLUMN-LINE:COLUMN:writable] Error: TEXT".
[[noreturn]] void refuse(const std::string& name, std::string_view messages) {
  constexpr std::string_view mark = "Error: ";
  constexpr std::size_t longest = 600;
  Location where;
  if (const std::size_t error = messages.find(mark); error != messages.npos) {
    const std::size_t line = messages.rfind('\n', error) + 1;
    const std::string_view place = messages.substr(line, error - line);
    if (const std::size_t end = place.rfind(".mo:"); place.starts_with('[') && end != place.npos) {
      where.file = place.substr(1, end + 2);
      std::from_chars(&place[end] + 4, &place.back(), where.line);
    }
    messages.remove_prefix(error + mark.size());
    messages = messages.substr(0, std::min(messages.find("\n["), messages.find("\nError")));
  }
  throw InputError(where,
                   fmt::format("OpenModelica cannot flatten {}: {}", name,
                               trim(messages).empty()
                                   ? "it gave no reason; check that omc runs, and is 1.26 or later"
                                   : trim(messages.substr(0, longest))));
}

}  // namespace

fs::path find_compiler() {
  std::vector<fs::path> folders = search_path("OPENMODELICAHOME");
  for (fs::path& folder : folders) folder /= "bin";
  for (const fs::path& folder : search_path("PATH")) folders.push_back(folder);
  for (const fs::path& folder : folders) {
    std::error_code error;
    const fs::path program = fs::absolute(folder / "omc", error);
    if (fs::is_regular_file(program, error) && access(program.c_str(), X_OK) == 0) return program;
  }
  throw InputError(
      "flattening this model needs OpenModelica's omc, which "
      "was not found; install it with 'micromamba create -p FOLDER -c conda-forge omcompiler', "
      "and set OPENMODELICAHOME=FOLDER or put omc on the PATH");
}

std::string as_string(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result + "\"";
}

// Only loadModel() and the loading of used libraries can download, and neither happens here.
// getErrorString() finds nothing when it is an argument.
std::string write_script(const Sources& sources, const std::string& name, std::string_view variant,
                         std::string_view flags) {
  std::string script =
      fmt::format("setCommandLineOptions(\"--loadMissingLibraries=false {}\");\n", flags);
  for (const fs::path& file : sources.files) {
    script += fmt::format("loadFile({}, uses = false);\n", as_string(file.string()));
  }
  if (!variant.empty()) script += fmt::format("loadString({});\n", as_string(variant));
  return script + fmt::format(R"mos(writeFile("ordinary.mo", instantiateModel({0}));
saltusErrors := getErrorString();
writeFile("errors.txt", saltusErrors);
(saltusStart, saltusStop, saltusTolerance, saltusIntervals, saltusInterval) :=
  getSimulationOptions({0});
writeFile("annotation.mo", if isExperiment({0}) then "annotation(experiment(StartTime = " +
  String(saltusStart, significantDigits = 17) + ", StopTime = " +
  String(saltusStop, significantDigits = 17) + "));" else "");
setCommandLineOptions("--baseModelica");
writeFile("base.mo", instantiateModel({0}));
)mos",
                              name);
}

FlatForms run_script(const fs::path& compiler, const fs::path& cache, const std::string& script,
                     const std::string& name) {
  const Workplace work(cache);
  const fs::path& folder = work.folder;
  write(folder / "flatten.mos", script);
  const bool ended = run(compiler, folder);
  const std::string messages = read_if_there(folder / "errors.txt");
  FlatForms forms{read_if_there(folder / "base.mo"), read_if_there(folder / "ordinary.mo")};
  if (!ended || trim(forms.ordinary).empty() || messages.find("Error: ") != std::string::npos) {
    refuse(name, messages.empty() ? read_if_there(folder / "log.txt") : messages);
  }
  if (is_garbled(forms.base)) {
    forms.base = to_base_modelica(forms.ordinary, read_if_there(folder / "annotation.mo"));
  }
  return forms;
}

void publish(const fs::path& file, std::string_view text) {
  const Workplace work(file.parent_path());
  write(work.folder / "flat.mo", text);
  std::error_code error;
  fs::rename(work.folder / "flat.mo", file, error);
  if (error) throw InputError(fmt::format("cannot write '{}': {}", file.string(), error.message()));
}

}  // namespace saltus::modelica
