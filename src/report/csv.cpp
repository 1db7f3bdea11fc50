#include <algorithm>
#include <cmath>

#include "report/cells.hpp"
#include "report/format.hpp"
#include "report/steering.hpp"
#include "report/traces.hpp"

namespace saltus::report {
namespace {

std::string header(const Findings& findings) {
  UniqueNames names;
  std::string line = names.claim("time");
  if (findings.several_experiments()) names.reserve("experiment");
  for (const std::size_t i : findings.outputs) {
    line += ',' + quote(names.claim(inert(findings.signature.outputs[i].name)));
  }
  return line + (findings.several_experiments() ? ",experiment\n" : "\n");
}

/// Just before `time`, or from it on.
double value_at(const march::Input& input, double time, bool before) {
  const auto& times = input.time;
  const auto next =
      before ? std::ranges::lower_bound(times, time) : std::ranges::upper_bound(times, time);
  if (next == times.begin()) return input.value.front();
  const auto k = static_cast<std::size_t>(next - times.begin());
  if (next == times.end() || input.hold == march::Hold::step) return input.value[k - 1];
  return std::lerp(input.value[k - 1], input.value[k], (time - next[-1]) / (*next - next[-1]));
}

}  // namespace

// Two rows at one time are a jump, so one table with linear interpolation holds every kind.
void write_controls(const Findings& findings, StagedFile& file) {
  std::vector<march::Input> inputs;
  inputs.reserve(findings.result.controls.size());
  for (const ControlCurve& curve : findings.result.controls) inputs.push_back(corners_of(curve));
  const double start = inputs[0].time.front(), stop = inputs[0].time.back();
  for (const march::Input& input : findings.result.problem.experiments[0].inputs) {
    const auto& declared = findings.signature.inputs;
    if (!std::ranges::find(declared, input.name, &march::Variable::name)->hidden) {
      inputs.push_back(input);
    }
  }
  std::string out = "time";
  std::set<double> times;
  for (const march::Input& input : inputs) {
    out += ',' + quote(inert(input.name));
    for (const double time : input.time) times.insert(std::clamp(time, start, stop));
  }
  out += '\n';
  std::string last;
  for (const double time : times) {
    for (const bool before : {time > start, time == stop}) {
      std::string row;
      append(row, time);
      for (const march::Input& input : inputs) append(row += ',', value_at(input, time, before));
      if (row != last) out += (last = row) + '\n';
    }
  }
  file.write(out);
}

void write_csv(const Findings& findings, StagedFile& file) {
  constexpr std::size_t chunk = std::size_t{1} << 18;
  const std::size_t width = findings.signature.outputs.size();
  std::string out = header(findings);
  for (std::size_t e = 0; e < findings.runs.size(); ++e) {
    const march::Trace& trace = findings.runs[e].trace;
    const std::string ending = findings.several_experiments()
                                   ? ',' + quote(inert(findings.experiment_names[e])) + '\n'
                                   : "\n";
    for (std::size_t row = 0; row < trace.time.size(); ++row) {
      append(out, trace.time[row]);
      for (const std::size_t i : findings.outputs) {
        out += ',';
        append(out, trace.values[row * width + i]);
      }
      out += ending;
      if (out.size() >= chunk) {
        file.write(out);
        out.clear();
      }
    }
  }
  file.write(out);
}

}  // namespace saltus::report
