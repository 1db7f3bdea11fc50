// Each round asks the real module at some points, and trains. The first takes the points that runs
// with the real module visit. Later ones run with the surrogate, and take those that its guard
// rejects.
#include "study/train/from_samples.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "base/team.hpp"
#include "base/words.hpp"
#include "study/stopwatch.hpp"
#include "study/train/account.hpp"
#include "study/train/ledger.hpp"
#include "study/train/tables.hpp"
#include "surrogate/draws.hpp"
#include "surrogate/predictor.hpp"

namespace saltus::study::train {
namespace {

using surrogate::Samples;
using surrogate::Surrogate;
using Numbers = std::vector<double>;

Surrogate blank_of_table(const Node& table) {
  Surrogate blank{.origin = "the table " + std::filesystem::path(
                                               table.require("file", "\"samples.csv\"").as_text())
                                               .filename()
                                               .string()};
  const std::vector<std::string> inputs = table.require("inputs", "[\"x1\", \"x2\"]").as_names();
  std::vector<std::string> all = table.require("outputs", "[\"y\"]").as_names();
  const Node* units = table.find("units");
  const auto unit_of = [&](const std::string& name) {
    return units != nullptr && units->find(name) != nullptr ? units->find(name)->as_text() : "";
  };
  for (const std::string& name : inputs) blank.inputs.push_back({name, unit_of(name)});
  for (const std::string& name : all) {
    if (std::ranges::count(inputs, name) > 0)
      table.find("outputs")->fail(quote(name) + " is an input too; list it once");
    blank.outputs.push_back({name, unit_of(name)});
  }
  all.insert(all.end(), inputs.begin(), inputs.end());
  if (units != nullptr) units->allow(all);
  return blank;
}

// An imported network has no names of its own, so only its sizes must fit.
Surrogate continued(const Node& key, Surrogate earlier, const Surrogate& blank) {
  const auto adopt = [&](auto& own, const auto& wanted, const char* what) {
    const bool is_named = earlier.has_guard();
    const auto is_same = [&](const auto& a, const auto& b) {
      return !is_named || a.name == b.name;
    };
    if (!std::ranges::equal(own, wanted, is_same)) {
      std::vector<std::string> names;
      names.reserve(own.size());
      for (const auto& each : own) names.push_back(each.name);
      key.fail(fmt::format("this network's {} {} are {}; train on the same, in that order",
                           own.size(), what, fmt::join(names, ", ")));
    }
    for (std::size_t k = 0; k < own.size(); ++k) {
      if (!own[k].unit.empty() && !wanted[k].unit.empty() && own[k].unit != wanted[k].unit)
        key.fail(fmt::format("this network has {} in {}, and the samples in {}; convert them",
                             quote(own[k].name), quote(own[k].unit), quote(wanted[k].unit)));
      own[k].name = wanted[k].name;
      own[k].unit = wanted[k].unit;
    }
  };
  adopt(earlier.inputs, blank.inputs, "inputs");
  adopt(earlier.outputs, blank.outputs, "outputs");
  for (std::size_t j = 0; j < blank.outputs.size(); ++j)
    earlier.outputs[j].time = blank.outputs[j].time;
  earlier.origin = blank.origin;
  earlier.witnesses.clear();
  return earlier;
}

// Among the four corners, each input is twice high and twice low, so an edit seldom misses them
// all.
std::size_t nearest_corner(const Surrogate& learnt, const Samples& samples, std::size_t corner) {
  Numbers scores(samples.size());
  for (std::size_t k = 0; k < samples.x.size(); ++k) {
    const std::size_t i = k % samples.inputs;
    scores[k / samples.inputs] +=
        ((corner >> i % 2) % 2 == 0 ? 1 : -1) * samples.x[k] / learnt.inputs[i].scale.deviation;
  }
  return std::ranges::max_element(scores) - scores.begin();
}

class Rounds {
 public:
  explicit Rounds(Lesson& lesson)
      : lesson_(lesson),
        keys_(lesson.keys),
        teacher_(keys_.mode == Mode::table ? nullptr : make_teacher(lesson)),
        first_(teacher_ ? teacher_->blank : blank_of_table(keys_.table)),
        n_(first_.inputs.size()),
        m_(first_.outputs.size()),
        given_{{n_, m_}} {
    Files files(lesson.file.parent_path());
    if (keys_.table.find("file") != nullptr)
      given_ = read_samples(keys_.table, files, first_, has_slopes(), lesson.warnings);
    if (const Node* from = keys_.table.find("from")) {
      for (const char* key : {"layers", "activation", "members", "errors"}) {
        if (const Node* found = keys_.table.find(key))
          found->fail("the network that 'from' names has its own; remove this");
      }
      first_ = continued(*from, surrogate::read_surrogate(files.find(*from)), first_);
    }
    lesson.sources.insert(lesson.sources.end(), files.found().begin(), files.found().end());
    ledger_.emplace(lesson, teacher_ ? std::vector<std::string>{"model.surrogate", "samples.csv"}
                                     : std::vector<std::string>{"model.surrogate"});
  }

