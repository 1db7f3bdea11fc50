#include "study/sweep/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "base/ranks.hpp"
#include "base/team.hpp"
#include "report/format.hpp"
#include "report/write.hpp"
#include "study/stopwatch.hpp"
#include "study/sweep/journal.hpp"
#include "study/sweep/runner.hpp"
#include "study/sweep/statistics.hpp"

namespace saltus::study::sweep {
namespace {

/// Hands in a block, and asks for up to so many more members.
using Exchange = std::function<Range(std::string_view, std::size_t)>;

class Workers {
 public:
  Workers(const Plan& plan, const Control& control) : plan_(plan), control_(control) {
    Runner first(plan, control);
    pilot_ = first.pilot();
    if (pilot_ && !first.follow(*pilot_)) pilot_.reset();
  }

  std::string method() const { return pilot_ ? pilot_->method + ", in lanes" : ""; }

  Runner runner() const {
    Runner made(plan_, control_);
    if (pilot_) made.follow(*pilot_);
    return made;
  }

  /// Finished members wait about `block_seconds` for the journal, and a thread asks for that much
  /// work.
  void run(const Exchange& exchange, double block_seconds = 0.05) {
    const std::size_t threads = std::min(plan_.study.threads, plan_.layout.members);
    Team team(threads);
    team.run(threads, [&](std::size_t /*index*/, std::size_t /*member*/) {
      work(team, exchange, block_seconds);
    });
  }

 private:
  void work(const Team& team, const Exchange& exchange, double block_seconds) const {
    const auto is_stopped = [&] { return control_.cancelled() || team.has_failed(); };
    Runner own = runner();
    const std::size_t stride = own.stride();
    // Members may differ in cost, so no thread gets a large share, or more than fits a few
    // megabytes.
    const std::size_t most = std::max(
        stride, std::min(plan_.layout.members / 64, (std::size_t{1} << 17) / plan_.layout.width));
    std::size_t wanted = std::min<std::size_t>(stride, 64);
    for (Range range = exchange(encode({}), wanted); range.count > 0;) {
      const Stopwatch whole;
      Stopwatch waited;
      Members members{range.first};
      for (std::size_t left = range.count; left > 0 && !is_stopped();) {
        if (waited.seconds() > block_seconds) {
          exchange(encode(members), 0);
          members = {members.first + members.count};
          waited = {};
        }
        own.extend(members, std::min(stride, left));
        left = range.first + range.count - members.first - members.count;
      }
      const double fitting = static_cast<double>(range.count) * block_seconds / whole.seconds();
      wanted = static_cast<std::size_t>(
          std::clamp(fitting, static_cast<double>(std::min<std::size_t>(stride, 16)),
                     static_cast<double>(std::min(4 * wanted, most))));
      range = exchange(encode(members), is_stopped() ? 0 : wanted);
    }
  }

  const Plan& plan_;
  const Control& control_;
  std::optional<Pilot> pilot_;
};

[[noreturn]] void help(Ranks& ranks, Workers& workers) {
  constexpr double block_seconds = 0.25;  // Long beside the wait for an answer.
  workers.run(
      [&](std::string_view block, std::size_t wanted) {
        std::string request;
        append_bytes(request, wanted);
        const std::string answer = ranks.ask(request.append(block));
        std::string_view bytes = answer;
        return bytes.empty() ? Range{} : take_bytes<Range>(bytes);
      },
      block_seconds);
  throw Dismissed{};
}

// No file holds a model that a program supplies, so only its numbers can show a change.
void require_same_numbers(const Journal& journal, const Workers& workers, std::size_t width) {
  const Members before = journal.first_block();
  Members now{before.first};
  workers.runner().extend(now, 1);
  const auto same = [](double a, double b) { return !(std::abs(a - b) > 1e-9 * std::abs(a)); };
  if (now.count > 0 && !std::ranges::equal(now.rows, std::span(before.rows).first(width), same))
    journal.refuse_as_foreign();
}

void conclude(const Design& design, report::Ensemble& ensemble) {
  const std::size_t failed = ensemble.count(Fate::failed), stalled = ensemble.count(Fate::stalled);
  const std::string first =
      ensemble.remarks.empty()
          ? ""
          : fmt::format("member {}: {}", ensemble.remarks[0].member, ensemble.remarks[0].text);
  if (failed == ensemble.members) {
    ensemble.status = march::Status::failed;
    ensemble.failure = "every member failed; " + first;
    return;
  }
  if (failed + stalled > 0) ensemble.status = march::Status::stalled;
  if (ensemble.count(Fate::pending) > 0) {
    ensemble.status = march::Status::interrupted;
    ensemble.warnings.push_back(
        fmt::format("{} of {} members are not run yet; the same command resumes",
                    ensemble.count(Fate::pending), ensemble.members));
  }
  if (failed > 0) {
    ensemble.warnings.push_back(
        fmt::format("{} of {} members failed, and the statistics leave them out{}", failed,
                    ensemble.members, design.indices ? ", which biases the Sobol indices" : ""));
  }
  if (ensemble.remark_count > 0) {
    ensemble.warnings.push_back(fmt::format(
        "trace.nc has {}, first on {}", report::counted(ensemble.remark_count, "remark"), first));
  }
}

}  // namespace

report::Ensemble run(const Plan& plan, const std::filesystem::path& folder,
                     const Control& control) {
  const Stopwatch stopwatch;
  const march::Model& model = *plan.study.problem.model;
  const double compiled_before = model.compile_seconds();
  Workers workers(plan, control);
  Ranks* const ranks = plan.study.ranks;
  if (ranks != nullptr && !ranks->leads()) help(*ranks, workers);

  report::make_folder(folder);
  Journal journal(folder, plan, identity_of(plan.study));
  report::Ensemble ensemble = plan.layout;
  ensemble.resumed = journal.done();
  if (ensemble.resumed > 0 && plan.study.is_supplied)
    require_same_numbers(journal, workers, ensemble.width);
  std::mutex reporting;
  const Exchange exchange = [&](std::string_view block, std::size_t wanted) {
    journal.add(block);
    if (const std::lock_guard lock(reporting); control.progress) {
      const std::size_t done = journal.done();
      control.progress({fmt::format("{} of {} members", done, ensemble.members),
                        static_cast<double>(done) / static_cast<double>(ensemble.members)});
    }
    return journal.take(control.cancelled() ? 0 : wanted);
  };
  Ranks::Service service(ranks, [&](std::string_view request) {
    const auto wanted = take_bytes<std::size_t>(request);
    std::string answer;
    append_bytes(answer, exchange(request, wanted));
    return answer;
  });
  workers.run(exchange);
  service.finish();
  if (journal.done() < ensemble.members && !control.cancelled()) {
    journal.recall();
    workers.run(exchange);
  }

  const report::MemberSource source = [&](const auto& use) { journal.read(use); };
  add_statistics(plan.design, source, ensemble);
  conclude(plan.design, ensemble);
  if (ranks != nullptr) {
    ensemble.ranks = ranks->size();
    ensemble.warnings.insert(ensemble.warnings.end(), ranks->complaints().begin(),
                             ranks->complaints().end());
  }
  ensemble.threads = plan.study.threads;
  ensemble.method = workers.method();
  ensemble.seconds.compile = model.compile_seconds();
  ensemble.seconds.solve =
      std::max(0.0, stopwatch.seconds() - (ensemble.seconds.compile - compiled_before));
  report::write_files(ensemble, source, folder);
  if (ensemble.count(Fate::pending) == 0) journal.remove();
  return ensemble;
}

}  // namespace saltus::study::sweep
