#include "couple/wiring.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "base/suggest.hpp"
#include "base/words.hpp"
#include "couple/transfer.hpp"

namespace saltus::couple {
namespace {

// One end of a connection.
struct End {
  std::size_t part = 0;
  std::string name;                 // Without the part's.
  std::vector<std::size_t> places;  // Outputs, or ports.
  std::string unit;
};

std::string_view stem_of(std::string_view name) {
  return name.ends_with(']') ? name.substr(0, name.rfind('[')) : name;
}

// With shorter numbers first, x[9,1] comes before x[10,1].
bool comes_before(std::string_view a, std::string_view b) {
  for (a.remove_prefix(stem_of(a).size()), b.remove_prefix(stem_of(b).size());
       !a.empty() && !b.empty();) {
    const std::size_t i = a.find_first_of(",]", 1), j = b.find_first_of(",]", 1);
    if (i != j || i == std::string_view::npos) return i < j;
    if (a.substr(0, i) != b.substr(0, i)) return a.substr(0, i) < b.substr(0, i);
    a.remove_prefix(i);
    b.remove_prefix(i);
  }
  return false;
}

// The item of that name, or else the elements of that array, with the last index running fastest.
template <class Item>
std::vector<std::size_t> find_all(const std::vector<Item>& items, std::string_view name) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (items[i].name == name) return {i};
    if (stem_of(items[i].name) == name) found.push_back(i);
  }
  const auto in_order = [&](std::size_t i, std::size_t j) {
    return comes_before(items[i].name, items[j].name);
  };
  if (!std::ranges::is_sorted(found, in_order)) std::ranges::stable_sort(found, in_order);
  return found;
}

template <class Item>
void add_stems(const std::vector<Item>& items, std::vector<std::string>& stems) {
  for (const Item& item : items) {
    if (stems.empty() || stems.back() != stem_of(item.name)) stems.emplace_back(stem_of(item.name));
  }
}

class Wirer {
 public:
  explicit Wirer(std::vector<Part> parts) {
    if (parts.empty()) throw InputError("a coupled model has no parts; add some");
    for (Part& part : parts) add_part(std::move(part));
  }

  void connect(const Connection& connection) {
    if (!std::isfinite(connection.factor.value_or(1) + connection.offset +
                       connection.start.value_or(0) + connection.nominal) ||
        connection.nominal < 0) {
      throw InputError(
          "a connection's numbers must be finite, and its nominal not negative; correct them");
    }
    const End from = find_source(connection.from), to = find_target(connection.to);
    WiredPart& target = wiring_.parts[to.part];
    Link link{.name = connection.from + " -> " + connection.to,
              .where = connection.where,
              .source = from.part,
              .target = to.part,
              .first = target.ports.size(),
              .size = to.places.size(),
              .outputs = from.places,
              .offset = connection.offset,
              .holds = connection.hold == march::Hold::step,
              .nominal = connection.nominal};
    if (!connection.factor && !from.unit.empty() && !to.unit.empty() && from.unit != to.unit) {
      throw InputError(fmt::format(
          "{} is in {}, and {} in {}; give the connection the factor that converts them, which is "
          "1 if they are the same",
          quote(connection.from), quote(from.unit), quote(connection.to), quote(to.unit)));
    }
    link.map = connection.transfer ? map_transfer(connection, from, to)
                                   : map_directly(connection, from, to);
    for (Term& term : link.map.terms) {
      term.column = static_cast<std::uint32_t>(from.places[term.column]);
      term.weight *= connection.factor.value_or(1);
    }
    const auto& parameters = target.signature().parameters;
    for (const std::size_t port : to.places) {
      claim(to.part, port, connection.to);
      link.holds |= target.couplable->is_discrete(port);
      link.start.push_back(connection.start.value_or(
          port < parameters.size() ? parameters[port].value.value_or(0) : 0));
    }
    std::vector<std::size_t>& exchanged = wiring_.parts[from.part].exchanged;
    exchanged.insert(exchanged.end(), from.places.begin(), from.places.end());
    wiring_.links.push_back(std::move(link));
  }

  Wiring finish() {
    march::Signature& whole = wiring_.signature;
    whole.name = "coupled";
    whole.timeless = true;
    std::vector<std::string_view> names;
    for (std::size_t p = 0; p < wiring_.parts.size(); ++p) {
      add_to_signature(p);
      names.emplace_back(wiring_.parts[p].name);
    }
    whole.description = fmt::format("The parts {}", fmt::join(names, ", "));
    whole.outputs.push_back({diagnostics[0], "", "Rounds in the macro step"});
    whole.outputs.push_back(
        {diagnostics[1], "", "The last update of the guess, over the residual"});
    whole.outputs.push_back({diagnostics[2], "", "Relative, after the last round"});
    return std::move(wiring_);
  }

