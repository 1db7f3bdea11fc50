#include "study/train/teachers.hpp"

#include <fmt/format.h>

#include <set>

#include "base/suggest.hpp"
#include "base/team.hpp"
#include "base/words.hpp"
#include "march/columns.hpp"
#include "plasma/transport/guarded.hpp"
#include "study/scenario.hpp"
#include "study/surrogates/load.hpp"
#include "study/sweep/read_design.hpp"

namespace saltus::study::train {
namespace {

using surrogate::Surrogate;
using Learnt = std::shared_ptr<const Surrogate>;

Node& descend(Node& table, const std::string& key) {
  const auto found = std::ranges::find(table.children, key, &Node::key);
  if (found != table.children.end()) return *found;
  Node& added = table.children.emplace_back();
  added.key = added.path = key;
  added.where = table.where;
  return added;
}

// Spreads over [train.parameters], or else over the free parameters' bounds. Frees those it takes.
sweep::Design read_design(Lesson& lesson, bool is_required) {
  Node section{.path = "train", .where = lesson.keys.table.where};
  const Node* own = lesson.keys.table.find("parameters");
  if (own == nullptr && !is_required) return {};
  if (own != nullptr) section.children.push_back(*own);
  descend(section, "design").kind = Node::Kind::text;
  descend(section, "design").text = "sobol";
  Files files(lesson.file.parent_path());
  try {
    sweep::Design design = sweep::read_design(lesson.root, section, files, lesson.warnings);
    design.seed = lesson.keys.recipe.seed;
    // The others keep their values.
    for (Node& entry : descend(lesson.root, "parameters").children) {
      if (const Node* value = entry.is_table() ? entry.find("value") : nullptr) {
        Node fixed = *value;
        fixed.key = entry.key;
        entry = std::move(fixed);
      }
    }
    std::erase_if(descend(lesson.root, "parameters").children,
                  [](const Node& entry) { return entry.is_table(); });
    sweep::free_factors(design, lesson.root);
    return design;
  } catch (const InputError& error) {
    std::string text = error.message();
    for (std::size_t at = 0; (at = text.find("sweep", at)) != std::string::npos; at += 5)
      text.replace(at, 5, text[at - 1] == '[' ? "train" : "sample");
    throw InputError(error.where(), text);
  }
}

Teacher::Answer answers_of(const std::shared_ptr<const Mapping>& mapping) {
  return [mapping, mapper = std::make_shared<Mapper>(*mapping)](
             auto inputs, auto outputs, auto slopes) { mapper->evaluate(inputs, outputs, slopes); };
}

std::vector<std::string> outputs_in(const Node& table) {
  return table.find("outputs") != nullptr ? table.find("outputs")->as_names()
                                          : std::vector<std::string>{};
}

std::string unit_among(const std::vector<march::Variable>& variables, const std::string& name) {
  const auto found = std::ranges::find(variables, name, &march::Variable::name);
  return found != variables.end() ? found->unit : "";
}

class ModelTeacher final : public Teacher {
 public:
  explicit ModelTeacher(Lesson& lesson)
      : design_(read_design(lesson, true)), samples_(lesson.keys.samples) {
    const Node& table = lesson.keys.table;
    remove_surrogate(lesson.root);
    const Node* listed = table.find("outputs");
    const march::Problem problem =
        lesson
            .build(lesson.root, lesson.supplied,
                   listed != nullptr ? listed->children : std::vector<Node>{})
            .problem;
    if (problem.experiments.size() > 1)
      lesson.root.find("data")->fail("a surrogate stands for one experiment; keep one [data]");
    const march::Signature& model = problem.model->signature();
    blank.origin = "the model " + model.name;
    for (sweep::Factor& factor : design_.factors) {
      const auto declared =
          std::ranges::find(model.parameters, factor.entry.key, &march::Parameter::name);
      if (declared == model.parameters.end())
        factor.entry.fail("name each element of an array by itself");
      sweep::confine(factor, *declared);
      blank.inputs.push_back({declared->name, declared->unit});
    }
    const std::vector<std::string> names = choose_outputs(table, problem);
    for (const std::optional<double> time : choose_times(table, problem)) {
      for (const std::string& name : names)
        blank.outputs.push_back({name, unit_among(model.outputs, name), time});
    }
    constexpr std::size_t most_outputs = 2000;
    if (blank.outputs.size() > most_outputs)
      table.fail(
          fmt::format("the surrogate would give {} values, and the limit is {}; list fewer "
                      "'outputs' or 'times'",
                      blank.outputs.size(), most_outputs));
    mapping_ = table.locate([&] { return std::make_shared<const Mapping>(problem, blank); });
  }

