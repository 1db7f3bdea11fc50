// FMI 3 asks for all of its functions in every binary, even those for abilities that a unit does
// not declare. These fail. In C, a function may leave its last arguments unread.
#include <cstddef>

namespace {

constexpr int ok = 0, error = 3;

}  // namespace

#define SALTUS_NO_VARIABLES(Type)                                                              \
  int fmi3Get##Type(void*, const void*, std::size_t count) { return count == 0 ? ok : error; } \
  int fmi3Set##Type(void*, const void*, std::size_t count) { return count == 0 ? ok : error; }
#define SALTUS_NO_ABILITY(Name) \
  int fmi3##Name() { return error; }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void* fmi3InstantiateModelExchange() { return nullptr; }
void* fmi3InstantiateScheduledExecution() { return nullptr; }

SALTUS_NO_VARIABLES(Float32)
SALTUS_NO_VARIABLES(Int8)
SALTUS_NO_VARIABLES(UInt8)
SALTUS_NO_VARIABLES(Int16)
SALTUS_NO_VARIABLES(UInt16)
SALTUS_NO_VARIABLES(UInt32)
SALTUS_NO_VARIABLES(Int64)
SALTUS_NO_VARIABLES(UInt64)
SALTUS_NO_VARIABLES(String)
SALTUS_NO_VARIABLES(Binary)
SALTUS_NO_VARIABLES(Clock)

SALTUS_NO_ABILITY(EnterEventMode)
SALTUS_NO_ABILITY(GetNumberOfVariableDependencies)
SALTUS_NO_ABILITY(GetVariableDependencies)
SALTUS_NO_ABILITY(EnterConfigurationMode)
SALTUS_NO_ABILITY(ExitConfigurationMode)
SALTUS_NO_ABILITY(GetIntervalDecimal)
SALTUS_NO_ABILITY(GetIntervalFraction)
SALTUS_NO_ABILITY(GetShiftDecimal)
SALTUS_NO_ABILITY(GetShiftFraction)
SALTUS_NO_ABILITY(SetIntervalDecimal)
SALTUS_NO_ABILITY(SetIntervalFraction)
SALTUS_NO_ABILITY(SetShiftDecimal)
SALTUS_NO_ABILITY(SetShiftFraction)
SALTUS_NO_ABILITY(EvaluateDiscreteStates)
SALTUS_NO_ABILITY(UpdateDiscreteStates)
SALTUS_NO_ABILITY(EnterContinuousTimeMode)
SALTUS_NO_ABILITY(CompletedIntegratorStep)
SALTUS_NO_ABILITY(SetTime)
SALTUS_NO_ABILITY(SetContinuousStates)
SALTUS_NO_ABILITY(GetContinuousStateDerivatives)
SALTUS_NO_ABILITY(GetEventIndicators)
SALTUS_NO_ABILITY(GetContinuousStates)
SALTUS_NO_ABILITY(GetNominalsOfContinuousStates)
SALTUS_NO_ABILITY(GetNumberOfEventIndicators)
SALTUS_NO_ABILITY(GetNumberOfContinuousStates)
SALTUS_NO_ABILITY(EnterStepMode)
SALTUS_NO_ABILITY(GetOutputDerivatives)
SALTUS_NO_ABILITY(ActivateModelPartition)
}
// NOLINTEND(readability-identifier-naming)
