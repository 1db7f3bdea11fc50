#include <algorithm>

#include "report/json_object.hpp"
#include "report/staged_file.hpp"
#include "report/training/training.hpp"
#include "report/write.hpp"

namespace saltus::report {

double Training::share_within(double sigmas) const {
  return static_cast<double>(std::ranges::upper_bound(deviations, sigmas) - deviations.begin()) /
         static_cast<double>(deviations.size());
}

std::string to_json(const Training& training) {
  Object json, inputs, outputs, parameters;
  const bool is_interrupted = training.status == march::Status::interrupted;
  json.add("format", 1);
  json.add("command", "train");
  json.add("status", is_interrupted ? "failed" : "ok");
  if (is_interrupted) json.add("interrupted", true);
  json.add("surrogates", training.files);
  json.add("samples", {{"count", training.samples},
                       {"held_out", training.held_out},
                       {"left_out", training.left_out}});
  json.add("resumed", training.has_resumed);
  for (const Training::Input& input : training.inputs)
    inputs.add(input.name, {{"min", input.min}, {"max", input.max}, {"unit", input.unit}});
  for (const Training::Output& output : training.outputs)
    outputs.add(output.name,
                {{"rms", output.error}, {"share", output.share}, {"unit", output.unit}});
  for (const auto& [name, value] : training.parameters) parameters.add(name, value);
  json.add_unless_empty("inputs", std::move(inputs));
  json.add_unless_empty("held_out", std::move(outputs));
  json.add_unless_empty("parameters", std::move(parameters));
  if (!training.deviations.empty())
    json.add("calibration", {{"within_1_std", training.share_within(1)},
                             {"within_2_std", training.share_within(2)}});
  if (training.false_alarms)
    json.add("guard",
             {{"false_alarms", *training.false_alarms}, {"rejected_by_round", training.rejected}});
  Json members = Json::array();
  for (const Training::Curve& curve : training.curves)
    members.push_back({{"epochs", curve.epochs},
                       {"iterations", curve.iterations},
                       {"held_out_loss", curve.best}});
  json.add("members", std::move(members));
  return finish_json(json, training.settings, training.overrides, training.seconds,
                     training.warnings);
}

void write_files(const Training& training, const std::filesystem::path& folder,
                 std::vector<std::pair<std::string, std::string>> files) {
  make_folder(folder);
  files.emplace_back("report.html", to_html(training));
  files.emplace_back("result.json", to_json(training));
  write_together(folder, files);
}

}  // namespace saltus::report
