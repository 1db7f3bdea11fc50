#include "certify/global.hpp"

#include <fmt/format.h>

#include "study/commands.hpp"
#include "study/guarantees/guarantees.hpp"
#include "study/steering.hpp"

namespace saltus::study {

// The ordinary fit from the best point then gives the uncertainties and the report.
report::Result fit_globally(const Case& study, const Control& control) {
  const certify::Limits limits{study.time_limit, study.threads, control};
  const certify::Gaps gaps{study.gap, study.absolute_gap};
  certify::Search search;
  Node{.where = {study.file.string()}}.locate([&] {
    require_free(study);
    require_objective(study);
    if (study.segments > 1 || !study.widths.empty())
      throw InputError("a global fit needs neither fit.segments nor fit.smoothing; remove them");
    search =
        certify::search_globally(study.problem, study.fit, constraints_of(study), gaps, limits);
  });
  Case last = study;
  last.fit.starts = 1;
  for (std::size_t j = 0; j < search.point.size(); ++j)
    last.problem.free[j].value = search.point[j];
  const double seconds = limits.elapsed();
  report::Result result = fit(last, {nullptr, control.progress});
  result.seconds.solve += seconds;
  result.settings.insert(result.settings.end(), {{"fit.gap", study.gap},
                                                 {"fit.absolute_gap", study.absolute_gap},
                                                 {"fit.time_limit", study.time_limit}});
  warn_of_domain(search.doubt, result.warnings);

  const bool has_point = result.status != march::Status::failed;
  const double objective = has_point ? result.evaluation.objective : HUGE_VAL;
  if (!has_point && search.floor == HUGE_VAL)
    result.failure =
        "it is proved that no point within the bounds is feasible; widen them, or relax the "
        "constraints";
  // The point's objective has the error of a run, and the slack of its constraints.
  report::Certificate& proved = result.certificate.emplace(
      report::Certificate{.floor = std::min(search.floor, objective), .boxes = search.boxes});
  proved.is_closed = has_point && objective - proved.floor <= gaps.allowed(objective);
  if (search.floor - objective > gaps.allowed(objective)) {
    proved.is_closed = false;
    result.warnings.push_back(fmt::format(
        "the equations have no objective below {:.8g}, so the run's is in error; tighten [time]",
        search.floor));
  }
  for (const auto& [time, floor, best] : search.history) {
    proved.seconds.push_back(time);
    proved.gaps.push_back(best - floor);
  }
  if (has_point && !proved.is_closed) {
    result.status = march::Status::stalled;
    result.warnings.push_back(
        fmt::format("the fit is not proved global, since a gap of {:.2g} is left; {}narrow the "
                    "ranges, tighten [time] if the run is coarse, or widen fit.gap",
                    objective - proved.floor, search.open > 0 ? "raise fit.time_limit, " : ""));
  }
  if (control.cancelled()) result.status = march::Status::interrupted;
  return result;
}

}  // namespace saltus::study