  report::Training run() {
    surrogate::Checkpoint& state = ledger_->state;
    if (!ledger_->has_resumed) state.samples = std::move(given_.samples);
    while ((!state.courses.empty() || gather()) && learn() && teacher_) {
      state.finished = std::exchange(state.courses, {});
      ++state.round;
      state.tried = 0;
      ledger_->save();
    }
    if (lesson_.control.cancelled()) ledger_->save();
    return conclude();
  }

 private:
  bool has_slopes() const { return keys_.recipe.slope_weight > 0; }

  // Keeps the points that the guard rejects. False if the run is covered, or the rounds are used
  // up.
  bool keep_rejected(Numbers& points, const std::shared_ptr<const Surrogate>& learnt) {
    surrogate::Checkpoint& state = ledger_->state;
    const surrogate::Predictor predictor(learnt, false);
    Numbers rejected, results(predictor.width());
    Array scratch;
    for (std::size_t first = 0; first < points.size(); first += n_) {
      predictor.evaluate(std::span(points).subspan(first, n_), 1, results, scratch);
      if (results[m_] < 1) rejected.insert(rejected.end(), &points[first], &points[first] + n_);
    }
    state.rejected.resize(state.round);
    const double share = state.rejected.back() =
        static_cast<double>(rejected.size()) / static_cast<double>(points.size());
    points = std::move(rejected);
    if (share > keys_.covered && state.round > keys_.rounds && keys_.rounds > 0) {
      lesson_.warnings.push_back(
          fmt::format("after {} further rounds, the guard still rejects {:.1f}% of the points of "
                      "new runs; raise train.rounds, samples or runs",
                      keys_.rounds, 100 * share));
    }
    return share > keys_.covered && state.round <= keys_.rounds;
  }

  // Runs are thin curves, and a solver strays from them, so copies of their points are scattered.
  Numbers scattered(const Numbers& points, const Numbers& widths, std::size_t wanted) const {
    const std::size_t count = points.size() / n_, own = keys_.scatter > 0
                                                            ? std::min(count, wanted / 4 + 1)
                                                            : std::min(count, wanted);
    surrogate::Draws draws(keys_.recipe.seed, 0, ledger_->state.round);
    Numbers all;
    for (std::size_t k = 0; k < (keys_.scatter > 0 ? wanted : own); ++k) {
      const std::size_t p = k < own && count == own ? k
                            : keys_.scatter > 0     ? draws.below(count)
                                                    : k * count / own;
      for (std::size_t i = 0; i < n_; ++i)
        all.push_back(points[p * n_ + i] +
                      (k < own ? 0 : keys_.scatter * widths[i] * draws.normal()));
    }
    return all;
  }

  // False if there is nothing more to learn, or it is cancelled.
  bool gather() {
    surrogate::Checkpoint& state = ledger_->state;
    if (!teacher_ || (state.round == 0 && keys_.table.find("file") != nullptr)) return true;
    const auto learnt =
        state.round > 0 ? std::make_shared<const Surrogate>(*state.surrogate) : nullptr;
    if (learnt) ledger_->write(lesson_.surrogate_file().filename(), to_text(*learnt));
    Numbers points = teacher_->visit(state.round, learnt), widths(n_);
    if (lesson_.control.cancelled()) return false;
    for (std::size_t i = 0; i < n_; ++i) {
      const surrogate::Scale scale = surrogate::scale_of(points, i, n_);
      widths[i] = scale.deviation == 1 && scale.mean == points[i] ? 0 : scale.deviation;
    }
    if (learnt && !keep_rejected(points, learnt)) return false;
    const auto further =
        static_cast<std::size_t>(static_cast<double>(keys_.samples) *
                                 std::clamp(learnt ? 2 * state.rejected.back() : 1, 0.1, 1.0));
    ask(scattered(points, widths, keys_.scatter > 0 ? further : keys_.samples));
    return !lesson_.control.cancelled();
  }

