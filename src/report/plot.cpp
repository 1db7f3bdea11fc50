#include "report/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "report/format.hpp"

namespace saltus::report {
namespace {

constexpr double width = 500;
constexpr double left = 62;
constexpr double right = width - 22;
constexpr double top = 22;
constexpr double main_height = 190;
constexpr double strip_gap = 28;
constexpr double strip_height = 62;
constexpr double footer = 44;

double horizontal(const Axis& x, double value) { return left + x.fraction(value) * (right - left); }

struct Frame {
  const Axis& x;
  const Axis& y;
  double upper = 0;
  double lower = 0;

  double vertical(double value) const { return lower - y.fraction(value) * (lower - upper); }
};

/// The rows worth drawing: in each column of the plot, the lowest and the highest. A line also
/// keeps the rows by which it enters and leaves, and a gap. Points keep a random sample, and have
/// wide columns, or else their extremes would look like two bands in the noise.
std::vector<std::size_t> thinned(const Series& series, const Axis& x) {
  const std::size_t count = series.y.size();
  const bool line = series.style == Series::Style::line;
  const std::size_t stride = (count + most_points - 1) / most_points;
  const auto column = [&](std::size_t i) {
    return std::floor(horizontal(x, series.x[i]) / (line ? 1 : 12));
  };
  std::minstd_rand random;  // A regular sample would alias a periodic signal.
  std::vector<std::size_t> kept;
  for (std::size_t first = 0, end = 0; first < count; first = end) {
    const double position = column(first);
    std::size_t lowest = first;
    std::size_t highest = first;
    std::size_t gap = first;
    do {
      const double value = series.y[end];
      if (std::isfinite(value)) {
        if (!std::isfinite(series.y[lowest]) || value < series.y[lowest]) lowest = end;
        if (!std::isfinite(series.y[highest]) || value > series.y[highest]) highest = end;
      } else {
        gap = end;
      }
      if (stride == 1 || (!line && random() % stride == 0)) kept.push_back(end);
      ++end;
    } while (end < count && column(end) == position);
    kept.insert(kept.end(), {lowest, highest});
    if (line) kept.insert(kept.end(), {first, gap, end - 1});
  }
  std::ranges::sort(kept);
  kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
  return kept;
}

/// A point is a stroke of no length with round caps, so a lone value in a line shows too.
std::string draw_series(const Series& series, const Frame& frame) {
  std::string path;
  bool joined = false;
  for (const std::size_t i : thinned(series, frame.x)) {
    const bool finite = std::isfinite(series.x[i]) && std::isfinite(series.y[i]);
    if (finite) {
      path += fmt::format("{}{:.1f} {:.1f}{}", joined ? 'L' : 'M', horizontal(frame.x, series.x[i]),
                          frame.vertical(series.y[i]), joined ? "" : "h0");
    }
    joined = finite && series.style == Series::Style::line;
  }
  if (path.empty()) return {};
  constexpr std::array styles{"line", "measured", "points"};
  const bool dense = series.style != Series::Style::line && series.y.size() > 150;
  return fmt::format("<path class='{}{}' d='{}'/>",
                     styles.at(static_cast<std::size_t>(series.style)), dense ? " dense" : "",
                     path);
}

std::string label(double x, double y, std::string_view anchor, std::string_view text) {
  if (text.empty()) return {};
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>", x, y, anchor,
                     escape_html(text));
}

/// Lines across the panel while they are few; short marks along its top once they would hide it.
std::string draw_events(const std::vector<double>& events, const Frame& frame) {
  const bool few = events.size() <= 40;
  std::string path;
  double previous = -1;
  for (const double time : events) {
    const double x = horizontal(frame.x, time);
    if (!(std::abs(x - previous) >= 1)) continue;
    path += fmt::format("M{:.1f} {}V{}", x, frame.upper, few ? frame.lower : frame.upper + 6);
    previous = x;
  }
  if (path.empty()) return {};
  return fmt::format("<path class='event{}' d='{}'/>", few ? " few" : "", path);
}

std::string draw_panel(const Plot& plot, const Panel& panel, double upper, double height) {
  const Frame frame{plot.x, panel.y, upper, upper + height};
  std::string grid;
  std::string out;
  for (const Tick& tick : panel.y.ticks) {
    const double y = frame.vertical(tick.value);
    grid += fmt::format("M{} {:.1f}H{}", left, y, right);
    out += label(left - 7, y + 4, "end", tick.label);
  }
  for (const Tick& tick : plot.x.ticks) {
    const double x = horizontal(plot.x, tick.value + plot.x.origin);
    grid += fmt::format("M{:.1f} {}V{}", x, frame.upper, frame.lower);
  }
  out += fmt::format("<path class='grid' d='{}'/>", grid);
  out += fmt::format("<rect class='frame' x='{}' y='{}' width='{}' height='{}'/>", left, upper,
                     right - left, height);
  const bool both = !panel.label.empty() && !panel.y.note.empty();
  out += label(left, upper - 7, "start", panel.label + (both ? ", " : "") + panel.y.note);

  if (&panel == &plot.main) {
    out += draw_events(plot.events, frame);
  } else {
    out += fmt::format("<path class='zero' d='M{} {:.1f}H{}'/>", left, frame.vertical(0), right);
  }
  if (plot.end && std::isfinite(*plot.end)) {
    out += fmt::format("<path class='end' d='M{:.1f} {}V{}'/>", horizontal(plot.x, *plot.end),
                       frame.upper, frame.lower);
  }
  std::string drawn;
  for (const Series& series : panel.series) drawn += draw_series(series, frame);
  if (drawn.empty()) {
    drawn = label((left + right) / 2, upper + height / 2, "middle", "no finite values");
  }
  return out + drawn;
}

}  // namespace

std::string to_svg(const Plot& plot) {
  double bottom = top + main_height;
  std::string body = draw_panel(plot, plot.main, top, main_height);
  if (plot.residuals) {
    body += draw_panel(plot, *plot.residuals, bottom + strip_gap, strip_height);
    bottom += strip_gap + strip_height;
  }
  for (const Tick& tick : plot.x.ticks) {
    body +=
        label(horizontal(plot.x, tick.value + plot.x.origin), bottom + 18, "middle", tick.label);
  }
  body += label((left + right) / 2, bottom + 38, "middle",
                plot.x_label + (plot.x.note.empty() ? "" : ", " + plot.x.note));
  return fmt::format("<svg viewBox='0 0 {} {}' role='img' aria-label='{}'>{}</svg>", width,
                     bottom + footer, escape_html(plot.title), body);
}

}  // namespace saltus::report
