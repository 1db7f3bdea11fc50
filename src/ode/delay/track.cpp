#include "ode/delay/track.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::ode {
namespace {

using window::fractions;
using window::Nodal;
using window::nodes;

constexpr Nodal lagrange_scales = [] {
  Nodal scales;
  for (std::size_t k = 0; k < nodes; ++k) {
    double product = 1;
    for (std::size_t j = 0; j < nodes; ++j) product *= j == k ? 1 : fractions[k] - fractions[j];
    scales[k] = 1 / product;
  }
  return scales;
}();

// The largest count up to `most` that passes, by doubling and halving.
template <class Test>
std::size_t furthest(std::size_t most, const Test& passes) {
  std::size_t good = 0, bad = most + 1;
  while (good + 1 < bad) {
    const std::size_t count = bad > most ? std::min(2 * good + 1, most) : (good + bad) / 2;
    (passes(count) ? good : bad) = count;
  }
  return good;
}

}  // namespace

Nodal lagrange_weights(double fraction) {
  Nodal weights = lagrange_scales;
  double below = 1, above = 1;
  for (std::size_t k = 0, j = nodes - 1; k < nodes; ++k, --j) {
    weights[k] *= below;
    weights[j] *= above;
    below *= fraction - fractions[k];
    above *= fraction - fractions[j];
  }
  return weights;
}

double weighted(const Nodal& weights, const double* values) {
  double sum = 0;
  for (std::size_t k = 1; k < nodes; ++k) sum += weights[k] * (values[k] - values[0]);
  return values[0] + sum;
}

// A tangent by the delay time is a slope of the past, and so has a digit or two less.
double tangent_tolerance(double tolerance, double rtol, const double* tangents) {
  double largest = 0;
  for (std::size_t k = 0; k < nodes; ++k) largest = std::max(largest, std::abs(tangents[k]));
  return 30 * (tolerance + rtol * largest);
}

void Track::reset(std::size_t columns, double rtol) {
  columns_ = columns;
  rtol_ = rtol;
  dropped_pieces_ = dropped_stretches_ = 0;
  pieces_.clear();
  stretches_.assign(stretch_size(), 0);
  stretches_[0] = -window::never;
}

void Track::add_piece(const Piece& piece, const double* numbers) {
  pieces_.insert(pieces_.end(), {piece.begin, piece.length, piece.end, piece.tolerance});
  pieces_.insert(pieces_.end(), numbers, numbers + columns_ * nodes);
}

void Track::add_stretch(double time, std::span<const double> shifts) {
  stretches_.insert(stretches_.end(), {time, static_cast<double>(pieces())});
  stretches_.insert(stretches_.end(), shifts.begin(), shifts.end());
}

// Only once a quarter has gone stale, so that moving the rest costs little.
void Track::forget_before(double time) {
  const std::size_t count = (pieces() - dropped_pieces_) / 4;
  if (count < 4 || !(piece(dropped_pieces_ + count).end < time)) return;
  pieces_.erase(pieces_.begin(),
                pieces_.begin() + static_cast<std::ptrdiff_t>(count * piece_size()));
  dropped_pieces_ += count;
  std::size_t kept = dropped_stretches_;
  while (kept + 1 < stretches() && first_of(kept + 1) == dropped_pieces_) ++kept;
  const auto stale = static_cast<std::ptrdiff_t>((kept - dropped_stretches_) * stretch_size());
  stretches_.erase(stretches_.begin(), stretches_.begin() + stale);
  dropped_stretches_ = kept;
}

Track::Piece Track::piece(std::size_t i) const {
  const double* const head = piece_at(i);
  return {head[0], head[1], head[2], head[3]};
}

std::size_t Track::first_of(std::size_t stretch) const {
  if (stretch == stretches()) return pieces();
  return std::max(static_cast<std::size_t>(stretch_at(stretch)[1]), dropped_pieces_);
}

std::size_t Track::find(double time, std::size_t first, std::size_t last) const {
  while (first < last) {
    const std::size_t middle = (first + last) / 2;
    if (piece(middle).end > time) {
      last = middle;
    } else {
      first = middle + 1;
    }
  }
  return first;
}

