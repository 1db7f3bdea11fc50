#include "report/cells.hpp"
#include "report/guarantee/guarantee.hpp"
#include "report/json_object.hpp"
#include "report/staged_file.hpp"
#include "report/write.hpp"

namespace saltus::report {
namespace {

using Span = Guarantee::Span;

Json pair_of(const Span& span) { return Json::array({span.low, span.high}); }

void add_cells(std::string& out, const Span& span) {
  for (const double end : {span.low, span.high})
    append(out += ',', span.low <= span.high ? end : NAN);
}

std::string headings(const std::string& name) {
  return ',' + quote(inert(name + ".min")) + ',' + quote(inert(name + ".max"));
}

std::string bounds_csv(const Guarantee& found) {
  std::string out = "time";
  for (const Guarantee::Output& output : found.outputs)
    out += headings(output.name) + headings(output.name + ".sampled");
  for (std::size_t k = 0; k < found.times.size(); ++k) {
    append(out += '\n', found.times[k]);
    for (const Guarantee::Output& output : found.outputs) {
      add_cells(out, output.enclosed[k]);
      add_cells(out, output.sampled[k]);
    }
  }
  return out + '\n';
}

std::string boxes_csv(const Guarantee& found) {
  std::string out = "kind";
  for (const std::string& name : found.names) out += headings(name);
  for (const auto* boxes : {&found.inside, &found.open}) {
    for (const Guarantee::Box& box : *boxes) {
      out += boxes == &found.open ? "\nopen" : "\ninside";
      for (const Span& side : box) add_cells(out, side);
    }
  }
  return out + '\n';
}

}  // namespace

Guarantee::Box Guarantee::hull() const {
  Box all(inside.empty() && open.empty() ? 0 : names.size());
  for (const auto* list : {&inside, &open}) {
    for (const Box& each : *list) {
      for (std::size_t i = 0; i < all.size(); ++i)
        all[i] = {std::min(all[i].low, each[i].low), std::max(all[i].high, each[i].high)};
    }
  }
  return all;
}

std::string to_json(const Guarantee& found) {
  Object json, bounds, sampled, extremes, hull, point;
  json.add("format", 1);
  json.add("command", found.heading.command);
  json.add("status", found.status == march::Status::ok       ? "ok"
                     : found.status == march::Status::failed ? "failed"
                                                             : "stalled");
  if (found.status == march::Status::interrupted) json.add("interrupted", true);
  if (!found.failure.empty()) json.add("failure", found.failure);
  json.add("answer", found.answer);
  for (const Guarantee::Output& output :
       found.is_whole ? std::span(found.outputs) : std::span<const Guarantee::Output>()) {
    bounds.add(output.name, pair_of(output.enclosed.back()));
    sampled.add(output.name, pair_of(output.sampled.back()));
    extremes.add(output.name, pair_of(output.extremes));
  }
  if (!found.times.empty()) json.add("valid_until", found.times.back());
  const Guarantee::Box around = found.hull();
  for (std::size_t i = 0; i < around.size(); ++i) hull.add(found.names[i], pair_of(around[i]));
  for (std::size_t i = 0; i < found.counterexample.size(); ++i)
    point.add(found.names[i], found.counterexample[i]);
  json.add_unless_empty("bounds", std::move(bounds));
  json.add_unless_empty("sampled", std::move(sampled));
  json.add_unless_empty("extremes", std::move(extremes));
  json.add_unless_empty("hull", std::move(hull));
  json.add_unless_empty("counterexample", std::move(point));
  if (found.violated_at) json.add("violated_at", *found.violated_at);
  json.add("boxes", {{"tried", found.boxes},
                     {"inside_share", found.inside_share},
                     {"open_share", found.open_share}});
  return finish_json(json, found.settings, found.overrides, found.seconds, found.warnings);
}

void write_files(const Guarantee& found, const std::filesystem::path& folder) {
  make_folder(folder);
  write_together(folder, {found.outputs.empty() ? std::pair("boxes.csv", boxes_csv(found))
                                                : std::pair("bounds.csv", bounds_csv(found)),
                          {"report.html", to_html(found)},
                          {"result.json", to_json(found)}});
}

}  // namespace saltus::report