 private:
  void add_part(Part part) {
    if (!part.model || part.name.empty() || part.name == "coupling" ||
        std::ranges::count(wiring_.parts, part.name, &Part::name) > 0) {
      throw InputError(part.where, fmt::format("the part {} needs a model, and a name of its own "
                                               "other than 'coupling'; give it both",
                                               quote(part.name)));
    }
    WiredPart& wired = wiring_.parts.emplace_back(WiredPart{std::move(part)});
    wired.couplable = dynamic_cast<const Couplable*>(wired.model.get());
    if (wired.couplable != nullptr) wired.habits = wired.couplable->habits();
    const march::Signature& model = wired.signature();
    std::vector<bool>& taken =
        taken_.emplace_back(model.parameters.size() + 2 * model.inputs.size());
    for (const auto& [name, value] : std::exchange(wired.constants, {})) {
      const std::vector<std::size_t> places = find_all(model.inputs, name);
      if (places.empty()) {
        std::vector<std::string> known;
        add_stems(model.inputs, known);
        throw InputError(wired.where,
                         fmt::format("the part {} has no input {}; {}", quote(wired.name),
                                     quote(name), suggest_name(name, known)));
      }
      for (const std::size_t i : places) {
        wired.constants[model.inputs[i].name] = value;
        taken[model.parameters.size() + 2 * i] = true;
      }
    }
  }

  // A part's name may hold dots, so the longest that fits wins.
  End split(const std::string& name) const {
    std::optional<End> end;
    std::vector<std::string> names;
    for (std::size_t p = 0; p < wiring_.parts.size(); ++p) {
      const std::string& part = names.emplace_back(wiring_.parts[p].name);
      if (name.starts_with(part + ".") && (!end || part.size() > names[end->part].size())) {
        end = {p, name.substr(part.size() + 1)};
      }
    }
    if (end) return *end;
    const std::string part = name.substr(0, name.find('.'));
    throw InputError(part == name ? fmt::format("{} names no port; write PART.NAME", quote(name))
                                  : fmt::format("there is no part {} for {}; {}", quote(part),
                                                quote(name), suggest_name(part, names)));
  }

  End find_source(const std::string& name) const {
    End end = split(name);
    const march::Signature& model = wiring_.parts[end.part].signature();
    end.places = find_all(model.outputs, end.name);
    if (end.places.empty()) {
      std::vector<std::string> known;
      add_stems(model.outputs, known);
      throw InputError(fmt::format(
          "the part {} has no output {}; {}", quote(wiring_.parts[end.part].name), quote(end.name),
          find_all(model.inputs, end.name).empty() ? suggest_name(end.name, known)
                                                   : "that is an input, so write it second"));
    }
    end.unit = model.outputs[end.places[0]].unit;
    return end;
  }

  End find_target(const std::string& name) const {
    End end = split(name);
    const march::Signature& model = wiring_.parts[end.part].signature();
    if (end.places = find_all(model.inputs, end.name); !end.places.empty()) {
      end.unit = model.inputs[end.places[0]].unit;
      for (std::size_t& place : end.places) place = model.parameters.size() + 2 * place;
    } else if (end.places = find_all(model.parameters, end.name); !end.places.empty()) {
      end.unit = model.parameters[end.places[0]].unit;
    } else {
      std::vector<std::string> known;
      add_stems(model.inputs, known);
      if (known.empty()) add_stems(model.parameters, known);
      throw InputError(fmt::format(
          "the part {} has no input {}; {}", quote(wiring_.parts[end.part].name), quote(end.name),
          find_all(model.outputs, end.name).empty() ? suggest_name(end.name, known)
                                                    : "that is an output, so write it first"));
    }
    return end;
  }

  void claim(std::size_t p, std::size_t port, const std::string& name) {
    WiredPart& part = wiring_.parts[p];
    const std::string refusal =
        part.couplable != nullptr
            ? part.couplable->refusal(port)
            : "a model with a stepper of its own can only be read; write it as a step model";
    if (!refusal.empty())
      throw InputError(fmt::format("{} cannot be connected: {}", quote(name), refusal));
    if (taken_[p][port]) {
      throw InputError(fmt::format("{} gets a value twice; remove one", quote(name)));
    }
    taken_[p][port] = true;
    part.ports.push_back(port);
  }

