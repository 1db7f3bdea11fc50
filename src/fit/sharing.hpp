// Shares the starts of a fit among threads and ranks.
#pragma once

#include <functional>
#include <vector>

#include "fit/crew.hpp"
#include "fit/search.hpp"
#include "fit/task.hpp"

namespace saltus::fit {

using StartTask = std::function<SearchResult(std::size_t, Objective&)>;

/// The results of starts 0 to count - 1. A rank that does not lead throws
/// Dismissed.
std::vector<SearchResult> share_starts(Crew& crew, const Task& whole, std::size_t count,
                                       const StartTask& task);

}  // namespace saltus::fit
