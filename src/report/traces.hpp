// The outputs over time, as files. Experiments follow one another.
#pragma once

#include "report/findings.hpp"
#include "report/staged_file.hpp"

namespace saltus::report {

void write_csv(const Findings& findings, StagedFile& file);
/// The controls, and the inputs that tables drive, as one table that [inputs] can read.
void write_controls(const Findings& findings, StagedFile& file);
void write_netcdf(const Findings& findings, StagedFile& file);
/// In TORAX's layout, after the earlier times of the file that the result is stitched to.
void write_plasma_netcdf(const Findings& findings, StagedFile& file);

}  // namespace saltus::report
