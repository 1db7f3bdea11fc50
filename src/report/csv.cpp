#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/format.hpp"
#include "report/steering.hpp"
#include "report/traces.hpp"

namespace saltus::report {
namespace {

/// A spreadsheet runs text that starts like a formula, quoted or not, unless an apostrophe leads.
std::string inert(std::string_view name) {
  const std::string text = printable(name);
  const std::size_t first = text.find_first_not_of(' ');
  const bool formula = first != std::string::npos && text.find_first_of("=+-@") == first;
  return formula ? '\'' + text : text;
}

std::string quote(const std::string& text) {
  if (text.find_first_of(",;\" ") == std::string::npos) return text;
  std::string out = "\"";
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  return out + '"';
}

std::string header(const Findings& findings) {
  UniqueNames names;
  std::string line = names.claim("time");
  if (findings.several_experiments()) names.reserve("experiment");
  for (const std::size_t i : findings.outputs) {
    line += ',' + quote(names.claim(inert(findings.signature.outputs[i].name)));
  }
  return line + (findings.several_experiments() ? ",experiment\n" : "\n");
}

void append(std::string& out, double value) {
  if (std::isnan(value)) value = std::abs(value);  // Not "-nan".
  std::array<char, 32> digits;
  out.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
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
