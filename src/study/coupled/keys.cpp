#include "study/coupled/keys.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "study/model_kind.hpp"

namespace saltus::study::coupled {
namespace {

const std::vector<std::string> schemes{"gauss-seidel", "jacobi"};
const std::vector<std::string> accelerations{"none", "constant", "aitken", "iqn-ils"};

const std::vector<Node>& items_of(const Node& list, std::string_view example) {
  if (list.kind != Node::Kind::list) list.fail_type(fmt::format("a list such as {}", example));
  return list.children;
}

double read_fraction(const Node& node) {
  if (node.as_positive() >= 1) node.fail_type("above 0 and below 1");
  return node.number;
}

// Missing coordinates are 0, so a line or a plane needs only its own.
std::vector<couple::Point> read_points(const Node& list) {
  std::vector<couple::Point> points;
  for (const Node& item : items_of(list, "[[0, 0, 0], [1, 0, 0]]")) {
    couple::Point& point = points.emplace_back();
    const auto places = item.is_number() ? std::span(&item, 1) : items_of(item, "[1, 0, 0]");
    if (places.empty() || places.size() > 3) item.fail_type("a point such as [1, 0, 0]");
    std::ranges::transform(places, point.begin(), &Node::as_number);
  }
  return points;
}

couple::Surface read_surface(const Node& table) {
  table.allow({"nodes", "faces"});
  couple::Surface surface{read_points(table.require("nodes", "[[0, 0, 0], [1, 0, 0]]"))};
  for (const Node& item : items_of(table.require("faces", "[[1, 2]]"), "[[1, 2, 3], [2, 3, 4]]")) {
    std::vector<std::size_t>& face = surface.faces.emplace_back();
    for (const Node& node : items_of(item, "[1, 2, 3]")) face.push_back(node.as_count(1) - 1);
  }
  return surface;
}

std::optional<couple::Transfer> read_transfer(const Node& table) {
  const Node *surface = table.find("surface"), *carries = table.find("carries");
  if (table.find("points") == nullptr && surface == nullptr && carries == nullptr)
    return std::nullopt;
  couple::Transfer transfer{read_points(table.require("points", "[[0, 0, 0], [1, 0, 0]]"))};
  if (surface != nullptr) transfer.surface = read_surface(*surface);
  if (carries != nullptr) {
    transfer.carries =
        static_cast<couple::Transfer::Carries>(carries->as_choice({"auto", "motion", "load"}));
  }
  return transfer;
}

couple::Connection read_connection(const Node& item) {
  if (item.kind == Node::Kind::list && item.children.size() == 2) {
    return {
        .from = item.children[0].as_text(), .to = item.children[1].as_text(), .where = item.where};
  }
  if (!item.is_table())
    item.fail_type(R"(a pair such as ["a.y", "b.u"], or a table with 'from' and 'to')");
  item.allow({"from", "to", "factor", "offset", "hold", "start", "nominal", "points", "surface",
              "carries"});
  couple::Connection connection{.from = item.require("from", "\"a.y\"").as_text(),
                                .to = item.require("to", "\"b.u\"").as_text(),
                                .transfer = read_transfer(item),
                                .where = item.where};
  if (const Node* factor = item.find("factor")) connection.factor = factor->as_number();
  if (const Node* offset = item.find("offset")) connection.offset = offset->as_number();
  if (const Node* start = item.find("start")) connection.start = start->as_number();
  if (const Node* nominal = item.find("nominal")) connection.nominal = nominal->as_positive();
  if (const Node* hold = item.find("hold"))
    connection.hold = static_cast<march::Hold>(hold->as_choice({"step", "linear"}));
  return connection;
}

void read_time(const Node& time, couple::Options& options) {
  time.allow({"start", "stop", "step", "rtol", "atol", "max_step"});
  const Node *step = time.find("step"), *rtol = time.find("rtol"), *atol = time.find("atol"),
             *max_step = time.find("max_step");
  for (const Node** adaptive : {&rtol, &atol, &max_step}) choose_steps(step, *adaptive);
  if (rtol == nullptr && (atol != nullptr || max_step != nullptr))
    blame({atol, max_step}).fail("this belongs to chosen macro steps; add 'rtol', or remove it");
  if (step != nullptr || max_step != nullptr) options.step = blame({step, max_step}).as_positive();
  if (rtol != nullptr) options.rtol = read_fraction(*rtol);
  if (atol != nullptr) options.atol = atol->as_positive();
}

}  // namespace

couple::Options read_options(const Node& root) {
  const Node& model = *root.find("model");
  model.allow({"kind", "file", "parts", "connect", "scheme", "iterate", "acceleration", "tolerance",
               "max_iterations", "relaxation", "relaxation_min", "relaxation_max", "reuse",
               "filter"});
  couple::Options options{.where = model.where};
  for (const Node& node : model.entries()) {
    if (node.key == "scheme") options.scheme = static_cast<couple::Scheme>(node.as_choice(schemes));
    if (node.key == "iterate") options.iterate = node.as_boolean();
    if (node.key == "acceleration")
      options.acceleration = static_cast<couple::Acceleration>(node.as_choice(accelerations));
    if (node.key == "tolerance") options.tolerance = read_fraction(node);
    if (node.key == "max_iterations") options.max_iterations = node.as_count(1);
    if (node.key == "relaxation") options.relaxation = node.as_positive();
    if (node.key == "relaxation_min") options.relaxation_min = node.as_number();
    if (node.key == "relaxation_max") options.relaxation_max = node.as_positive();
    if (node.key == "reuse") options.reuse = node.as_count(0);
    if (node.key == "filter") options.filter = read_fraction(node);
  }
  if (const Node* time = root.find("time")) read_time(*time, options);
  return options;
}

std::vector<couple::Connection> read_connections(const Node& model) {
  std::vector<couple::Connection> connections;
  const Node* list = model.find("connect");
  if (list == nullptr) return connections;
  for (const Node& item : items_of(*list, R"([["a.y", "b.u"]])"))
    connections.push_back(read_connection(item));
  return connections;
}

std::vector<report::Setting> settings_of(const couple::Options& options) {
  std::vector<report::Setting> settings{
      {"model.scheme", schemes[static_cast<std::size_t>(options.scheme)]},
      {"model.iterate", options.iterate},
      {"model.acceleration", accelerations[static_cast<std::size_t>(options.acceleration)]},
      {"model.tolerance", options.tolerance}};
  if (options.rtol) settings.push_back({"time.rtol", *options.rtol});
  if (options.step > 0)
    settings.push_back({options.rtol ? "time.max_step" : "time.step", options.step});
  return settings;
}

}  // namespace saltus::study::coupled
