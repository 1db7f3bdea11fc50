// The page's figures, as HTML. Each is empty if it does not apply.
#pragma once

#include <string>

#include "report/findings.hpp"
#include "report/plot.hpp"

namespace saltus::report {

/// One plot under its caption.
std::string figure(const Plot& plot, const std::string& name, const std::string& detail);

/// Model against data, with residuals, for each measured output of each experiment.
std::string comparison_figures(const Findings& findings);

/// The outputs that were not measured.
std::string output_figures(const Findings& findings);

/// A fit's objective by iteration, and by start.
std::string convergence_figures(const fit::Summary& fit);

}  // namespace saltus::report
