#pragma once

#include <string>

#include "report/findings.hpp"

namespace saltus::report {

/// The text of report.html: one page, with no script and no reference to anything outside it.
/// It is also well-formed XML.
std::string to_html(const Findings& findings);

}  // namespace saltus::report