void Track::lay(std::size_t first, std::size_t last, double* slots) const {
  const double begin = piece(first).begin;
  const double length = (piece(last).begin - begin) + piece(last).length;
  slots[window::begin] = begin;
  slots[window::per_length] = length > 0 ? 1 / length : 0;
  slots[window::end] = piece(last).end;
  slots[window::first_piece] = static_cast<double>(first);
  for (std::size_t k = 0; k < nodes; ++k) {
    slots[window::places + k] = fractions[k];
    if (first == last) continue;
    const double offset = fractions[k] * length;
    const std::size_t i = find(begin + offset, first, last);
    const double fraction = (offset - (piece(i).begin - begin)) / piece(i).length;
    slots[window::places + k] = 2 * static_cast<double>(i - first) + std::clamp(fraction, 0.0, 1.0);
  }
}

Nodal Track::read(const double* slots, std::size_t which) const {
  Nodal values;
  for (std::size_t k = 0; k < nodes; ++k) {
    const double place = slots[window::places + k], later = std::floor(place / 2);
    const auto i = static_cast<std::size_t>(slots[window::first_piece] + later);
    values[k] = weighted(lagrange_weights(place - 2 * later), column(i, which));
  }
  return values;
}

bool Track::fits(std::size_t first, std::size_t last, double share) const {
  if (piece(first).length == 0) return false;
  std::array<double, window::slot_count> slots;
  lay(first, last, slots.data());
  for (std::size_t c = 0; c < columns_; ++c) {
    const Nodal values = read(slots.data(), c);
    for (std::size_t i = first; i <= last; ++i) {
      const Piece part = piece(i);
      const double allowed =
          share *
          (c == 0 ? part.tolerance : tangent_tolerance(part.tolerance, rtol_, values.data()));
      // A piece that is a small part of the window has little to add between its ends.
      const std::size_t stride = part.length * slots[window::per_length] < 0.03 ? nodes - 1 : 1;
      for (std::size_t k = 0; k < nodes; k += stride) {
        const double offset = (part.begin - slots[window::begin]) + fractions[k] * part.length;
        const Nodal weights = lagrange_weights(offset * slots[window::per_length]);
        if (!(std::abs(weighted(weights, values.data()) - column(i, c)[k]) <= allowed))
          return false;
      }
    }
  }
  return true;
}

void Track::open(std::size_t stretch, double moment, bool forward, double* slots) const {
  constexpr std::size_t most_behind = 64;
  const std::size_t lowest = first_of(stretch), highest = first_of(stretch + 1) - 1;
  std::size_t first = find(std::max(moment, time_of(stretch)), lowest, highest), last = first;
  if (forward) {
    last += furthest(highest - last, [&](std::size_t n) { return fits(first, last + n, 1); });
  }
  if (!forward) {
    first -= furthest(first - lowest, [&](std::size_t n) { return fits(first - n, last, 1); });
  } else if (last + 1 == pieces()) {
    // It may have to be continued into the present step, which takes a long and close fit.
    first -= furthest(std::min(first - lowest, most_behind),
                      [&](std::size_t n) { return fits(first - n, last, 0.01); });
  }
  lay(first, last, slots);
  slots[window::stretch] = static_cast<double>(stretch);
  slots[window::renewal] = forward ? 0.5 * (moment + slots[window::end]) : window::never;
}

void Track::save(march::Record& snapshot) const {
  for (const std::vector<double>* numbers : {&pieces_, &stretches_}) {
    snapshot.push(*numbers);
    snapshot.push(static_cast<double>(numbers->size()));
  }
  snapshot.push(static_cast<double>(dropped_pieces_));
  snapshot.push(static_cast<double>(dropped_stretches_));
}

void Track::restore(march::Record& snapshot) {
  dropped_stretches_ = static_cast<std::size_t>(snapshot.pop());
  dropped_pieces_ = static_cast<std::size_t>(snapshot.pop());
  for (std::vector<double>* numbers : {&stretches_, &pieces_}) {
    numbers->resize(static_cast<std::size_t>(snapshot.pop()));
    snapshot.pop(*numbers);
  }
}

}  // namespace saltus::ode
