#include <fmt/compile.h>

#include <array>
#include <cmath>

#include "report/format.hpp"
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

}  // namespace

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
