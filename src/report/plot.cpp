#include "report/plot.hpp"

#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <numeric>
#include <random>
#include <utility>

#include "report/format.hpp"

namespace saltus::report {
namespace {

constexpr double left = 62;
constexpr double right_margin = 22;
constexpr double top = 22;
constexpr double strip_gap = 28;
constexpr double strip_height = 62;
constexpr double footer = 44;

double horizontal(const Plot& plot, double value) {
  return left + plot.x.fraction(value) * plot.inner_width();
}

struct Frame {
  const Plot& plot;
  const Axis& y;
  double upper = 0;
  double lower = 0;

  double vertical(double value) const { return lower - y.fraction(value) * (lower - upper); }
};

/// The rows worth drawing: in each column of the plot, the lowest and the highest. A line also
/// keeps the rows by which it enters and leaves, and a gap. Points keep a random sample, and have
/// wide columns, or else their extremes would look like two bands in the noise.
std::vector<std::size_t> thinned(const Series& series, const Plot& plot) {
  const std::size_t count = series.y.size();
  if (count <= most_points) {
    std::vector<std::size_t> all(count);
    std::iota(all.begin(), all.end(), std::size_t{0});
    return all;
  }
  const bool line = series.style == Series::Style::line;
  const std::size_t stride = (count + most_points - 1) / most_points;
  const auto column = [&](std::size_t i) {
    return std::floor(horizontal(plot, series.x[i]) / (line ? 1 : 12));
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
      if (!line && random() % stride == 0) kept.push_back(end);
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
std::string path_of(const Series& series, const Frame& frame) {
  // The shortest form of a rounded number is much quicker to write than a fixed precision.
  const auto rounded = [](double value) { return std::round(10 * value) / 10; };
  std::string path;
  bool joined = false;
  for (const std::size_t i : thinned(series, frame.plot)) {
    const bool finite = std::isfinite(series.x[i]) && std::isfinite(series.y[i]);
    if (finite) {
      fmt::format_to(std::back_inserter(path), FMT_COMPILE("{}{} {}{}"), joined ? 'L' : 'M',
                     rounded(horizontal(frame.plot, series.x[i])),
                     rounded(frame.vertical(series.y[i])), joined ? "" : "h0");
    }
    joined = finite && series.style == Series::Style::line;
  }
  return path;
}

/// Shows the last of `paths`, and holds them all for the slider if they differ.
std::string draw_path(const std::string& css_class, const std::vector<std::string>& paths) {
  if (std::ranges::all_of(paths, [&](const std::string& path) { return path == paths.back(); })) {
    if (paths.empty() || paths.back().empty()) return {};
    return fmt::format("<path class='{}' d='{}'/>", css_class, paths.back());
  }
  return fmt::format("<path class='{}' d='{}' data-frames='{}'/>", css_class, paths.back(),
                     fmt::join(paths, "|"));
}

std::string draw_series(const Series& series, const Frame& frame) {
  std::vector<std::string> paths;
  paths.reserve(series.frames.size());
  for (const Points& points : series.frames) {
    paths.push_back(path_of({series.style, points.x, points.y}, frame));
  }
  if (paths.empty()) paths.push_back(path_of(series, frame));
  constexpr std::array styles{"line", "measured", "points"};
  std::string css_class = styles.at(static_cast<std::size_t>(series.style));
  if (series.style != Series::Style::line && series.y.size() > 150) css_class += " dense";
  if (!series.css_class.empty()) css_class += ' ' + series.css_class;
  return draw_path(css_class, paths);
}

std::string draw_band(const Band& band, const Frame& frame) {
  std::string forth;
  std::vector<std::string> back;
  for (std::size_t i = 0; i < band.x.size(); ++i) {
    if (!std::isfinite(band.low[i] + band.high[i])) continue;
    const double x = horizontal(frame.plot, band.x[i]);
    forth += fmt::format("{:.1f} {:.1f} ", x, frame.vertical(band.low[i]));
    back.push_back(fmt::format("{:.1f} {:.1f}", x, frame.vertical(band.high[i])));
  }
  return forth.empty() ? ""
                       : fmt::format("<path class='band{}' d='M{}{}Z'/>",
                                     band.css_class.empty() ? "" : " " + band.css_class, forth,
                                     fmt::join(back.rbegin(), back.rend(), " "));
}

std::string draw_cursor(const Frame& frame) {
  std::vector<std::string> paths;
  paths.reserve(frame.plot.cursor.size());
  for (const double time : frame.plot.cursor) {
    paths.push_back(
        fmt::format("M{:.1f} {}V{}", horizontal(frame.plot, time), frame.upper, frame.lower));
  }
  return draw_path("cursor", paths);
}

std::string label(double x, double y, std::string_view anchor, std::string_view text) {
  if (text.empty()) return {};
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>", x, y, anchor,
                     escape_html(text));
}

/// Lines across the panel while they are few; short marks along its top once they would hide it,
/// or a slider's cursor.
std::string draw_events(const std::vector<double>& events, std::string_view css_class,
                        const Frame& frame) {
  const bool few = events.size() <= (frame.plot.cursor.empty() ? 40U : 8U);
  std::string path;
  double previous = -1;
  for (const double time : events) {
    const double x = horizontal(frame.plot, time);
    if (!(std::abs(x - previous) >= 1)) continue;
    path += fmt::format("M{:.1f} {}V{}", x, frame.upper, few ? frame.lower : frame.upper + 6);
    previous = x;
  }
  if (path.empty()) return {};
  return fmt::format("<path class='{}{}' d='{}'/>", css_class, few ? " few" : "", path);
}

std::string draw_panel(const Plot& plot, const Panel& panel, double upper, double height) {
  const Frame frame{plot, panel.y, upper, upper + height};
  const double right = left + plot.inner_width();
  std::string grid;
  std::string out;
  for (const Tick& tick : panel.y.ticks) {
    const double y = frame.vertical(tick.value);
    grid += fmt::format("M{} {:.1f}H{}", left, y, right);
    out += label(left - 7, y + 4, "end", tick.label);
  }
  for (const Tick& tick : plot.x.ticks) {
    const double x = horizontal(plot, tick.value + plot.x.origin);
    grid += fmt::format("M{:.1f} {}V{}", x, frame.upper, frame.lower);
  }
  out += fmt::format("<path class='grid' d='{}'/>", grid);
  out += fmt::format("<rect class='frame' x='{}' y='{}' width='{}' height='{}'/>", left, upper,
                     right - left, height);
  const bool both = !panel.label.empty() && !panel.y.note.empty();
  out += label(left, upper - 7, "start", panel.label + (both ? ", " : "") + panel.y.note);

  if (&panel == &plot.main) {
    out += draw_events(plot.events, "event", frame) + draw_events(plot.stalls, "stall", frame) +
           draw_cursor(frame);
  } else {
    out += fmt::format("<path class='zero' d='M{} {:.1f}H{}'/>", left, frame.vertical(0), right);
  }
  if (plot.end && std::isfinite(*plot.end)) {
    out += fmt::format("<path class='end' d='M{:.1f} {}V{}'/>", horizontal(plot, *plot.end),
                       frame.upper, frame.lower);
  }
  std::string drawn;
  for (const Band& band : panel.bands) drawn += draw_band(band, frame);
  for (const Series& series : panel.series) drawn += draw_series(series, frame);
  if (drawn.empty()) {
    drawn = label((left + right) / 2, upper + height / 2, "middle", "no finite values");
  }
  return out + drawn;
}

}  // namespace

double Plot::inner_width() const { return width - left - right_margin; }

Panel residual_panel(Range range) {
  const double size = std::max(-range.low, range.high);
  Axis axis = linear_axis({-size, size}, 3, 0.12);
  if (axis.ticks.size() > 3) {
    axis.ticks = {axis.ticks.front(), axis.ticks[axis.ticks.size() / 2], axis.ticks.back()};
  }
  return {std::move(axis), "model − measured"};
}

std::string to_svg(const Plot& plot) {
  double bottom = top + plot.height;
  std::string body = draw_panel(plot, plot.main, top, plot.height);
  if (plot.residuals) {
    body += draw_panel(plot, *plot.residuals, bottom + strip_gap, strip_height);
    bottom += strip_gap + strip_height;
  }
  for (const Tick& tick : plot.x.ticks) {
    body += label(horizontal(plot, tick.value + plot.x.origin), bottom + 18, "middle", tick.label);
  }
  body += label(left + plot.inner_width() / 2, bottom + 38, "middle",
                plot.x_label + (plot.x.note.empty() ? "" : ", " + plot.x.note));
  return fmt::format("<svg viewBox='0 0 {} {}' role='img' aria-label='{}'>{}</svg>", plot.width,
                     bottom + footer, escape_html(plot.title), body);
}

}  // namespace saltus::report
