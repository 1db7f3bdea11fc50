/* FMI 3 model exchange with arrays, whose only derivatives are adjoint: T[i]' = k[i] (air - T[i]). */
#include <fmi3Functions.h>
#include <stdlib.h>
#include <string.h>

enum { TIME, K, AIR, T, RATE };
typedef struct {
  double k[2], air, t[2], rate[2];
} Unit;

static double* find(Unit* unit, fmi3ValueReference reference) {
  for (int i = 0; i < 2; ++i) unit->rate[i] = unit->k[i] * (unit->air - unit->t[i]);
  return reference == K ? unit->k : reference == AIR ? &unit->air : reference == T ? unit->t : unit->rate;
}
static size_t size_of(fmi3ValueReference reference) { return reference == AIR ? 1 : 2; }

fmi3Instance fmi3InstantiateModelExchange(fmi3String name, fmi3String token, fmi3String resources,
                                          fmi3Boolean visible, fmi3Boolean logs,
                                          fmi3InstanceEnvironment environment, fmi3LogMessageCallback log) {
  const Unit start = {{1, 2}, 20, {80, 50}};
  return memcpy(malloc(sizeof start), &start, sizeof start);
}
void fmi3FreeInstance(fmi3Instance unit) { free(unit); }

fmi3Status fmi3GetFloat64(fmi3Instance unit, const fmi3ValueReference* references, size_t count,
                          fmi3Float64* values, size_t size) {
  for (size_t k = 0; k < count; values += size_of(references[k++]))
    memcpy(values, find(unit, references[k]), size_of(references[k]) * sizeof *values);
  return fmi3OK;
}
fmi3Status fmi3SetFloat64(fmi3Instance unit, const fmi3ValueReference* references, size_t count,
                          const fmi3Float64* values, size_t size) {
  for (size_t k = 0; k < count; values += size_of(references[k++]))
    memcpy(find(unit, references[k]), values, size_of(references[k]) * sizeof *values);
  return fmi3OK;
}

fmi3Status fmi3GetAdjointDerivative(fmi3Instance instance, const fmi3ValueReference* unknowns,
                                    size_t unknown_count, const fmi3ValueReference* knowns,
                                    size_t known_count, const fmi3Float64* seed, size_t seed_size,
                                    fmi3Float64* result, size_t result_size) {
  const Unit* unit = instance;
  if (unknown_count != 1 || known_count != 2 || knowns[0] != T) return fmi3Error;
  result[2] = 0;
  for (int i = 0; i < 2; ++i) {
    result[i] = unknowns[0] == RATE ? -unit->k[i] * seed[i] : seed[i];
    if (unknowns[0] == RATE) result[2] += unit->k[i] * seed[i];
  }
  return fmi3OK;
}

fmi3Status fmi3GetContinuousStates(fmi3Instance unit, fmi3Float64* states, size_t count) {
  return fmi3GetFloat64(unit, &(fmi3ValueReference){T}, 1, states, count);
}
fmi3Status fmi3SetContinuousStates(fmi3Instance unit, const fmi3Float64* states, size_t count) {
  return fmi3SetFloat64(unit, &(fmi3ValueReference){T}, 1, states, count);
}
fmi3Status fmi3GetContinuousStateDerivatives(fmi3Instance unit, fmi3Float64* rates, size_t count) {
  return fmi3GetFloat64(unit, &(fmi3ValueReference){RATE}, 1, rates, count);
}
fmi3Status fmi3GetNominalsOfContinuousStates(fmi3Instance unit, fmi3Float64* nominals, size_t count) {
  nominals[0] = nominals[1] = 1;
  return fmi3OK;
}
fmi3Status fmi3UpdateDiscreteStates(fmi3Instance unit, fmi3Boolean* repeats, fmi3Boolean* ends,
                                    fmi3Boolean* nominals, fmi3Boolean* states,
                                    fmi3Boolean* is_timed, fmi3Float64* time) {
  *repeats = *ends = *nominals = *states = *is_timed = false;
  return fmi3OK;
}
fmi3Status fmi3CompletedIntegratorStep(fmi3Instance unit, fmi3Boolean is_final, fmi3Boolean* event, fmi3Boolean* ends) {
  *event = *ends = false;
  return fmi3OK;
}
fmi3Status fmi3EnterInitializationMode(fmi3Instance unit, fmi3Boolean has_tolerance, fmi3Float64 tolerance,
                                       fmi3Float64 start, fmi3Boolean has_stop, fmi3Float64 stop) {
  return fmi3OK;
}
fmi3Status fmi3ExitInitializationMode(fmi3Instance unit) { return fmi3OK; }
fmi3Status fmi3EnterEventMode(fmi3Instance unit) { return fmi3OK; }
fmi3Status fmi3EnterContinuousTimeMode(fmi3Instance unit) { return fmi3OK; }
fmi3Status fmi3SetTime(fmi3Instance unit, fmi3Float64 time) { return fmi3OK; }
fmi3Status fmi3Terminate(fmi3Instance unit) { return fmi3OK; }
