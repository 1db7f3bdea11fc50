#include "study/guarantees/guarantees.hpp"

#include <fmt/format.h>

#include "report/write.hpp"
#include "study/model_kind.hpp"

namespace saltus::study {
namespace {

report::Guarantee::Box spans_of(const certify::Box& box) {
  report::Guarantee::Box spans(box.size());
  for (std::size_t i = 0; i < box.size(); ++i) spans[i] = {box[i].lower(), box[i].upper()};
  return spans;
}

}  // namespace

void warn_of_domain(const std::string& function, std::vector<std::string>& warnings) {
  if (function.empty()) return;
  warnings.push_back(
      fmt::format("the box may leave the domain of {}, so the result holds only where the model is "
                  "defined; narrow the ranges, or keep its argument inside with max()",
                  function));
}

void Inquiry::add_boxes(const std::vector<certify::Box>& inside,
                        const certify::Paving& paving) const {
  std::ranges::transform(inside, std::back_inserter(result.inside), spans_of);
  std::ranges::transform(paving.open, std::back_inserter(result.open), spans_of);
  result.inside_share = certify::share_of(paving.holding, box);
  result.open_share = certify::share_of(paving.open, box);
  warn_of_domain(paving.doubt, result.warnings);
}

report::Guarantee guarantee(const std::string& command, const std::filesystem::path& file,
                            const std::vector<std::string>& overrides,
                            const std::filesystem::path& folder, std::size_t threads,
                            const Supplied& supplied, const Control& control) {
  Node root = read_case(file, overrides, supplied);
  const Node* const own = root.find(command);
  const Node table = own != nullptr ? *own : Node{.path = command, .where = root.where};
  const bool proves = command == "prove", has_constraints = root.find("constraints") != nullptr;
  const bool paves = !proves && table.find("error") != nullptr;
  using Keys = std::vector<std::string>;
  table.allow(proves  ? Keys{"always", "final", "time_limit"}
              : paves ? Keys{"error", "resolution", "time_limit"}
                      : Keys{"outputs", "pieces", "samples", "error", "time_limit"});
  if (proves) {
    // A claim is Modelica, which another kind would refuse for a worse reason.
    if (supplied.own || kind_of_model(root) != "modelica" ||
        root.find("model")->find("surrogate") != nullptr)
      table.locate([] { certify::refuse("it is no Modelica model"); });
    state_claims(table, root);
  }
  const Case study =
      build_case(std::move(root), file, overrides, {.threads = threads, .sweeps = true}, supplied);
  require_output_folder(study, folder);

  const Node* const limit = table.find("time_limit");
  report::Guarantee result{.overrides = overrides, .warnings = study.warnings};
  result.heading.title = study.problem.model->signature().name;
  result.heading.command = command;
  result.heading.case_name = file.filename().string();
  if (has_constraints)
    result.warnings.emplace_back(
        "[constraints] is not read here, so the result is for the whole box");
  table.locate([&] {
    const Inquiry inquiry{study,
                          table,
                          certify::box_of(study.problem),
                          {limit != nullptr ? limit->as_positive() : 60, study.threads, control},
                          result};
    result.box = spans_of(inquiry.box);
    for (std::size_t j = 0; j < inquiry.box.size(); ++j)
      result.names.push_back(study.problem.label(j));
    result.settings = {{command + ".time_limit", inquiry.limits.seconds}};
    (proves ? prove : paves ? find_consistent : enclose_outputs)(inquiry);
    result.seconds = {study.load_seconds, 0, inquiry.limits.elapsed()};
  });
  if (control.cancelled()) result.status = march::Status::interrupted;
  report::write_files(result, folder);
  return result;
}

}  // namespace saltus::study
