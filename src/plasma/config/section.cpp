// Tables, settings, and the record of what was read. Parameters are in parameters.cpp.
#include "plasma/config/section.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/python.hpp"
#include "base/suggest.hpp"
#include "base/words.hpp"
#include "plasma/config/forms.hpp"
#include "plasma/config/read.hpp"
#include "plasma/config/shared.hpp"
#include "plasma/config/stored.hpp"

namespace saltus::plasma {
namespace {

using Kind = Node::Kind;

std::string joined(const std::string& path, std::string_view key) {
  return path.empty() || key.empty() ? path + std::string(key) : fmt::format("{}.{}", path, key);
}

// Messages then name a key as its parameter does, wherever the tree came from.
void set_paths(Node& node) {
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    Node& child = node.children[i];
    child.path = joined(node.path, node.is_table() ? child.key : std::to_string(i));
    set_paths(child);
  }
}

template <class Item>
void add_once(std::vector<Item>& list, const Item& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

bool is_value(const Node& node) { return node.is_number() || node.kind == Kind::boolean; }

bool is_constantly(const Node& node, double value) {
  const auto all_equal = [value](const std::vector<WrittenKnot>& knots) {
    return std::ranges::all_of(knots,
                               [=](const auto& knot) { return knot.value->number == value; });
  };
  try {
    return all_equal(read_curve(node, false).knots);
  } catch (const InputError&) {
    try {
      return std::ranges::all_of(read_surface(node).profiles, all_equal, &WrittenProfile::knots);
    } catch (const InputError&) {
      return false;
    }
  }
}

bool same(const Node& node, const Node& wanted) {
  if (is_value(wanted)) return is_constantly(node, wanted.number);
  if (node.kind != wanted.kind || node.children.size() != wanted.children.size()) return false;
  if (node.is_table()) {
    return std::ranges::all_of(wanted.children, [&](const Node& entry) {
      const Node* found = node.find(entry.key);
      return found != nullptr && same(*found, entry);
    });
  }
  if (node.kind == Kind::text) return fold(node.text) == fold(wanted.text);
  return std::ranges::equal(node.children, wanted.children, same);
}

}  // namespace

void check_range(const Node& node, const Range& range) {
  const double value = node.kind == Kind::boolean ? node.number : node.as_number();
  if ((range.excludes_min ? value > range.min : value >= range.min) && value <= range.max) return;
  std::string expected;
  if (std::isfinite(range.min)) {
    expected = fmt::format("{} {}", range.excludes_min ? "greater than" : "at least", range.min);
  }
  if (std::isfinite(range.max)) {
    expected += fmt::format("{}at most {}", expected.empty() ? "" : " and ", range.max);
  }
  node.fail_type(expected);
}

Section::Section(Node root, std::filesystem::path folder)
    : shared_(std::make_shared<Shared>()), node_(&shared_->root), where_(root.where) {
  if (!root.is_table()) root.fail("a configuration must be a table of sections, such as {}");
  shared_->root = std::move(root);
  shared_->root.path.clear();
  shared_->folder = std::move(folder);
  set_paths(shared_->root);
  rewrite_stored_forms(shared_->root);
  set_paths(shared_->root);  // Again, for what was rewritten.
}

std::string Section::name(std::string_view key) const { return joined(path_, key); }

const Node* Section::peek(std::string_view key) const {
  if (node_ == nullptr) return nullptr;
  add_once(shared_->asked[node_], std::string(key));
  const Node* found = node_->find(key);
  return found != nullptr && found->kind != Kind::null ? found : nullptr;
}

const Node* Section::raw(std::string_view key) const {
  const Node* found = peek(key);
  if (found != nullptr) shared_->used[found] = Shared::Use::consumed;
  return found;
}

bool Section::has(std::string_view key) const { return peek(key) != nullptr; }

std::vector<std::string> Section::keys() const {
  std::vector<std::string> keys;
  if (node_ == nullptr) return keys;
  for (const Node& entry : node_->children) keys.push_back(entry.key);
  return keys;
}

Section Section::opened(const Node& node) const {
  node.entries();
  shared_->used.emplace(&node, Shared::Use::opened);
  Section section = *this;
  section.node_ = &node;
  section.path_ = node.path;
  section.where_ = node.where;
  return section;
}

Section Section::table(std::string_view key) const {
  if (const Node* found = peek(key)) return opened(*found);
  Section absent = *this;
  absent.node_ = nullptr;
  absent.path_ = name(key);
  return absent;
}

std::vector<Section> Section::tables(std::string_view key) const {
  std::vector<Section> sections;
  const Node* list = peek(key);
  if (list == nullptr) return sections;
  if (list->kind != Kind::list) list->fail_type("a list of tables");
  shared_->used.emplace(list, Shared::Use::opened);
  for (const Node& item : list->children) sections.push_back(opened(item));
  return sections;
}

bool Section::flag(std::string_view key, bool fallback) const {
  const Node* found = raw(key);
  if (found == nullptr) return fallback;
  if (found->is_number() && (found->number == 0 || found->number == 1)) return found->number == 1;
  return found->as_boolean();
}

std::size_t Section::count(std::string_view key, std::size_t fallback, std::size_t least) const {
  const Node* found = raw(key);
  return found == nullptr ? fallback : found->as_count(least);
}

double Section::setting(std::string_view key, std::optional<double> fallback, Range range) const {
  const Node* found = raw(key);
  if (found == nullptr) {
    if (!fallback) fail(key, "is missing, and has no default; give it a number");
    return *fallback * range.unit;
  }
  check_range(*found, range);
  return found->as_number() * range.unit;
}

std::string Section::text(std::string_view key, std::optional<std::string> fallback) const {
  if (const Node* found = raw(key)) {
    // TORAX stores a default of "" as it is.
    const bool is_default = found->kind == Kind::text && found->text == fallback;
    return is_default ? found->text : found->as_text();
  }
  if (!fallback) fail(key, "is missing, and has no default; give it a text in quotes");
  return *std::move(fallback);
}

std::string Section::choice(std::string_view key, std::optional<std::string> fallback,
                            const std::vector<std::string>& known,
                            const std::vector<std::string>& lacking) const {
  if (!has(key) && !fallback) fail(key, "is missing; " + suggest_name("", known));
  const std::string chosen = text(key, std::move(fallback));
  const auto found = std::ranges::find(known, fold(chosen), fold);
  if (found != known.end()) return *found;
  if (std::ranges::find(lacking, fold(chosen), fold) != lacking.end()) {
    fail(key, fmt::format("{} is an option of TORAX that Saltus lacks; {}", quote(chosen),
                          suggest_name("", known)));
  }
  fail(key, fmt::format("cannot be {}; {}", quote(chosen), suggest_name(chosen, known)));
}

void Section::skip(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) raw(key);
}

