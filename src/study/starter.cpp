// The starter case that `inspect` writes.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "report/format.hpp"
#include "study/inspect.hpp"

namespace saltus::study {
namespace {

namespace fs = std::filesystem;
using report::Inspection;

constexpr std::string_view bare_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const char c : report::valid_utf8(text)) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      result += fmt::format("\\u{:04x}", static_cast<int>(c));
      continue;
    }
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result + "\"";
}

std::string toml_key(const std::string& key) {
  const bool is_bare = !key.empty() && key.find_first_not_of(bare_characters) == key.npos;
  return is_bare ? key : toml_string(key);
}

class Starter {
 public:
  Starter(const fs::path& file, const Node& root, const fs::path& folder, const Inspection& model)
      : from_(file.parent_path()), to_(folder), root_(root), model_(model) {}

  std::string text(const std::string& inputs) const {
    std::string out =
        fmt::format("# A starter case for {}. Paths start from this file's folder.\nformat = 1\n",
                    report::printable(model_.signature.name));
    out += "\n[model]\n" + entries("model");
    if (has_times()) out += "\n[time]\n" + entries("time") + times();
    out += "\n[parameters]\n" + entries("parameters") + parameters();
    if (!inputs.empty())
      out += fmt::format("\n[inputs]\nfile = {}\nhold = \"linear\"\n", toml_string(inputs));
    for (const Node& table : root_.children) {
      const bool is_done =
          table.key == "model" || table.key == "parameters" || (table.key == "time" && has_times());
      if (is_done || !table.is_table()) continue;
      out += fmt::format("\n[{}]\n{}", toml_key(table.key), entries(table.key));
    }
    return root_.find("data") != nullptr ? out : out + data();
  }

  // Each input is 0 throughout.
  std::string input_table() const {
    std::string heading = "time", zeros;
    for (const march::Variable& input : model_.signature.inputs) {
      heading += ",\"";
      for (const char c : input.name) heading += c == '"' ? "\"\"" : std::string(1, c);
      heading += '"';
      zeros += ",0";
    }
    return fmt::format("{}\n{}{}\n{}{}\n", heading, start(), zeros, stop(), zeros);
  }

 private:
  bool has_times() const { return model_.kind != "plasma" && model_.kind != "solid"; }
  const Node* find(const std::string& table, const std::string& key) const {
    const Node* owner = root_.find(table);
    return owner != nullptr ? owner->find(key) : nullptr;
  }
  double start() const {
    const Node* given = find("time", "start");
    return given != nullptr ? given->as_number() : model_.signature.start.value_or(0);
  }
  double stop() const {
    if (const Node* given = find("time", "stop")) return given->as_number();
    return model_.signature.stop > start() ? *model_.signature.stop : start() + 1;
  }

  std::string value(const Node& node, bool is_path) const {
    if (node.kind == Node::Kind::boolean) return node.number != 0 ? "true" : "false";
    if (node.is_number()) return fmt::format("{}", node.number);
    if (node.kind == Node::Kind::text) {
      std::error_code error;
      const bool moves = is_path && fs::path(node.text).is_relative();
      const fs::path moved =
          fs::proximate(fs::absolute(from_ / node.text), fs::absolute(to_), error);
      return toml_string(moves && !error ? moved.string() : node.text);
    }
    std::vector<std::string> parts;
    parts.reserve(node.children.size());
    for (const Node& child : node.children) {
      parts.push_back(node.is_table() ? assignment(child) : value(child, is_path));
    }
    return fmt::format(fmt::runtime(node.is_table() ? "{{ {} }}" : "[{}]"), fmt::join(parts, ", "));
  }

  std::string assignment(const Node& entry) const {
    const bool is_path = entry.key == "file" || entry.key == "config" || entry.key == "libraries";
    return toml_key(entry.key) + " = " + value(entry, is_path);
  }

  // What the command line gave.
  std::string entries(const std::string& table) const {
    std::string out;
    const Node* owner = root_.find(table);
    if (owner == nullptr) return out;
    for (const Node& entry : owner->entries()) out += assignment(entry) + "\n";
    return out;
  }

  std::string times() const {
    if (find("time", "stop") != nullptr) return {};
    return fmt::format(
        "stop = {}{}\n", stop(),
        model_.signature.stop == stop() ? "" : "  # The model names no stop time; give yours.");
  }

