// Shares the starts of a fit among threads and ranks.
#pragma once

#include <functional>
#include <vector>

#include "base/ranks.hpp"
#include "fit/crew.hpp"
#include "fit/search.hpp"

namespace saltus::fit {

using StartTask = std::function<SearchResult(std::size_t, Objective&)>;

/// The results of starts 0 to count - 1. `ranks` may be null; one that does not lead throws
/// Dismissed.
std::vector<SearchResult> share_starts(Crew& crew, Ranks* ranks, std::size_t count,
                                       const StartTask& task);

}  // namespace saltus::fit