void Section::lack(std::string_view key, std::string_view what, std::string_view harmless) const {
  const Node* found = raw(key);
  if (found == nullptr || same(*found, parse_json(harmless, ""))) return;
  fail(key, fmt::format("{} is an option of TORAX that Saltus lacks; remove the key{}", what,
                        harmless == "null" ? "" : fmt::format(" or set it to {}", harmless)));
}

void Section::fail(std::string_view key, const std::string& message) const {
  const Node* found = node_ == nullptr ? nullptr : node_->find(key);
  const std::string dotted = name(key);
  throw InputError(found != nullptr ? found->where : where_,
                   dotted.empty() ? message : fmt::format("{}: {}", dotted, message));
}

void Section::note(const std::string& text) const { add_once(shared_->findings.notes, text); }

void Section::warn(const std::string& text) const { add_once(shared_->findings.warnings, text); }

void Section::offer(std::shared_ptr<const FluxModule> module) const {
  shared_->findings.flux_module = std::move(module);
}

void Section::add_break(double time) const { shared_->findings.breaks.push_back(time); }

std::filesystem::path Section::find_file(std::string_view key, const std::filesystem::path& name,
                                         std::string_view package_folder) const {
  const std::filesystem::path beside = shared_->folder / name;
  const bool may_be_installed = !package_folder.empty() && name.is_relative();
  std::optional<std::filesystem::path> found;
  if (std::error_code ignored; std::filesystem::exists(beside, ignored)) {
    found = beside;
  } else if (may_be_installed) {
    found = find_installed(package_folder / name);
  }
  // TORAX starts from the working folder, so a configuration written for it may rely on that.
  if (std::error_code ignored; !found && std::filesystem::exists(name, ignored)) {
    found = name;
    note(fmt::format("{} is not beside the configuration, so it is taken from the working folder",
                     quote(name.string())));
  }
  if (!found && may_be_installed) {
    fail(key,
         fmt::format("there is no file '{}', and no installed Python package has '{}'; correct "
                     "the path, or install the package and set SALTUS_PYTHON to its Python",
                     beside.string(), (package_folder / name).string()));
  }
  if (!found) {
    fail(key, fmt::format("there is no file '{}'{}; correct the path", beside.string(),
                          beside == name ? "" : ", nor one of that name in the working folder"));
  }
  add_once(shared_->findings.files, *found);
  return *found;
}

void Section::Shared::refuse_unread(const Node& node) const {
  for (const Node& child : node.children) {
    if (child.kind == Kind::null) continue;
    if (const auto use = used.find(&child); use != used.end()) {
      if (use->second == Use::opened) refuse_unread(child);
      continue;
    }
    std::vector<std::string> known;
    if (const auto keys = asked.find(&node); keys != asked.end()) known = keys->second;
    if (std::erase(known, child.key) > 0) {
      child.fail(quote(child.path) + " has no effect with these settings; remove it");
    }
    child.fail(fmt::format("unknown key {}{}; {}", quote(child.key),
                           node.path.empty() ? "" : " in " + quote(node.path),
                           suggest_name(child.key, known)));
  }
}

Section::Findings Section::finish() const {
  shared_->refuse_unread(shared_->root);
  Findings findings = shared_->findings;
  std::ranges::sort(findings.breaks);
  findings.breaks.erase(std::ranges::unique(findings.breaks).begin(), findings.breaks.end());
  return findings;
}

}  // namespace saltus::plasma