  std::vector<double> visit(std::size_t round, const Learnt& /*learnt*/) override {
    std::vector<double> points(samples_ * blank.inputs.size());
    design_.fill(round * samples_, samples_, points.data(), blank.inputs.size());
    return points;
  }
  Answer answers() const override { return answers_of(mapping_); }

 private:
  static std::vector<std::string> choose_outputs(const Node& table, const march::Problem& problem) {
    const march::Experiment& run = problem.experiments[0];
    std::vector<std::string> names = outputs_in(table);
    const auto add = [&](const std::string& name) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    };
    for (const march::Measurement& measured : run.measurements) add(measured.output);
    const bool takes_all = names.empty() && run.final_terms.empty();
    for (const march::Variable& output : problem.model->signature().outputs) {
      if (takes_all && !output.hidden) add(output.name);
    }
    std::ranges::for_each(run.final_terms, add);
    return names;
  }

  static std::set<std::optional<double>> choose_times(const Node& table,
                                                      const march::Problem& problem) {
    if (problem.model->signature().timeless) return {std::nullopt};
    const march::Experiment& run = problem.experiments[0];
    std::set<std::optional<double>> times{run.start, run.stop};
    for (const march::Measurement& measured : run.measurements)
      times.insert(measured.time.begin(), measured.time.end());
    if (const Node* listed = table.find("times")) {
      if (listed->kind != Node::Kind::list) listed->fail_type("a list such as [0.5, 1.0]");
      for (const Node& time : listed->children) times.insert(time.as_number());
    }
    return times;
  }

  sweep::Design design_;
  const std::size_t samples_;
  std::shared_ptr<const Mapping> mapping_;
};

// A module inside a run, which is asked wherever the run goes.
class RunTeacher : public Teacher {
 protected:
  explicit RunTeacher(Lesson& lesson) : lesson_(lesson), design_(read_design(lesson, false)) {
    const Node* runs = lesson.keys.table.find("runs");
    if (runs != nullptr && design_.factors.empty())
      runs->fail("the runs would all be the same; add [train.parameters], or remove this");
    runs_ = runs != nullptr ? runs->as_count(1) : design_.factors.empty() ? 1 : 16;
  }

  /// `columns` are the module's inputs, and `used` is 0 where it is not asked.
  std::vector<double> run_all(const march::Problem& problem, std::size_t round,
                              const std::vector<std::string>& columns,
                              const std::string& used = {}) {
    std::vector<std::vector<double>> found(runs_);
    std::vector<std::string> failures(runs_);
    Team(std::min(lesson_.threads, runs_)).run(runs_, [&](std::size_t k, std::size_t /*member*/) {
      std::vector<double> values = problem.start_values(), drawn(design_.factors.size());
      if (!drawn.empty()) design_.fill(round * runs_ + k, 1, drawn.data(), drawn.size());
      for (std::size_t j = 0; j < values.size(); ++j) {
        for (std::size_t f = 0; f < drawn.size(); ++f) {
          if (design_.factors[f].entry.key == problem.free[j].name) values[j] = drawn[f];
        }
      }
      march::Evaluator evaluator(problem, {lesson_.control.cancel});
      const march::Evaluation& result = evaluator.evaluate(values, {.trace = true});
      failures[k] = result.failure;
      for (const march::Run& run : result.runs)
        add_points(problem.model->signature(), run.trace, columns, used, found[k]);
    });
    std::vector<double> points;
    for (const std::vector<double>& own : found)
      points.insert(points.end(), own.begin(), own.end());
    const auto failed =
        std::ranges::find_if(failures, [](const std::string& text) { return !text.empty(); });
    if (failed != failures.end())
      lesson_.warnings.push_back("a run failed, and counts as far as it got: " + *failed);
    if (points.empty() && !lesson_.control.cancelled())
      throw NumericalError(
          "no run asks the module for anything" +
          (failed != failures.end() ? ": " + *failed : "; check where it applies"));
    return points;
  }

