#include <fmt/format.h>

#include "study/guarantees/guarantees.hpp"

namespace saltus::study {
namespace {

const std::vector<std::string> claims{"constraints.path.left", "constraints.final.left"};

// Looks for a run in which a claim fails.
class Refuter {
 public:
  Refuter(const Inquiry& inquiry, const std::vector<certify::Course>& courses)
      : inquiry_(inquiry),
        courses_(courses),
        evaluator_(inquiry.study.problem, {inquiry.limits.control.cancel}) {}

  bool refutes(std::span<const double> point) {
    ++inquiry_.result.samples;
    const std::optional<double> time = first_failure(point);
    if (!time) return false;
    // The run's own error may be all that breaks the claim.
    const certify::Limits brief{inquiry_.limits.seconds / 20, 1, {inquiry_.limits.control.cancel}};
    if (certify::prove(courses_, {point.begin(), point.end()}, brief, [](auto /*point*/) {
          return false;
        }).failing.empty())
      return false;
    inquiry_.result.counterexample.assign(point.begin(), point.end());
    inquiry_.result.violated_at = time;
    return true;
  }

 private:
  std::optional<double> first_failure(std::span<const double> point) {
    const std::vector<march::Variable>& outputs = inquiry_.study.problem.model->signature().outputs;
    const auto place = [&](std::size_t k) -> std::size_t {
      return std::ranges::find(outputs, claims[k], &march::Variable::name) - outputs.begin();
    };
    for (const march::Run& run : evaluator_.evaluate(point, {.trace = true}).runs) {
      for (std::size_t row = 0, always = place(0); row < run.trace.time.size(); ++row) {
        if (run.trace.values[row * outputs.size() + always] == 0) return run.trace.time[row];
      }
      if (!run.final.empty() && run.final[place(1)] == 0) return run.end_time;
    }
    return std::nullopt;
  }

  const Inquiry& inquiry_;
  const std::vector<certify::Course>& courses_;
  march::Evaluator evaluator_;
};

}  // namespace

void state_claims(const Node& table, Node& root) {
  if (table.find("always") == nullptr && table.find("final") == nullptr)
    table.fail(
        "there is nothing to prove; add [prove] with 'always' or 'final', as in always = \"level "
        "<= 10\"");
  // The keys of a fit could clash with these constraints.
  std::erase_if(root.children,
                [](const Node& each) { return each.key == "constraints" || each.key == "fit"; });
  Node& constraints = root.children.emplace_back();
  constraints.key = constraints.path = "constraints";
  for (const std::string key : {"path", "final"}) {
    const Node* const claim = table.find(key == "path" ? "always" : key);
    Node& entry = constraints.children.emplace_back();
    entry.kind = Node::Kind::text;
    entry.key = key;
    entry.path = "constraints." + key;
    entry.where = claim != nullptr ? claim->where : table.where;
    entry.text =
        fmt::format("(if {} then 1 else 0) >= 1", claim != nullptr ? claim->as_text() : "true");
  }
}

void prove(const Inquiry& inquiry) {
  const std::vector<certify::Course> courses = certify::make_courses(inquiry.study.problem, claims);
  report::Guarantee& result = inquiry.result;
  Refuter refuter(inquiry, courses);
  const std::size_t n = inquiry.box.size();
  bool is_refuted = false;
  for (std::size_t corner = 0; n < 7 && corner >> n == 0 && !is_refuted; ++corner) {
    std::vector<double> point(n);
    for (std::size_t i = 0; i < n; ++i)
      point[i] = (corner >> i) % 2 == 0 ? inquiry.box[i].lower() : inquiry.box[i].upper();
    is_refuted = refuter.refutes(point);
  }
  certify::Paving paving;
  if (!is_refuted)
    paving = certify::prove(courses, inquiry.box, inquiry.limits,
                            [&](auto point) { return refuter.refutes(point); });
  result.boxes = paving.boxes;
  paving.open.insert(paving.open.end(), paving.failing.begin(), paving.failing.end());
  if (result.violated_at) {
    result.answer = "counterexample";
    result.headline = "The claim is false";
    result.failure =
        fmt::format("the claim fails at time {:.8g} in a run with the counterexample's parameters",
                    *result.violated_at);
  } else {
    inquiry.add_boxes({}, paving);
    result.answer = paving.open.empty() ? "proved" : "unknown";
    result.headline = paving.open.empty() ? "The claim is proved for the whole box"
                                          : "The claim is neither proved nor refuted";
    if (paving.open.empty()) return;
    result.failure = fmt::format(
        "{:.3g}% of the box is left open, and boxes.csv lists it; {}leave the claim a margin",
        100 * result.open_share, inquiry.limits.are_reached() ? "raise prove.time_limit, or " : "");
  }
  result.status = march::Status::failed;
}

}  // namespace saltus::study
