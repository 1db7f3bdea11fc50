#include "modelica/library/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <set>

#include "base/text_file.hpp"
#include "base/words.hpp"
#include "modelica/builtins.hpp"
#include "modelica/library/flatten.hpp"
#include "modelica/token_stream.hpp"

namespace saltus::modelica {
namespace {

namespace fs = std::filesystem;

// Passes each token to `look`, which takes it, and may take more.
void scan(std::string text, const std::string& file,
          const std::function<void(TokenStream&)>& look) {
  Tree tree;
  TokenStream tokens(tree, tree.add_file(std::move(text), file));
  while (tokens.peek().type != Token::Type::end) look(tokens);
}

// Unlike take_name(), it stops before whatever is no name.
std::string take_dotted(TokenStream& tokens) {
  std::string name(tokens.take().text);
  while (tokens.at(".") && tokens.peek_second().type == Token::Type::identifier) {
    name += tokens.take().text;
    name += tokens.take().text;
  }
  return name;
}

struct Outline {
  std::string within;
  std::string last;            // The last class's name.
  std::set<std::string> uses;  // The first part of each dotted name, and what has a version.
};

Outline outline(const fs::path& file) {
  Outline result;
  scan(read_text_file(file), file.string(), [&](TokenStream& tokens) {
    const Token& next = tokens.peek_second();
    if ((tokens.at("within") || tokens.at("end")) && next.type == Token::Type::identifier) {
      std::string& name = tokens.take().is("end") ? result.last : result.within;
      name = take_dotted(tokens);
    } else if (tokens.peek().type == Token::Type::identifier) {
      const std::string head(tokens.peek().text);
      if (take_dotted(tokens) != head ||
          (tokens.at("(") && tokens.peek_second().text == "version")) {
        result.uses.insert(head);
      }
    } else {
      tokens.take();
    }
  });
  return result;
}

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

// Libraries by name. The first of a name wins.
class Catalogue {
 public:
  void add(const fs::path& given) {
    std::error_code error;
    const fs::path place = fs::weakly_canonical(fs::absolute(given, error), error);
    if (add_library(place)) return;
    std::vector<fs::path> entries;
    for (fs::directory_iterator entry(place, error); !error && entry != end(entry);
         entry.increment(error)) {
      entries.push_back(entry->path());
    }
    // The latest version comes first.
    std::ranges::sort(entries, std::greater());
    for (const fs::path& entry : entries) add_library(entry);
  }

  const fs::path* find(const std::string& name) const {
    const auto found = files_.find(name);
    return found == files_.end() ? nullptr : &found->second;
  }

 private:
  bool add_library(const fs::path& path) {
    const bool single = path.extension() == ".mo" && is_file(path);
    if (single && path.filename() == "package.mo") return add_library(path.parent_path());
    if (!single && !is_file(path / "package.mo")) return false;
    const fs::path file = single ? path : path / "package.mo";
    files_.emplace(library_name(file), file);
    return true;
  }

  std::map<std::string, fs::path> files_;
};

std::vector<fs::path> members(const fs::path& library) {
  if (library.filename() != "package.mo") return {library};
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(
           library.parent_path(), fs::directory_options::follow_directory_symlink, error);
       !error && entry != end(entry); entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.extension() == ".mo") {
      files.push_back(path);
    } else if (!is_file(path / "package.mo")) {
      entry.disable_recursion_pending();
    }
  }
  std::ranges::sort(files);
  return files;
}

// The name goes into a script, so it may hold nothing else.
void require_name(const std::string& name) {
  const auto is_letter = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  };
  bool valid = !name.empty() && name.back() != '.';
  char before = '.';
  for (const char c : name) {
    valid = valid && (is_letter(c) || (before != '.' && (c == '.' || is_digit(c))));
    before = c;
  }
  if (!valid) {
    throw InputError(quote(name) + " is not the name of a model; write it as Package.Model");
  }
}

}  // namespace

