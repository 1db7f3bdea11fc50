// Multiple shooting: a least-squares fit whose runs are cut into segments that start on the data.
#pragma once

#include "fit/search.hpp"
#include "march/segmented.hpp"

namespace saltus::fit {

SearchResult minimise_in_segments(Objective& objective, const march::Segmented& model,
                                  std::size_t count, const Vector& start,
                                  const SearchOptions& options, const Control& control);

}  // namespace saltus::fit
