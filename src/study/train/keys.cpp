#include "study/train/keys.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "study/table/source.hpp"

namespace saltus::study::train {
namespace {

Mode mode_of(const Node& root, const Node& table) {
  const Node *part = table.find("part"), *module = table.find("module");
  if (part != nullptr && module != nullptr)
    module->fail("a training learns one thing; remove 'part' or 'module'");
  if (module != nullptr) module->as_choice({"transport"});
  if (part != nullptr || module != nullptr) return part != nullptr ? Mode::part : Mode::transport;
  if (table.find("inputs") != nullptr || root.find("model") == nullptr) return Mode::table;
  return root.find("networks") != nullptr ? Mode::networks : Mode::model;
}

std::vector<std::string> allowed_in(Mode mode) {
  std::vector<std::string> keys{"epochs", "rate",     "iterations", "patience",
                                "target", "held_out", "seed"};
  const auto add = [&](std::initializer_list<const char*> more) {
    keys.insert(keys.end(), more.begin(), more.end());
  };
  if (mode == Mode::networks) {
    add({"decay"});
    return keys;
  }
  add({"layers", "activation", "members", "batch", "derivatives", "errors", "from", "file"});
  keys = with_format_keys(std::move(keys));
  if (mode != Mode::transport) add({"outputs"});
  if (mode == Mode::table) add({"inputs", "units"});
  if (mode != Mode::table) add({"parameters", "samples", "rounds", "covered"});
  if (mode == Mode::model) add({"times"});
  if (mode == Mode::part || mode == Mode::transport) add({"part", "module", "runs", "scatter"});
  return keys;
}

double read_share(const Node& node, double least, double most) {
  if (node.as_number() < least || node.number > most)
    node.fail_type(fmt::format("from {} to {}", least, most));
  return node.number;
}

std::size_t read_count(const Node& node, std::size_t least, std::size_t most) {
  if (node.as_count(least) > most) node.fail_type(fmt::format("at most {}", most));
  return node.as_count(least);
}

}  // namespace

void read_shape(const Node& table, surrogate::Recipe& recipe) {
  if (const Node* layers = table.find("layers")) {
    if (layers->kind != Node::Kind::list || layers->children.size() > 32)
      layers->fail_type("a list of up to 32 widths, such as [32, 32]");
    recipe.layers.clear();
    for (const Node& width : layers->children) recipe.layers.push_back(read_count(width, 1, 2048));
  }
  if (const Node* activation = table.find("activation"))
    recipe.activation =
        static_cast<surrogate::Activation>(activation->as_choice(surrogate::activation_names));
}

Keys read_keys(const Node& root) {
  Keys keys{root.find("train") != nullptr ? *root.find("train")
                                          : Node{.path = "train", .where = root.where}};
  const Mode mode = keys.mode = mode_of(root, keys.table);
  keys.table.allow(allowed_in(mode));
  const bool follows_runs = mode == Mode::part || mode == Mode::transport;
  keys.samples = mode == Mode::transport ? 20'000 : mode == Mode::part ? 4000 : 1000;
  keys.scatter = mode == Mode::transport ? 0.03 : mode == Mode::part ? 0.1 : 0;
  keys.rounds = mode == Mode::table ? 0 : 4;
  keys.covered = follows_runs ? 0.01 : 0.03;
  keys.decay = 1e-5;
  surrogate::Recipe& recipe = keys.recipe;
  recipe.is_relative = mode == Mode::transport;
  if (mode == Mode::networks) recipe.schedule = {.epochs = 100, .rate = 1e-2, .iterations = 500};
  read_shape(keys.table, recipe);
  for (const Node& node : keys.table.entries()) {
    if (node.key == "members") recipe.members = read_count(node, 1, 64);
    if (node.key == "epochs") recipe.schedule.epochs = node.as_count(0);
    if (node.key == "rate") recipe.schedule.rate = node.as_positive();
    if (node.key == "batch") recipe.batch = node.as_count(1);
    if (node.key == "iterations") recipe.schedule.iterations = node.as_count(0);
    if (node.key == "patience") recipe.schedule.patience = node.as_count(1);
    if (node.key == "target") recipe.schedule.target = node.as_positive();
    if (node.key == "held_out")
      recipe.held_out = read_share(node, mode == Mode::networks ? 0 : 0.01, 0.5);
    if (node.key == "seed") recipe.seed = node.as_count(0);
    if (node.key == "derivatives")
      recipe.slope_weight =
          node.kind == Node::Kind::boolean ? node.number * 0.1 : read_share(node, 0, 1e6);
    if (node.key == "errors") recipe.is_relative = node.as_choice({"absolute", "relative"}) == 1;
    if (node.key == "samples") keys.samples = read_count(node, 1, 10'000'000);
    if (node.key == "scatter") keys.scatter = read_share(node, 0, 10);
    if (node.key == "rounds") keys.rounds = node.as_count(0);
    if (node.key == "covered") keys.covered = read_share(node, 0, 1);
    if (node.key == "decay") keys.decay = read_share(node, 0, 1e6);
  }
  return keys;
}

std::vector<report::Setting> Keys::settings() const {
  std::vector<report::Setting> all{{"train.epochs", std::uint64_t{recipe.schedule.epochs}},
                                   {"train.rate", recipe.schedule.rate},
                                   {"train.iterations", std::uint64_t{recipe.schedule.iterations}},
                                   {"train.held_out", recipe.held_out},
                                   {"train.seed", recipe.seed}};
  all.push_back(mode == Mode::networks ? report::Setting{"train.decay", decay}
                                       : report::Setting{"train.derivatives", recipe.slope_weight});
  return all;
}

}  // namespace saltus::study::train
