// Has OpenModelica flatten a model as often as the changed parameters need, and keeps what it
// gives.
#include "modelica/library/flatten.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "base/text_file.hpp"
#include "modelica/library/finals.hpp"
#include "modelica/library/omc.hpp"
#include "modelica/library/variant.hpp"

namespace saltus::modelica {
namespace {

namespace fs = std::filesystem;

// Changes with the layout of the cached files.
constexpr std::string_view cache_format = "2";

fs::path cache_folder() {
  if (const auto given = search_path("XDG_CACHE_HOME"); !given.empty()) {
    return fs::absolute(given[0]) / "saltus/flat";
  }
  const auto home = search_path("HOME");
  if (home.empty()) throw InputError("flat models need a cache; set HOME or XDG_CACHE_HOME");
  return fs::absolute(home[0]) / ".cache/saltus/flat";
}

// FNV-1a.
std::uint64_t digest(std::string_view text) {
  std::uint64_t state = 0xcbf29ce484222325;
  for (const char c : text) state = (state ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return state;
}

// "modelica://Library.Package/Resources/a.txt" stands for a file in that package's folder.
std::string resolve_addresses(std::string_view text, const Sources& sources) {
  constexpr std::string_view scheme = "\"modelica://";
  std::string result;
  for (std::size_t at = 0; (at = text.find(scheme)) != text.npos;) {
    result += text.substr(0, at);
    text.remove_prefix(at + scheme.size());
    std::string package(text.substr(0, text.find_first_of("/\"")));
    const std::size_t head = std::min(package.find('.'), package.size());
    const auto library = std::ranges::find(sources.files, package.substr(0, head), library_name);
    if (library == sources.files.end()) {
      result += scheme;
      continue;
    }
    text.remove_prefix(package.size());
    std::ranges::replace(package, '.', '/');
    result += as_string(library->parent_path().string() + package.substr(head));
    result.pop_back();
  }
  return result.append(text);
}

class Flattener {
 public:
  explicit Flattener(const Hierarchy& model)
      : compiler_(find_compiler()), sources_(find_sources(model)) {}

  const std::string& name() const { return sources_.name; }

  FlatFile operator()(const Variant& variant) const {
    const auto script = [&](std::string_view evaluated) {
      return write_script(sources_, variant.name(), variant.text(),
                          fmt::format("--evaluateStructuralParameters={}", evaluated));
    };
    const std::string sparing = script("strictlyNecessary");
    const std::uint64_t key = digest(
        fmt::format("{}{}{}{}", cache_format, stamp(compiler_), sparing, sources_.fingerprint));
    const fs::path cache = cache_folder();
    const fs::path file =
        cache / fmt::format("{}-{:016x}.mo", name().substr(name().rfind('.') + 1, 100), key);
    if (std::error_code error; fs::is_regular_file(file, error)) {
      // A crash of the machine can leave a file that is cut short.
      std::string text = read_text_file(file);
      if (text.ends_with(end_of_finals)) return {name(), file, std::move(text)};
    }
    FlatForms forms = run_script(compiler_, cache, sparing, name());
    // Sparing parameters can leave Connections.isRoot() open, which only OpenModelica can decide.
    if (forms.base.find(" isRoot(") != std::string::npos) {
      forms = run_script(compiler_, cache, script("all"), name());
    }
    std::string text =
        resolve_addresses(variant.restore(forms.base), sources_) + list_finals(forms.ordinary);
    publish(file, text);
    return {name(), file, std::move(text)};
  }

 private:
  fs::path compiler_;
  Sources sources_;
};

}  // namespace

FlatFile flatten_to_text(const Hierarchy& model) {
  const Flattener flattener(model);
  Variant variant(flattener.name(), model.changed);
  FlatFile flat = flattener(variant);
  while (variant.grow(flat.text)) {
    for (bool done = false; !done;) {
      try {
        flat = flattener(variant);
        done = true;
      } catch (const InputError& error) {
        if (!variant.give_values(flat.text)) variant.refuse(error);
      }
    }
  }
  return flat;
}

fs::path flatten(const Hierarchy& model) { return flatten_to_text(model).file; }

InputError with_origin(const InputError& error, const FlatFile& flat) {
  if (error.where().file != flat.file.string()) return error;
  std::string_view line = flat.text;
  for (int n = 1; n < error.where().line; ++n) line.remove_prefix(line.find('\n') + 1);
  const bool in_model = flat.text.rfind("\n  model ", flat.text.size() - line.size()) != line.npos;
  line = line.substr(0, line.find('\n'));
  std::string owner;
  // The first quoted name with a dot, other than that of a function or a type.
  for (std::size_t open = line.find('\''); in_model && owner.empty() && open != line.npos;) {
    const std::size_t close = line.find('\'', open + 1);
    if (close == line.npos) break;
    const std::string name(line.substr(open + 1, close - open - 1));
    const bool is_class = flat.text.find("end '" + name + "';") != line.npos ||
                          flat.text.find("type '" + name + "'") != line.npos;
    if (const std::size_t dot = name.rfind('.'); !is_class && dot != name.npos) {
      owner = fmt::format(", where this line belongs to the component '{}'", name.substr(0, dot));
    }
    open = line.find('\'', close + 1);
  }
  return {error.where(), fmt::format("{}\n  That file is OpenModelica's flat form of {}{}.",
                                     error.message(), flat.name, owner)};
}

}  // namespace saltus::modelica