  std::string parameters() const {
    constexpr std::size_t most_offered = 200;
    std::string needed, offered;
    std::size_t count = 0;
    for (const Inspection::Parameter& each : model_.parameters) {
      const march::Parameter& p = each.declared;
      if (each.can_set != true || each.is_free || find("parameters", p.name) != nullptr) continue;
      const std::string meaning =
          report::printable(p.description + (p.unit.empty() ? "" : " [" + p.unit + "]"));
      if (!p.value && each.is_bound) continue;
      if (!p.value) {
        needed += fmt::format("{} = {}  # The model gives no value; give yours. {}\n",
                              toml_key(p.name), std::min(std::max(1.0, p.min), p.max), meaning);
      } else if (each.can_free == true && ++count <= most_offered) {
        offered += fmt::format("# {} = {{ value = {}", toml_key(p.name), *p.value);
        if (std::isfinite(p.min)) offered += fmt::format(", min = {}", p.min);
        if (std::isfinite(p.max)) offered += fmt::format(", max = {}", p.max);
        offered += meaning.empty() ? " }\n" : " }  # " + meaning + "\n";
      }
    }
    if (count > most_offered) {
      offered += fmt::format("# saltus inspect --json lists {} more.\n", count - most_offered);
    }
    return needed +
           (count > 0 ? "# Uncomment a line to free a parameter. NAME = NUMBER sets one.\n" : "") +
           offered;
  }

  std::string data() const {
    const std::vector<march::Variable>& outputs = model_.signature.outputs;
    std::string output = outputs.empty() || outputs[0].hidden ? "y" : outputs[0].name;
    if (model_.structure && !model_.structure->states.empty()) {
      const std::string& state = model_.structure->states[0].variable.name;
      if (std::ranges::count(outputs, state, &march::Variable::name) > 0) output = state;
    }
    return fmt::format(
        "\n# For saltus fit, name the measurements. Without a stop time, the run ends with them.\n"
        "# [data]\n# file = \"measured.csv\"\n# time = \"time\"\n# columns = {{ {} = \"COLUMN\" "
        "}}\n",
        toml_key(output));
  }

  fs::path from_, to_;
  const Node& root_;
  const Inspection& model_;
};

// False if there is a file of that name.
bool create_file(const fs::path& file, const std::string& text) {
  std::FILE* stream = std::fopen(file.c_str(), "wx");
  if (stream == nullptr && errno == EEXIST) return false;
  const bool written =
      stream != nullptr && std::fwrite(text.data(), 1, text.size(), stream) == text.size();
  if (stream != nullptr && std::fclose(stream) == 0 && written) return true;
  const std::string cause = std::generic_category().message(errno);
  if (stream != nullptr) std::remove(file.c_str());
  throw InputError({file.string()},
                   "cannot be written (" + cause + "); choose a folder with --out");
}

}  // namespace

void write_starter(const fs::path& file, const Node& root, const fs::path& folder,
                   Inspection& inspection) {
  std::string stem = inspection.structure ? inspection.signature.name : file.stem().string();
  std::ranges::replace_if(
      stem, [](char c) { return bare_characters.find(c) == std::string::npos; }, '_');
  stem.resize(std::min<std::size_t>(stem.size(), 100));
  const bool needs_inputs = !inspection.signature.inputs.empty() && root.find("inputs") == nullptr;
  const std::string inputs = needs_inputs ? stem + ".inputs.csv" : "";
  const fs::path target = (folder / (stem + ".case.toml")).lexically_normal();
  std::error_code error;
  fs::create_directories(folder, error);
  const Starter starter(file, root, folder, inspection);
  // What was found is worth showing even if the folder is read-only.
  try {
    if (!create_file(target, starter.text(inputs))) {
      inspection.notes.push_back(fmt::format(
          "{} exists and is left as it is; for a new starter case, choose a folder with --out",
          target.string()));
      return;
    }
    inspection.starter = target.string();
    if (needs_inputs) {
      inspection.notes.push_back(create_file(folder / inputs, starter.input_table())
                                     ? "every input is 0 in " + inputs + "; put yours there"
                                     : "the inputs come from " + inputs +
                                           ", which is left as it is");
    }
  } catch (const InputError& failure) {
    inspection.notes.emplace_back(failure.what());
  }
}

}  // namespace saltus::study
