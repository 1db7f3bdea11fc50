#pragma once

#include <optional>

#include "expr/plan.hpp"

#if defined(SALTUS_HAS_ASMJIT) && defined(__x86_64__) && !defined(_WIN32)
#define SALTUS_X86_CODE 1
#else
#define SALTUS_X86_CODE 0
#endif

namespace saltus::expr::x86 {

enum class Level { none, avx2, avx512 };

/// The most that this machine runs. Generated code needs FMA and the System V calling convention.
Level host_level();

/// Gives nothing for Level::none, or if the system refuses executable memory.
std::optional<Executable> compile(const Plan& plan, Level level, Rounding rounding);

}  // namespace saltus::expr::x86
