#include <cerrno>
#include <cstdio>
#include <cstring>
#include <exception>
#include <filesystem>
#include <new>

#include "cli/arguments.hpp"
#include "cli/terminal.hpp"
#include "report/write.hpp"
#include "study/commands.hpp"
#include "study/inspect.hpp"

namespace saltus::cli {
namespace {

constexpr int exit_fault = 1;
constexpr int exit_bad_input = 2;
constexpr int exit_numerical = 3;

report::Result perform(const Arguments& arguments, const study::Case& study, Control control) {
  ProgressLine line;
  if (ProgressLine::available()) {
    control.progress = [&](const Progress& progress) { line.show(progress); };
  }
  if (arguments.command == "run") return study::run(study, control);
  if (arguments.command == "fit") return study::fit(study, control);
  if (arguments.command == "check") return study::check(study, control);
  using enum march::Derivative;
  const auto mode = arguments.mode == "adjoint" ? adjoint : tangent;
  return study::grad(study, arguments.mode.empty() ? cheapest : mode, control);
}

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::runtime_error(std::string("cannot write to stdout: ") + std::strerror(errno));
  }
}

int conclude(const report::Result& result, const Arguments& arguments) {
  switch (result.status) {
    case march::Status::ok:
      break;
    case march::Status::stalled:
      if (!arguments.strict) break;
      tell(arguments.file + ": failed under --strict, because of the stall in the warnings above");
      return exit_numerical;
    case march::Status::failed:
      tell(arguments.file + ": " + result.failure);
      return exit_numerical;
    case march::Status::interrupted:
      tell("interrupted; what was reached is saved in " + arguments.out);
      return exit_interrupted;
  }
  return 0;
}

int inspect(const Arguments& arguments) {
  const auto found = study::inspect(arguments.file, arguments.overrides, arguments.out);
  print(arguments.json ? report::to_json(found) : report::to_text(found));
  for (const std::string& note : found.notes) tell("note: " + note);
  return 0;
}

int execute(const Arguments& arguments) {
  if (arguments.command == "inspect") return inspect(arguments);
  study::Case study = study::load_case(arguments.file, arguments.overrides,
                                       {.threads = arguments.threads,
                                        .fits = arguments.command == "fit",
                                        .starts = arguments.starts});
  if (arguments.profile) study.fit.profile = true;
  const std::filesystem::path folder = arguments.out;
  study::require_output_folder(study, folder);
  for (const std::string& note : study.notes) tell("note: " + note);

  const report::Result result = perform(arguments, study, {&catch_interrupts()});
  report::write_files(result, folder);
  print(arguments.json
            ? report::to_json(result)
            : report::to_text(result) + "\nReport: " + (folder / "report.html").string() + "\n");
  for (const std::string& warning : result.warnings) tell("warning: " + warning);
  return conclude(result, arguments);
}

}  // namespace
}  // namespace saltus::cli

int main(int count, char** words) {
  using namespace saltus::cli;
  try {
    const auto arguments = parse_arguments(count, words);
    return arguments ? execute(*arguments) : 0;
  } catch (const saltus::InputError& error) {
    tell(error.what());
    return exit_bad_input;
  } catch (const saltus::NumericalError& error) {
    tell(error.what());
    return exit_numerical;
  } catch (const std::bad_alloc&) {
    tell("saltus: out of memory; raise [output] interval, or lower [gradient] memory_mb");
  } catch (const std::exception& error) {
    tell(std::string("saltus: ") + error.what());
  }
  return exit_fault;
}
