#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <charconv>

#include "base/suggest.hpp"
#include "saltus/base/error.hpp"

namespace saltus::cli {
namespace {

constexpr const char* overview = R"(Examples:
  saltus run ball.mo --set time.stop=3    Simulate a model
  saltus run scenario.py                  Simulate a tokamak from a TORAX configuration
  saltus fit case.toml                    Fit a model to the measurements that the case names
  saltus inspect ball.mo                  Show a model's structure, and write a starter case
  saltus fit --help                       List a command's options

Exit status: 0 done, 2 bad input, 3 numerical failure, 130 interrupted.)";

CLI::Validator whole_number(std::size_t most) {
  const auto check = [most](std::string& text) -> std::string {
    std::size_t value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc{} || stop != end || value < 1 || value > most) {
      return "'" + text + "' is not a whole number from 1 to " + std::to_string(most);
    }
    text = std::to_string(value);  // A leading zero would mean octal.
    return {};
  };
  return {check, ""};
}

CLI::App& add_command(CLI::App& app, Arguments& arguments, const std::string& name,
                      const std::string& purpose, const std::string& examples) {
  CLI::App& command = *app.add_subcommand(name, purpose);
  command.group("Commands")->footer("Examples:\n" + examples)->allow_extras();
  command
      .add_option(
          "CASE", arguments.file,
          "A TOML case, a .mo, .fmu or .ssp file, a library's Package.Model, or a plasma scenario")
      ->type_name("")
      ->required();
  command.add_option("--out", arguments.out, "Folder for the results (default: saltus-out)")
      ->type_name("DIR");
  // Taken one by one, since an option that holds a list would swallow the case that follows it.
  command
      .add_option_function<std::string>(
          "--set", [&](const std::string& text) { arguments.overrides.push_back(text); },
          "Override a key of the case; may be repeated")
      ->type_name("KEY=VALUE")
      ->trigger_on_parse();
  command.add_option("--threads", arguments.threads, "Use at most N threads (default: every core)")
      ->type_name("N")
      ->transform(whole_number(4096));
  command.add_flag("--json", arguments.json, "Print result.json in place of the summary");
  command.add_flag("--strict", arguments.strict, "Exit 3 if a step or the fit stalls");
  return command;
}

void add_commands(CLI::App& app, Arguments& arguments) {
  add_command(app, arguments, "run", "Simulate",
              "  saltus run case.toml --set parameters.k=2\n"
              "  saltus run ball.mo --set time.stop=3 --out ball");
  add_command(app, arguments, "grad", "Compute the objective and its gradient",
              "  saltus grad case.toml\n"
              "  saltus grad case.toml --mode adjoint --json")
      .add_option("--mode", arguments.mode, "adjoint or tangent (default: the cheaper)")
      ->type_name("MODE")
      ->check(CLI::IsMember({"adjoint", "tangent"}).description(""));
  CLI::App& fit =
      add_command(app, arguments, "fit", "Minimise the objective, and report uncertainties",
                  "  saltus fit case.toml\n"
                  "  saltus fit case.toml --starts 16 --profile --set fit.loss=huber");
  fit.add_option("--starts", arguments.starts, "Fit from N starting points, and keep the best")
      ->type_name("N")
      ->transform(whole_number(1'000'000));
  fit.add_flag("--profile", arguments.profile, "Also find profile-likelihood intervals");
  fit.add_flag("--global", arguments.global, "Prove that no point within the bounds is better");
  add_command(app, arguments, "check", "Check the derivatives and the error from the time steps",
              "  saltus check case.toml\n"
              "  saltus check case.toml --set time.rtol=1e-6");
  add_command(app, arguments, "sweep", "Run an ensemble, on threads or under mpirun",
              "  saltus sweep case.toml --set sweep.samples=10000\n"
              "  saltus sweep ball.mo --set time.stop=3 --set 'sweep.parameters.e=[0.6,0.7,0.8]'\n"
              "  mpirun -n 8 saltus sweep case.toml");
  add_command(app, arguments, "bound", "Enclose every outcome over the free parameters' ranges",
              "  saltus bound case.toml\n"
              "  saltus bound case.toml --set bound.error=3");
  add_command(app, arguments, "prove", "Prove a claim over those ranges, or refute it",
              "  saltus prove case.toml --set 'prove.always=\"level <= 10\"'");
  add_command(app, arguments, "train", "Train a guarded surrogate, or a model's networks",
              "  saltus train case.toml\n"
              "  saltus train scenario.py --set train.module=transport --out qlknn");
  CLI::App& exporter = add_command(
      app, arguments, "export", "Write a Modelica model as an FMU, or a surrogate as ONNX",
      "  saltus export ball.mo --fmu ball.fmu\n"
      "  saltus export case.toml --fmu tuned.fmu --set parameters.k=2\n"
      "  saltus export saltus-out/model.surrogate --onnx model.onnx");
  exporter.add_option("--fmu", arguments.fmu, "The FMU to write")->type_name("FILE");
  exporter.add_option("--onnx", arguments.onnx, "The network to write")
      ->type_name("FILE")
      ->excludes("--fmu");
  exporter.get_option("--out")->description("Not used, since --fmu or --onnx names the file");
  CLI::App& inspect = add_command(
      app, arguments, "inspect", "Show parameters, states, loops and events; write a starter case",
      "  saltus inspect ball.mo\n"
      "  saltus inspect Modelica.Thermal.HeatTransfer.Examples.Motor --json");
  inspect.get_option("--out")->description("Folder for the starter case (default: this one)");
  inspect.get_option("--json")->description("Print everything, as JSON");
}

[[noreturn]] void fail(const std::string& message) { throw InputError({"saltus"}, message); }

[[noreturn]] void fail_unexpected(const CLI::App& command, const std::string& word) {
  if (!word.starts_with('-')) {
    fail("'" + word + "' is one argument too many; give one case, and one --set for each key");
  }
  std::vector<std::string> options;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) options.push_back("--" + name);
  }
  const std::string name = word.substr(0, word.find('='));
  fail("'" + command.get_name() + "' has no option '" + name + "'; " + suggest_name(name, options));
}

}  // namespace

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("Saltus simulates, differentiates and fits models of dynamic systems.", "saltus");
  app.set_version_flag("--version", "saltus " SALTUS_VERSION, "Print the version and exit");
  app.footer(overview)->require_subcommand(0, 1);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND CASE");
  add_commands(app, arguments);

  std::vector<std::string> commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  const std::string first = count > 1 ? words[1] : "";
  if (!first.empty() && first[0] != '-' && std::ranges::find(commands, first) == commands.end()) {
    fail("there is no command '" + first + "'; " + suggest_name(first, commands));
  }
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::RequiredError&) {
    fail("give a case, as in: saltus " + first + " case.toml");
  } catch (const CLI::ParseError& error) {
    fail(std::string(error.what()) + "; see saltus --help");
  }
  if (app.get_subcommands().empty()) fail("give a command and a case\n\n" + app.help());

  const CLI::App& command = *app.get_subcommands().front();
  arguments.command = command.get_name();
  if (arguments.command == "inspect" && command.count("--out") == 0) arguments.out = ".";
  for (const std::string& word : command.remaining()) {
    if (word != "--") fail_unexpected(command, word);
  }
  if (arguments.file.empty()) fail("the name of the case is empty; name a file");
  if (arguments.command == "export" && arguments.fmu.empty() && arguments.onnx.empty())
    fail("name the file to write, as in: saltus export " + arguments.file + " --fmu model.fmu");
  if (arguments.out.empty()) fail("--out is empty; name a folder");
  return arguments;
}

}  // namespace saltus::cli