  Lesson& lesson_;
  sweep::Design design_;

 private:
  static void add_points(const march::Signature& model, const march::Trace& trace,
                         const std::vector<std::string>& names, const std::string& used,
                         std::vector<double>& points) {
    std::vector<std::vector<double>> columns;
    columns.reserve(names.size());
    for (const std::string& name : names) columns.push_back(march::column_of(model, trace, name));
    const std::vector<double> mask = march::column_of(model, trace, used);
    for (std::size_t p = 0; p < columns[0].size(); ++p) {
      const auto is_finite = [&](const std::vector<double>& column) {
        return std::isfinite(column[p]);
      };
      if ((!mask.empty() && mask[p] == 0) || !std::ranges::all_of(columns, is_finite)) continue;
      for (const std::vector<double>& column : columns) points.push_back(column[p]);
    }
  }

  std::size_t runs_ = 1;
};

class PartTeacher final : public RunTeacher {
 public:
  explicit PartTeacher(Lesson& lesson)
      : RunTeacher(lesson), key_(*lesson.keys.table.find("part")), name_(key_.as_text()) {
    stop_ = build({}).problem.experiments[0].stop.value_or(stop_);
    if (!mapping_)
      key_.fail(
          fmt::format("the case has no part {}; {}", quote(name_), suggest_name(name_, others_)));
  }

  std::vector<double> visit(std::size_t round, const Learnt& learnt) override {
    const std::size_t n = blank.inputs.size();
    std::vector<std::string> columns(n);
    for (std::size_t i = 0; i < n; ++i) columns[i] = name_ + "." + seen_name(i);
    const std::vector<double> points = run_all(build(learnt).problem, round, columns);
    Mapper mapper(*mapping_);
    constexpr std::size_t tries = 12;
    for (std::size_t k = 0; k < tries && !points.empty(); ++k) {
      if (!mapper.has_memory(std::span(points).subspan(points.size() / n * k / tries * n, n)))
        continue;
      key_.fail(
          fmt::format("the outputs of {} change while its inputs stay, so no network of the inputs "
                      "can give them; move its "
                      "states to a part of their own, or list only the 'outputs' that need none",
                      quote(name_)));
    }
    return points;
  }
  Answer answers() const override { return answers_of(mapping_); }

 private:
  void describe(const march::Signature& model) {
    blank = {.origin = "the part " + name_};
    for (const march::Variable& input : model.inputs)
      blank.inputs.push_back({input.name, input.unit});
    for (const march::Parameter& parameter : model.parameters) {
      const auto is_it = [&](const sweep::Factor& factor) {
        return factor.entry.key == name_ + "." + parameter.name;
      };
      if (std::ranges::any_of(design_.factors, is_it))
        blank.inputs.push_back({parameter.name, parameter.unit});
    }
    if (model.inputs.empty()) key_.fail("this part has no inputs to learn from; choose another");
    std::vector<std::string> names = outputs_in(lesson_.keys.table);
    for (const march::Variable& output :
         names.empty() ? std::span(model.outputs) : std::span<const march::Variable>()) {
      if (!output.hidden &&
          std::ranges::count(model.inputs, output.name, &march::Variable::name) == 0)
        names.push_back(output.name);
    }
    for (const std::string& name : names)
      blank.outputs.push_back({name, unit_among(model.outputs, name)});
  }