  static SparseMap map_directly(const Connection& connection, const End& from, const End& to) {
    if (from.places.size() != to.places.size()) {
      throw InputError(fmt::format(
          "{} has {} values, and {} has {}; connect single elements, or give the points of a "
          "transfer",
          quote(connection.from), from.places.size(), quote(connection.to), to.places.size()));
    }
    SparseMap map;
    map.terms.reserve(to.places.size());
    for (std::uint32_t i = 0; i < to.places.size(); ++i) map.terms.push_back({i, i, 1});
    return map;
  }

  std::optional<Surface> boundary_at(const End& end) const {
    const Couplable* part = wiring_.parts[end.part].couplable;
    if (part == nullptr) return std::nullopt;
    for (march::detail::Boundary& boundary : part->boundaries()) {
      if (boundary.name != end.name.substr(0, end.name.rfind('.'))) continue;
      return Surface{std::move(boundary.nodes), std::move(boundary.faces)};
    }
    return std::nullopt;
  }

  SparseMap map_transfer(const Connection& connection, const End& from, const End& to) {
    using enum Transfer::Carries;
    Transfer transfer = *connection.transfer;
    if (transfer.surface.nodes.empty()) {
      const auto at_source = transfer.carries == load ? std::nullopt : boundary_at(from);
      const auto at_target = transfer.carries == motion ? std::nullopt : boundary_at(to);
      if (at_source.has_value() != at_target.has_value()) {
        transfer = {std::move(transfer.points), at_source ? *at_source : *at_target,
                    at_source ? motion : load};
      }
    }
    if (transfer.surface.nodes.empty() || transfer.carries == automatic) {
      throw InputError(
          "a transfer needs the interface of a solid at one end; else give it a surface, and say "
          "whether it carries a motion or a load");
    }
    const bool is_load = transfer.carries == load;
    const std::size_t at_points = (is_load ? from : to).places.size(),
                      at_nodes = (is_load ? to : from).places.size();
    const Projection projection = project(transfer.points, transfer.surface);
    const std::size_t width = at_nodes / transfer.surface.nodes.size();
    if (at_nodes != width * transfer.surface.nodes.size() ||
        at_points != width * transfer.points.size()) {
      throw InputError(fmt::format(
          "{} has {} values for {} nodes, and {} has {} for {} points; each node and each point "
          "must have equally many",
          quote(is_load ? connection.to : connection.from), at_nodes, transfer.surface.nodes.size(),
          quote(is_load ? connection.from : connection.to), at_points, transfer.points.size()));
    }
    if (projection.gap > 0.25 * projection.face_size) {
      wiring_.warnings.push_back(
          fmt::format("point {} of {} -> {} lies {:.3g} from the surface, and counts as the "
                      "nearest place on it, which changes moments; check the points and their unit",
                      projection.worst_point + 1, connection.from, connection.to, projection.gap));
    }
    SparseMap map;
    const auto each = static_cast<std::uint32_t>(width);
    for (const Term& term : projection.map.terms) {
      for (std::uint32_t k = 0; k < each; ++k) {
        Term& added =
            map.terms.emplace_back(Term{term.row * each + k, term.column * each + k, term.weight});
        if (is_load) std::swap(added.row, added.column);
      }
    }
    return map;
  }

  void add_to_signature(std::size_t p) {
    WiredPart& part = wiring_.parts[p];
    const march::Signature& own = part.signature();
    march::Signature& whole = wiring_.signature;
    const auto add = [&](auto item, auto& items, bool is_taken) -> std::optional<std::size_t> {
      if (is_taken) return std::nullopt;
      item.name = part.name + "." + item.name;
      items.push_back(std::move(item));
      return items.size() - 1;
    };
    for (std::size_t i = 0; i < own.parameters.size(); ++i) {
      part.parameters.push_back(add(own.parameters[i], whole.parameters, taken_[p][i]));
    }
    for (std::size_t i = 0; i < own.inputs.size(); ++i) {
      part.inputs.push_back(
          add(own.inputs[i], whole.inputs, taken_[p][own.parameters.size() + 2 * i]));
    }
    part.first_output = whole.outputs.size();
    for (const march::Variable& output : own.outputs) add(output, whole.outputs, false);
    whole.timeless = whole.timeless && own.timeless;
  }

  Wiring wiring_;
  std::vector<std::vector<bool>> taken_;  // Per part and port.
};

}  // namespace

Wiring wire(std::vector<Part> parts, const std::vector<Connection>& connections) {
  Wirer wirer(std::move(parts));
  for (const Connection& connection : connections) {
    try {
      wirer.connect(connection);
    } catch (const InputError& error) {
      throw InputError(connection.where, error.message());
    }
  }
  return wirer.finish();
}

}  // namespace saltus::couple
