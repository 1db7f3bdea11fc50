// A whole explicit step as one kernel. For a small system the stages then stay in registers, and
// no loop or call separates them.
#pragma once

#include <vector>

#include "expr/kernel.hpp"
#include "ode/equations.hpp"
#include "ode/methods/explicit_table.hpp"

namespace saltus::ode {

/// Read: {t, h}, x, q, the first rate. Written: the states of the stages before the last, the rates
/// of all stages, the result, its rate, and three sums. Two are the squared norms of the error
/// estimates over h; the third is finite if the result and its rate are.
/// A `width` over 1 is never reversed, so only the first stage's states are written.
/// With a `width` over 0, tangents follow. Read: those of x, q and the first rate. Written: those
/// of the result and its rate, and their three sums.
std::vector<expr::Buffer> fuse_step(expr::Graph& graph, const Equations& equations,
                                    const Tolerance& tolerance, const ExplicitTable& table,
                                    std::size_t width);

}  // namespace saltus::ode