  Case build(const Learnt& learnt) {
    Supplied supplied = lesson_.supplied;
    supplied.replace_part = [&](const std::string& name, Node& own, LoadedModel& loaded) {
      others_.push_back(name);
      if (name != name_) return false;
      describe(loaded.model->signature());
      // Its free parameters that are not sampled keep their values.
      for (Node& entry : descend(own, "parameters").children) {
        const Node* value = entry.is_table() ? entry.find("value") : nullptr;
        if (value == nullptr ||
            std::ranges::count(blank.inputs, entry.key, &surrogate::Input::name) > 0)
          continue;
        entry = {.kind = Node::Kind::real,
                 .key = entry.key,
                 .path = entry.path,
                 .where = entry.where,
                 .number = value->as_number()};
      }
      key_.locate([&] {
        mapping_ = map_part(own, loaded, blank, stop_);
        loaded = stand_in_for(mapping_, learnt ? learnt : std::make_shared<const Surrogate>(blank),
                              surrogate::Action::fallback);
      });
      return true;
    };
    return lesson_.build(lesson_.root, supplied);
  }

  const Node key_;
  const std::string name_;
  double stop_ = -HUGE_VAL;
  std::vector<std::string> others_;
  std::shared_ptr<const Mapping> mapping_;
};

class TransportTeacher final : public RunTeacher {
 public:
  explicit TransportTeacher(Lesson& lesson) : RunTeacher(lesson) {
    const Node& key = *lesson.keys.table.find("module");
    Files files(lesson.file.parent_path());
    const Node configuration = kind_of_model(lesson.root) == "plasma"
                                   ? read_scenario(*lesson.root.find("model"), files).configuration
                                   : Node{};
    const Node* transport = configuration.find("transport");
    const Node* name = transport != nullptr ? transport->find("model_name") : nullptr;
    if (name == nullptr || fold(name->text) != "qlknn")
      key.fail(
          "this needs a plasma whose transport.model_name is \"qlknn\", since the other models "
          "cost less than a network; choose that");
    module_ = build(false).flux_module;
    blank.origin = module_->name;
    for (const std::string& input : module_->inputs) blank.inputs.push_back({input});
    for (const char* output : plasma::FluxModule::outputs)
      blank.outputs.push_back({output, "gyro-Bohm"});
  }

  std::vector<double> visit(std::size_t round, const Learnt& learnt) override {
    std::vector<std::string> columns = module_->inputs;
    for (std::string& name : columns) name.insert(0, "qlknn_");
    return run_all(build(learnt != nullptr).problem, round, columns, "qlknn_used");
  }

  Answer answers() const override {
    return [module = module_, scratch = Array()](auto inputs, auto outputs, auto slopes) mutable {
      module->function->evaluate(inputs, 1, outputs, scratch);
      if (!slopes.empty()) module->function->differentiate(inputs, 1, slopes, scratch);
    };
  }

 private:
  Case build(bool uses_surrogate) {
    Node root = lesson_.root;
    Node& transport = descend(descend(root, "model"), "transport");
    const auto set = [&](const char* key, Node::Kind kind, const std::string& text) {
      descend(transport, key) = {.kind = kind,
                                 .key = key,
                                 .path = key,
                                 .where = transport.where,
                                 .text = text,
                                 .number = 1};
    };
    set("output_inputs", Node::Kind::boolean, "");
    set("surrogate", Node::Kind::text,
        uses_surrogate ? absolute(lesson_.surrogate_file()).string() : "null");
    for (const char* key : {"guard", "output_mode_contributions"})
      set(key, Node::Kind::text, "null");
    return lesson_.build(std::move(root), lesson_.supplied);
  }

  std::shared_ptr<const plasma::FluxModule> module_;
};

}  // namespace

Case Lesson::build(Node own, const Supplied& with, std::vector<Node> probes) {
  Case study = build_case(std::move(own), file, {},
                          {.threads = threads, .sweeps = true, .probes = std::move(probes)}, with);
  sources.insert(sources.end(), study.sources.begin(), study.sources.end());
  warnings.insert(warnings.end(), study.warnings.begin(), study.warnings.end());
  return study;
}

std::unique_ptr<Teacher> make_teacher(Lesson& lesson) {
  if (lesson.keys.mode == Mode::part) return std::make_unique<PartTeacher>(lesson);
  if (lesson.keys.mode == Mode::transport) return std::make_unique<TransportTeacher>(lesson);
  return std::make_unique<ModelTeacher>(lesson);
}

}  // namespace saltus::study::train
