#include "fit/constraints/fences.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::fit {

Fences::Fences(const Constraints& constraints, double margin)
    : constraints_(constraints), margin_(margin) {
  for (const Grid& grid : constraints.grids) {
    for (std::size_t k = 1; k + 1 < grid.knots.size() && !grid.linear; ++k) {
      knots_.push_back(&grid.knots[k]);
    }
  }
}

bool Fences::notice(const Vector& values, const std::vector<Timing>& events) {
  constexpr double close_share = 0.02;  // Of a piece.
  constexpr int patience = 4;
  if (knots_.empty()) return false;
  const std::vector<Moment>& whole = constraints_.grids[0].knots;
  span_ = whole.back().at(values) - whole.front().at(values);
  for (auto& [pair, meeting] : meetings_) meeting.is_close = false;
  bool is_due = false;
  for (std::size_t e = 0; e < events.size(); ++e) {
    const auto distance = [&](const Moment* knot) {
      return std::abs(events[e].time - knot->at(values));
    };
    const auto nearest = std::ranges::min_element(knots_, {}, distance);
    const Moment* knot = *nearest;
    // The jump itself may be the event's cause.
    if (distance(knot) <= 1e-12 * span_) continue;
    if (knot->terms.empty() && norm(events[e].slopes) == 0) continue;
    const double side = events[e].time > knot->at(values) ? 1 : -1;
    const double piece = (knot[1].at(values) - knot[-1].at(values)) / 2;
    Meeting& meeting = meetings_[{e, nearest - knots_.begin()}];
    const bool has_crossed = std::exchange(meeting.side, side) == -side;
    meeting.is_close = !meeting.is_fenced && (has_crossed || distance(knot) < close_share * piece);
    is_due = (meeting.is_close && ++meeting.count >= patience) || is_due;
  }
  return is_due;
}

bool Fences::raise() {
  const std::size_t before = fences_.size();
  for (auto& [pair, meeting] : meetings_) {
    if (!std::exchange(meeting.is_close, false)) continue;
    meeting.is_fenced = true;
    fences_.push_back({pair, meeting.side});
  }
  return fences_.size() > before;
}

std::vector<Order> Fences::orders() const {
  std::vector<Order> orders;
  for (const Fence& fence : fences_) {
    const double weight = fence.side / span_;
    Order order{*knots_[fence.pair.second], fence.pair.first, weight};
    order.rest.constant = -weight * order.rest.constant - margin_;
    for (auto& term : order.rest.terms) term.second *= -weight;
    orders.push_back(std::move(order));
  }
  return orders;
}

bool Fences::cross(const std::vector<bool>& leans, double objective, double noise) {
  bool moved = false;
  for (std::size_t k = 0; k < fences_.size(); ++k) {
    if (!leans[k] || objective >= fences_[k].crossed_at - noise) continue;
    fences_[k].side = -fences_[k].side;
    fences_[k].crossed_at = objective;
    moved = true;
  }
  return moved;
}

}  // namespace saltus::fit
