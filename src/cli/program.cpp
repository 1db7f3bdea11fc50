#include "cli/program.hpp"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <exception>
#include <filesystem>
#include <new>

#include "cli/arguments.hpp"
#include "cli/terminal.hpp"
#include "report/write.hpp"
#include "study/bookmark.hpp"
#include "study/commands.hpp"
#include "study/export.hpp"
#include "study/guarantees/guarantees.hpp"
#include "study/inspect.hpp"
#include "study/sweep/sweep.hpp"
#include "study/train/train.hpp"

namespace saltus::cli {
namespace {

constexpr int exit_fault = 1;
constexpr int exit_bad_input = 2;
constexpr int exit_numerical = 3;

// The line is erased before anything else is printed.
template <class Work>
auto with_progress(bool shows, const Work& work) {
  ProgressLine line;
  Control control{&catch_interrupts()};
  if (shows && ProgressLine::available()) {
    control.progress = [&](const Progress& progress) { line.show(progress); };
  }
  return work(control);
}

report::Result perform(const Arguments& arguments, const study::Case& study,
                       const Control& control) {
  if (arguments.command == "run") return study::run(study, control);
  if (arguments.global) return study::fit_globally(study, control);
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

template <class Result>
int conclude(const Result& result, const Arguments& arguments) {
  const std::filesystem::path page = std::filesystem::path(arguments.out) / "report.html";
  print(arguments.json ? report::to_json(result)
                       : report::to_text(result) + "\nReport: " + page.string() + "\n");
  for (const std::string& warning : result.warnings) tell("warning: " + warning);
  switch (result.status) {
    case march::Status::ok:
      break;
    case march::Status::stalled:
      if (!arguments.strict) break;
      tell(arguments.file +
           ": failed under --strict, because of the stall or failure in the warnings above");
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

int inspect(const Arguments& arguments, const study::Supplied& supplied) {
  const auto found = study::inspect(arguments.file, arguments.overrides, arguments.out, supplied);
  print(arguments.json ? report::to_json(found) : report::to_text(found));
  for (const std::string& note : found.notes) tell("note: " + note);
  return 0;
}

int export_file(const Arguments& arguments, const study::Supplied& supplied) {
  const auto made = !arguments.onnx.empty() ? study::export_onnx(arguments.file, arguments.onnx)
                                            : study::export_fmu(arguments.file, arguments.overrides,
                                                                arguments.fmu, supplied);
  print(arguments.json ? report::to_json(made.facts) : report::to_text(made.facts));
  for (const std::string& note : made.notes) tell("note: " + note);
  return 0;
}

int execute(const Arguments& arguments, Ranks* ranks, const study::Supplied& supplied) {
  const bool leads = ranks == nullptr || ranks->leads();
  const bool fits = arguments.command == "fit", sweeps = arguments.command == "sweep";
  if (arguments.command == "inspect") return inspect(arguments, supplied);
  if (arguments.command == "export") return export_file(arguments, supplied);
  if (arguments.command == "train") {
    const auto train = [&](const Control& control) {
      return study::train::run(arguments.file, arguments.overrides, arguments.out,
                               arguments.threads, supplied, control);
    };
    return conclude(with_progress(true, train), arguments);
  }
  if (arguments.command == "bound" || arguments.command == "prove") {
    const auto inquire = [&](const Control& control) {
      return study::guarantee(arguments.command, arguments.file, arguments.overrides, arguments.out,
                              arguments.threads, supplied, control);
    };
    return conclude(with_progress(true, inquire), arguments);
  }
  const study::Workload workload{
      .threads = ranks != nullptr && arguments.threads == 0 ? Ranks::threads() : arguments.threads,
      .fits = fits,
      .starts = arguments.starts,
      .ranks = ranks};
  const auto prepare = [&](const study::Case& study) {
    if (ranks != nullptr) ranks->identify(study::identity_of(study));
    if (!leads) return;
    study::require_output_folder(study, arguments.out);
    for (const std::string& note : study.notes) tell("note: " + note);
  };
  if (sweeps) {
    const auto plan =
        study::sweep::load_plan(arguments.file, arguments.overrides, workload, supplied);
    prepare(plan.study);
    const auto run = [&](const Control& control) {
      return study::sweep::run(plan, arguments.out, control);
    };
    return conclude(with_progress(leads, run), arguments);
  }
  study::Case study = study::load_case(arguments.file, arguments.overrides, workload, supplied);
  if (arguments.profile) study.fit.profile = true;
  prepare(study);
  std::optional<study::Bookmark> bookmark;
  if (fits && !arguments.global) {
    study.bookmark = &bookmark.emplace(study, arguments.out, leads);
    if (leads && bookmark->has_resumed())
      tell("note: the fit goes on from fit.partial in " + arguments.out);
    if (leads && bookmark->is_foreign())
      tell("note: fit.partial is from another case or other options, so the fit starts afresh");
  }
  const report::Result result = with_progress(
      leads, [&](const Control& control) { return perform(arguments, study, control); });
  if (!leads) return 0;
  const bool is_unfinished = result.status == march::Status::interrupted;
  if (bookmark && is_unfinished) bookmark->save();
  report::write_files(result, arguments.out);
  if (bookmark && !is_unfinished) bookmark->remove();
  return conclude(result, arguments);
}

}  // namespace

int run_program(int count, const char* const* words, const study::Supplied& supplied) {
  // A limit on the size of files then fails the write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  std::unique_ptr<Ranks> ranks;
  // The leader meets the same fault, or else takes the work over and warns.
  const auto fail = [&](const std::string& message, int status) {
    if (!ranks || ranks->leads()) {
      tell(message);
      return status;
    }
    ranks->leave(message);
    return 0;
  };
  try {
    const auto arguments = parse_arguments(count, words);
    if (!arguments) return 0;
    if ((arguments->command == "fit" && !arguments->global) || arguments->command == "sweep")
      ranks = Ranks::join();
    return execute(*arguments, ranks.get(), supplied);
  } catch (const Dismissed&) {
    return 0;
  } catch (const InputError& error) {
    return fail(error.what(), exit_bad_input);
  } catch (const NumericalError& error) {
    return fail(error.what(), exit_numerical);
  } catch (const std::bad_alloc&) {
    return fail(
        "saltus: out of memory; raise [output] interval, lower [gradient] memory_mb, or make the "
        "model smaller",
        exit_fault);
  } catch (const std::exception& error) {
    return fail(std::string("saltus: ") + error.what(), exit_fault);
  }
}

}  // namespace saltus::cli
