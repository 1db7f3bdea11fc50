#include "linalg/frontal/tree.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "linalg/cholesky/ordering.hpp"
#include "linalg/sparse_lu.hpp"

namespace saltus::linalg {
namespace {

using Indices = std::vector<std::uint32_t>;
constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

// Per place, the earlier ones that share an entry with it.
std::vector<Indices> earlier_neighbours(std::span<const Entry> pattern, const Indices& places) {
  std::vector<Indices> earlier(places.size());
  for (const auto [row, column] : pattern) {
    const auto [low, high] = std::minmax(places[row], places[column]);
    if (low != high) earlier[high].push_back(low);
  }
  return earlier;
}

Indices inverted(const Indices& order) {
  Indices places(order.size());
  for (std::uint32_t place = 0; place < order.size(); ++place) places[order[place]] = place;
  return places;
}

// The elimination tree: a place's parent is the first later one that its elimination touches.
struct Elimination {
  Indices parent;
  Indices height;  // How many later places it touches.

  explicit Elimination(const std::vector<Indices>& earlier)
      : parent(earlier.size(), none), height(earlier.size()) {
    Indices seen_by(earlier.size(), none);
    for (std::uint32_t row = 0; row < earlier.size(); ++row) {
      seen_by[row] = row;
      for (std::uint32_t at : earlier[row]) {
        for (; std::exchange(seen_by[at], row) != row; at = parent[at]) {
          ++height[at];
          if (parent[at] == none) parent[at] = row;
        }
      }
    }
  }

  double cost() const {
    double sum = 0;
    for (const double later : height) sum += later * later;
    return sum;
  }