bool is_hierarchical(const std::string& text) {
  if (is_base_modelica(text)) return false;
  bool found = false;
  int models = 0;
  const auto look = [&](TokenStream& tokens) {
    for (const char* word : {"connect", "connector", "extends", "inner", "outer", "redeclare",
                             "replaceable", "partial", "operator"}) {
      const Token& next = tokens.peek_second();
      found = found || (tokens.at(word) && next.text != "ExternalObject" && !next.is(";"));
    }
    if (tokens.at("model") || tokens.at("block") || tokens.at("class")) ++models;
    if (tokens.peek().text != "Modelica") {
      tokens.take();
      return;
    }
    const std::string name = take_dotted(tokens);
    const bool is_function = tokens.at("(");
    const bool is_known = is_function ? find_builtin(name).has_value()
                                      : is_quantity(name + ".") || name == "Modelica" ||
                                            name.starts_with("Modelica.Constants");
    found = found || !is_known;
  };
  try {
    scan(text, {}, look);
  } catch (const InputError&) {
    return false;  // The reader's own message says more.
  }
  return found || models > 1;
}

std::string library_name(const fs::path& file) {
  const std::string name =
      (file.filename() == "package.mo" ? file.parent_path().filename() : file.stem()).string();
  return name.substr(0, name.find(' '));
}

std::string stamp(const fs::path& file) {
  std::error_code error;
  return fmt::format("{} {} {}\n", file.string(), fs::file_size(file, error),
                     fs::last_write_time(file, error).time_since_epoch().count());
}

std::vector<fs::path> search_path(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nothing sets any
  std::vector<fs::path> folders;
  for (std::string_view rest = value != nullptr ? value : ""; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find(':'));
    if (!part.empty()) folders.emplace_back(part);
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
  }
  return folders;
}

Sources find_sources(const Hierarchy& model) {
  Catalogue catalogue;
  Sources sources{model.name};
  std::set<std::string> seen;
  std::vector<std::string> wanted;
  const auto add = [&](const fs::path& library, bool is_standard) {
    sources.files.push_back(library);
    for (const fs::path& file : members(library)) {
      sources.fingerprint += stamp(file);
      if (is_standard) continue;
      const Outline found = outline(file);
      wanted.insert(wanted.end(), found.uses.begin(), found.uses.end());
    }
  };
  if (!model.file.empty()) {
    const Outline own = outline(model.file);
    if (sources.name.empty()) sources.name = own.last;
    if (own.within.empty()) {
      seen.insert(own.last);
      add(fs::absolute(model.file), false);
    } else {
      // The file is part of a library, which is loaded whole.
      if (sources.name == own.last) sources.name = own.within + "." + own.last;
      fs::path top = fs::absolute(model.file).lexically_normal().parent_path();
      while (top != top.root_path() && is_file(top.parent_path() / "package.mo")) {
        top = top.parent_path();
      }
      if (is_file(top / "package.mo")) catalogue.add(top);
    }
  }
  for (const fs::path& place : model.libraries) catalogue.add(place);
  for (const fs::path& place : search_path("MODELICAPATH")) catalogue.add(place);
  require_name(sources.name);
  const std::string head = sources.name.substr(0, sources.name.find('.'));
  const bool in_file = !sources.files.empty();
  if (!in_file) wanted.push_back(head);
  while (!wanted.empty()) {
    const std::string name = wanted.back();
    wanted.pop_back();
    if (!seen.insert(name).second) continue;
    const bool is_standard = name == "Modelica";
    if (const fs::path* library = catalogue.find(name)) {
      add(*library, is_standard);
      if (is_standard) wanted.insert(wanted.end(), {"Complex", "ModelicaServices"});
    } else if (is_standard || (name == head && !in_file)) {
      throw InputError(fmt::format(
          "the library '{}' was not found; add the folder that holds it to MODELICAPATH, or to "
          "libraries = [\"FOLDER\"] under [model]{}",
          name,
          is_standard ? ". It is at https://github.com/modelica/ModelicaStandardLibrary" : ""));
    }
  }
  return sources;
}

}  // namespace saltus::modelica
