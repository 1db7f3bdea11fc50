// Exact derivatives of C++ functions. Include this header for the whole library.
//
// A program is a chain of elementary operations, and the derivative of each is known. Run it on a
// number type that applies the chain rule as it goes, and the derivative comes out with the value,
// correct to round-off and with no step size to choose. So write the function once, for any scalar:
//
//     const auto f = [](auto x) { return x[0] * sin(x[1]); };
//     const auto [value, slope] = saltus::ad::gradient(f, std::vector{2.0, 0.0});  // 0 and (0, 2)
//
//     drivers.hpp    gradient, jacobian, hessian, hessian_times. Start here.
//     sparse.hpp     sparsity, colour_columns, sparse_jacobian.
//     functions.hpp  The elementary functions, and what each does at its singular points.
//     dual.hpp       Forward mode, for few inputs.
//     tape.hpp       Reverse mode, for few outputs.
//     traced.hpp     Which inputs a number depends on.
//
// The library needs only the standard library. Do not compile it with -ffast-math, which assumes
// that the infinities it handles do not exist.
#pragma once

#include "saltus/ad/drivers.hpp"
#include "saltus/ad/dual.hpp"
#include "saltus/ad/functions.hpp"
#include "saltus/ad/sparse.hpp"
#include "saltus/ad/tape.hpp"
#include "saltus/ad/traced.hpp"