  void ask(const Numbers& points) {
    surrogate::Checkpoint& state = ledger_->state;
    Team team(lesson_.threads);
    std::vector<Teacher::Answer> answers(team.size());
    const std::size_t count = points.size() / n_, stride = has_slopes() ? n_ * m_ : 0;
    for (Stopwatch since_saved; state.tried < count && !lesson_.control.cancelled();) {
      if (lesson_.control.progress)
        lesson_.control.progress({"asking the real module",
                                  static_cast<double>(state.tried) / static_cast<double>(count)});
      const std::size_t size = std::min(8 * team.size(), count - state.tried);
      const double* const first = &points[state.tried * n_];
      Samples some{n_, m_, {first, first + size * n_}, Numbers(size * m_), Numbers(size * stride)};
      std::vector<std::string> failures(size);
      team.run(size, [&](std::size_t k, std::size_t member) {
        if (!answers[member]) answers[member] = teacher_->answers();
        const auto outputs = std::span(some.y).subspan(k * m_, m_);
        try {
          answers[member](std::span(some.x).subspan(k * n_, n_), outputs,
                          std::span(some.slopes).subspan(k * stride, stride));
          if (!std::ranges::all_of(outputs, [](double y) { return std::isfinite(y); }))
            failures[k] = "an output is not finite";
        } catch (const NumericalError& error) {
          failures[k] = error.what();
        }
      });
      std::ranges::replace_if(some.slopes, [](double slope) { return std::isinf(slope); }, NAN);
      for (std::size_t k = 0; k < size; ++k) {
        if (failures[k].empty()) state.samples.append(some, k);
        if (!failures[k].empty() && ++failed_ == 1)
          first_failure_ =
              fmt::format("at ({:.6g}), {}", fmt::join(std::span(some.x).subspan(k * n_, n_), ", "),
                          failures[k]);
      }
      state.tried += size;
      if (since_saved.seconds() < 5) continue;
      ledger_->save();
      since_saved = {};
    }
  }

  surrogate::Split split() const {
    try {
      return surrogate::split(ledger_->state.samples, keys_.recipe);
    } catch (const InputError& error) {
      blame({keys_.table.find("file"), keys_.table.find("samples"), &keys_.table})
          .fail(error.message() + (failed_ > 0 ? ". The real module fails " + first_failure_
                                   : given_.left_out > 0 ? ". " + lesson_.warnings.back()
                                                         : ""));
    }
  }

  // False if it is cancelled.
  bool learn() {
    surrogate::Checkpoint& state = ledger_->state;
    const surrogate::Split sides = split();
    if (!state.surrogate) state.surrogate = first_;
    if (state.courses.empty())
      state.courses = surrogate::begin_training(*state.surrogate, sides.learnt, keys_.recipe);
    Surrogate& learnt = *state.surrogate;
    surrogate::train(learnt, sides, keys_.recipe, state.courses, lesson_.threads, lesson_.control,
                     [&] { ledger_->save(); });
    learnt.witnesses.clear();
    for (std::size_t corner = 0; corner < 4 && teacher_; ++corner)
      add_witness(learnt, sides.learnt, nearest_corner(learnt, sides.learnt, corner));
    return !lesson_.control.cancelled();
  }

  // The sample may come from a file, which must then be of this module.
  void add_witness(Surrogate& learnt, const Samples& samples, std::size_t row) const {
    Samples one{n_, m_};
    one.append(samples, row);
    Numbers found(m_);
    teacher_->answers()(one.x, found, {});
    if (!learnt.confirms({one.x, one.y}, found) && keys_.table.find("file") != nullptr)
      keys_.table.find("file")->fail(
          "these samples are not what the case's module gives; remove them, or undo the change to "
          "the module");
    learnt.witnesses.push_back({one.x, found});
  }

  report::Training conclude() {
    const surrogate::Checkpoint& state = ledger_->state;
    report::Training result{.samples = state.samples.size(),
                            .left_out = given_.left_out + failed_,
                            .has_resumed = ledger_->has_resumed,
                            .rejected = state.rejected};
    if (failed_ > 0)
      lesson_.warnings.push_back(
          fmt::format("{} points are left out, since the real module fails there, and the guard "
                      "does not know of them; narrow the ranges. The first is {}",
                      failed_, first_failure_));
    if (!state.surrogate) return result;
    lesson_.results["model.surrogate"] = to_text(*state.surrogate);
    if (teacher_) lesson_.results["samples.csv"] = to_csv(state.samples, *state.surrogate);
    result.files = {(lesson_.folder / "model.surrogate").string()};
    add_network(*state.surrogate, result);
    add_courses(state.courses.empty() ? state.finished : state.courses, result);
    add_held_out(*state.surrogate, split().held_out, result, lesson_.warnings);
    return result;
  }

  Lesson& lesson_;
  const Keys& keys_;
  const std::unique_ptr<Teacher> teacher_;
  Surrogate first_;
  const std::size_t n_, m_;
  SampleFile given_;
  std::optional<Ledger> ledger_;
  std::size_t failed_ = 0;
  std::string first_failure_;
};

}  // namespace

report::Training learn_from_samples(Lesson& lesson) { return Rounds(lesson).run(); }

}  // namespace saltus::study::train
