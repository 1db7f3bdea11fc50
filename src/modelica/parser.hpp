// Text to syntax tree. The parser knows no names and no types. All functions throw InputError.
#pragma once

#include <cstdint>

#include "modelica/syntax.hpp"

namespace saltus::modelica {

class TokenStream;

/// Reads a source that holds one flat class.
Class parse_class(Tree& tree, std::uint32_t source);

/// Reads a source that holds one expression.
NodeId parse_expression(Tree& tree, std::uint32_t source);

/// Reads the next expression.
NodeId parse_expression(Tree& tree, TokenStream& tokens);

}  // namespace saltus::modelica
