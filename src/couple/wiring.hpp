// Parts and connections with every name resolved. It is immutable, and threads share it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "couple/sparse_map.hpp"
#include "saltus/couple/load.hpp"
#include "saltus/march/detail/retunable.hpp"

namespace saltus::couple {

using march::detail::Couplable;

struct WiredPart : Part {
  const Couplable* couplable = nullptr;
  Couplable::Habits habits{.rolls_back = false};
  std::vector<std::size_t> ports;      ///< As in Setup::free; of an input, that of its value.
  std::vector<std::size_t> exchanged;  ///< The outputs that connections read.
  /// Places in the coupled signature. What is connected or constant has none.
  std::vector<std::optional<std::size_t>> parameters, inputs;
  std::size_t first_output = 0;

  const march::Signature& signature() const { return model->signature(); }
};

struct Link {
  std::string name;  ///< "FROM -> TO".
  Location where;
  std::size_t source = 0, target = 0;
  std::size_t first = 0, size = 0;   ///< Among the target's ports.
  std::vector<std::size_t> outputs;  ///< Of the source.
  SparseMap map;                     ///< From all of the source's outputs.
  double offset = 0;
  bool holds = false;
  std::vector<double> start;
  double nominal = 0;

  /// Tangents have no offset.
  void carry(Numbers from, Sums to, bool is_value) const {
    std::ranges::fill(to, is_value ? offset : 0);
    map.add_product(from, to);
  }
};

struct Wiring {
  std::vector<WiredPart> parts;
  std::vector<Link> links;
  march::Signature signature;
  std::vector<std::string> warnings;
};

inline constexpr std::array diagnostics{"coupling.iterations", "coupling.relaxation",
                                        "coupling.residual"};

/// Throws InputError.
Wiring wire(std::vector<Part> parts, const std::vector<Connection>& connections);

}  // namespace saltus::couple
