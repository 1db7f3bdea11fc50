// Samples in files: tables of text, and netCDF.
#pragma once

#include "study/model_kind.hpp"
#include "surrogate/backprop.hpp"
#include "surrogate/surrogate.hpp"

namespace saltus::study::train {

struct SampleFile {
  surrogate::Samples samples;
  std::size_t left_out = 0;  ///< Rows that are not finite. A warning names them.
};

/// The columns that `surrogate` names, from the file that `table` does. Gives it the units that it
/// lacks and the file has. Throws InputError.
SampleFile read_samples(const Node& table, Files& files, surrogate::Surrogate& surrogate,
                        bool with_slopes, std::vector<std::string>& warnings);

/// A table that reads back the same.
std::string to_csv(const surrogate::Samples& samples, const surrogate::Surrogate& surrogate);

}  // namespace saltus::study::train