  // New places, in which each subtree is a run that ends with its root. The fill stays the same.
  Indices postorder() const {
    Indices size(parent.size(), 1), result(parent.size()), room(parent.size());
    for (std::size_t i = 0; i < parent.size(); ++i) {
      if (parent[i] != none) size[parent[i]] += size[i];
    }
    auto room_for_roots = static_cast<std::uint32_t>(parent.size());
    for (std::size_t i = parent.size(); i-- > 0;) {
      std::uint32_t& end = parent[i] == none ? room_for_roots : room[parent[i]];
      room[i] = result[i] = end - 1;
      end -= size[i];
    }
    return result;
  }
};

// A front takes in its parent place if that adds few zeros. Returns each place's front.
Indices gather_fronts(const Elimination& elimination, FrontTree& tree) {
  Indices front_of(elimination.parent.size());
  std::size_t zeros = 0;
  for (std::uint32_t place = 0; place < front_of.size(); ++place) {
    const std::size_t height = elimination.height[place];
    bool joins = place > 0 && elimination.parent[place - 1] == place;
    if (joins) {
      const FrontTree::Front& last = tree.fronts.back();
      zeros += last.width * (height + 1 - last.height);
      joins = last.width < FrontTree::widest && zeros <= 12 + last.width * height / 12;
    }
    if (!joins) {
      tree.fronts.push_back({.first = place});
      zeros = 0;
    }
    ++tree.fronts.back().width;
    tree.fronts.back().height = height;
    front_of[place] = static_cast<std::uint32_t>(tree.fronts.size() - 1);
  }
  return front_of;
}

void lay_out(const Indices& places, const Indices& front_of, FrontTree& tree) {
  std::vector<Indices> entries(tree.fronts.size());
  for (std::uint32_t k = 0; k < tree.pattern.size(); ++k) {
    const auto [row, column] = tree.pattern[k];
    entries[front_of[std::min(places[row], places[column])]].push_back(k);
  }
  Indices slots(places.size()), later;
  for (std::uint32_t f = 0; f < tree.fronts.size(); ++f) {
    FrontTree::Front& front = tree.fronts[f];
    later.clear();
    for (const std::uint32_t k : entries[f]) {
      later.push_back(std::max(places[tree.pattern[k].row], places[tree.pattern[k].column]));
    }
    for (const std::uint32_t child : front.children) {
      const auto own =
          std::span(tree.below).subspan(tree.fronts[child].below, tree.fronts[child].height);
      later.insert(later.end(), own.begin(), own.end());
    }
    std::erase_if(later, [&](std::uint32_t place) { return place < front.first + front.width; });
    std::ranges::sort(later);
    later.erase(std::unique(later.begin(), later.end()), later.end());
    front.below = tree.below.size();
    tree.below.insert(tree.below.end(), later.begin(), later.end());
    if (!later.empty()) tree.fronts[front_of[later[0]]].children.push_back(f);

    std::uint32_t slot = 0;
    for (; slot < front.width; ++slot) slots[front.first + slot] = slot;
    for (const std::uint32_t place : later) slots[place] = slot++;
    tree.in_parent.resize(tree.below.size());
    for (const std::uint32_t child : front.children) {
      for (std::size_t i = 0, at = tree.fronts[child].below; i < tree.fronts[child].height; ++i) {
        tree.in_parent[at + i] = slots[tree.below[at + i]];
      }
    }
    for (const std::uint32_t k : entries[f]) {
      const auto [row, column] = tree.pattern[k];
      tree.sources.push_back({k, slots[places[row]], slots[places[column]]});
    }
    tree.source_ends.push_back(tree.sources.size());
  }
}

void cut_strips(FrontTree& tree) {
  const auto narrow = [](std::size_t number) { return static_cast<std::uint32_t>(number); };
  for (const FrontTree::Front& front : tree.fronts) {
    for (std::size_t done = 0; done < front.width; done += tree.strips.back().count) {
      const std::size_t count = std::min<std::size_t>(std::bit_floor(front.width - done), 8);
      tree.strips.push_back({narrow(front.first + done), narrow(count), narrow(tree.rows.size()),
                             narrow(front.width), narrow(front.height)});
    }
    for (std::size_t i = 0; i < front.width; ++i) {
      tree.rows.push_back(narrow(tree.order.size() + front.first + i));
    }
    for (std::size_t i = 0; i < front.height; ++i) {
      tree.rows.push_back(tree.order[tree.below[front.below + i]]);
    }
  }
}

Indices dissection_places(std::size_t size, std::span<const Entry> pattern) {
  Indices natural(size);
  std::iota(natural.begin(), natural.end(), 0);
  BlockPattern lower{{0}, {}};
  for (Indices& row : earlier_neighbours(pattern, natural)) {
    std::ranges::sort(row);
    lower.column.insert(lower.column.end(), row.begin(), std::unique(row.begin(), row.end()));
    lower.column.push_back(static_cast<std::uint32_t>(lower.rows()));
    lower.start.push_back(lower.column.size());
  }
  return inverted(cholesky::dissection_order(cholesky::Graph(lower)));
}

}  // namespace

std::shared_ptr<const FrontTree> plan_fronts(std::size_t size, std::span<const Entry> pattern) {
  constexpr double least_density = 12;
  std::vector<Entry> whole(pattern.begin(), pattern.end());
  for (std::size_t i = 0; i < size; ++i) whole.push_back({i, i});
  const Indices order = fill_reducing_order(size, whole, least_density);
  if (order.empty()) return nullptr;

  Indices places = inverted(order);
  Elimination elimination(earlier_neighbours(pattern, places));
  // Nested dissection takes longer to find, and is often better where there is much fill.
  if (elimination.cost() > 1500 * static_cast<double>(size)) {
    Indices others = dissection_places(size, pattern);
    if (Elimination other(earlier_neighbours(pattern, others)); other.cost() < elimination.cost()) {
      places = std::move(others);
      elimination = std::move(other);
    }
  }
  const Indices moves = elimination.postorder();
  for (std::uint32_t& place : places) place = moves[place];
  auto tree = std::make_shared<FrontTree>();
  tree->pattern.assign(pattern.begin(), pattern.end());
  tree->order = inverted(places);
  lay_out(places, gather_fronts(Elimination(earlier_neighbours(pattern, places)), *tree), *tree);
  cut_strips(*tree);
  return tree;
}

}  // namespace saltus::linalg
