#include "certify/tube.hpp"

#include <fmt/format.h>

#include "base/team.hpp"
#include "certify/ode/flow.hpp"

namespace saltus::certify {
namespace {

template <class Join>
void join(Box& into, std::span<const Interval> more, const Join& how) {
  std::ranges::transform(into, more, into.begin(), how);
}

Tube one_piece(const Course& course, const Basis& basis, const Box& box,
               std::span<const double> times, const Limits& limits, bool is_last) {
  Tube tube{.extremes = Box(course.outputs.results.size(), Interval::empty())};
  const auto watch = [&](std::span<const Interval> outputs) {
    join(tube.extremes, outputs, bound::hull);
    return true;
  };
  Flow flow(course, basis, box, limits, {.is_impatient = !is_last, .watch = watch});
  while (tube.rows.size() < times.size() && flow.advance(times[tube.rows.size()])) {
    std::ranges::transform(flow.outputs(), std::back_inserter(tube.rows.emplace_back()),
                           &Flow::Output::range);
    // Without time, the polynomials know better than the watch.
    if (times.size() == 1) tube.extremes = tube.rows.back();
    watch(tube.rows.back());
  }
  tube.reached = flow.time();
  tube.doubt = flow.doubt();
  return tube;
}

Tube unite(std::vector<Tube> tubes) {
  Tube all = tubes[0];
  for (const Tube& tube : tubes) {
    all.rows.resize(std::min(all.rows.size(), tube.rows.size()));
    for (std::size_t k = 0; k < all.rows.size(); ++k) join(all.rows[k], tube.rows[k], bound::hull);
    join(all.extremes, tube.extremes, bound::hull);
    all.reached = std::min(all.reached, tube.reached);
    all.doubt = std::max(all.doubt, tube.doubt);
  }
  all.pieces = tubes.size();
  return all;
}

}  // namespace

Tube enclose_outputs(const Course& course, const Box& box, std::span<const double> times,
                     std::size_t most_pieces, const Limits& limits,
                     const std::function<bool(const Tube&)>& is_tight) {
  const Basis basis(box.size(), 5);
  Team team(limits.threads);
  Tube best =
      one_piece(course, basis, box, times, limits, most_pieces < 2 || halves(box, box).empty());
  for (std::vector<Box> pieces{box};
       !is_tight(best) && 2 * pieces.size() <= most_pieces && !limits.are_reached();) {
    std::vector<Box> finer;
    for (const Box& piece : pieces) {
      const std::vector<Box> parts = halves(piece, box);
      if (parts.empty()) return best;
      finer.insert(finer.end(), parts.begin(), parts.end());
    }
    pieces = std::move(finer);
    limits.show(fmt::format("enclosing {} pieces of the box", pieces.size()));
    std::vector<Tube> tubes(pieces.size());
    team.run(pieces.size(), [&](std::size_t k, std::size_t /*member*/) {
      tubes[k] =
          one_piece(course, basis, pieces[k], times, limits, 2 * pieces.size() > most_pieces);
    });
    Tube next = unite(std::move(tubes));
    if (next.rows.size() < best.rows.size()) continue;
    for (std::size_t k = 0; k < best.rows.size(); ++k)
      join(next.rows[k], best.rows[k], bound::intersection);
    best = std::move(next);
  }
  return best;
}

}  // namespace saltus::certify
