// The functions of FMI 3 that an exported unit serves. No exception leaves them.
#include <fmi3Functions.h>
#include <zlib.h>

#include <cstring>
#include <mutex>

#include "unit/simulator.hpp"

namespace {

using saltus::InputError;
using saltus::modelica::Type;
using namespace saltus::unit;
using Saved = std::vector<double>;

struct Instance {
  fmi3InstanceEnvironment environment;
  fmi3LogMessageCallback log;
  std::string token;
  std::optional<Simulator> simulator;

  void tell(fmi3Status status, const char* message) const {
    if (log != nullptr)
      log(environment, status, status == fmi3Error ? "logStatusError" : "logStatusWarning",
          message);
  }
};

template <class Work>
fmi3Status serve(fmi3Instance handle, const Work& work) {
  if (handle == nullptr) return fmi3Error;
  Instance& instance = *static_cast<Instance*>(handle);
  try {
    work(*instance.simulator);
    const std::vector<std::string> warnings = instance.simulator->take_warnings();
    for (const std::string& text : warnings) instance.tell(fmi3Warning, text.c_str());
    return warnings.empty() ? fmi3OK : fmi3Warning;
  } catch (const std::exception& error) {
    instance.tell(fmi3Error, error.what());
    return fmi3Error;
  }
}

void require_equal(std::size_t variables, std::size_t values) {
  if (variables != values) throw InputError("every variable is a scalar, and takes one value");
}

// Fits and ensembles make many instances, which share the model and its machine code.
std::shared_ptr<const Catalogue> catalogue_for(const std::string& token, const char* resources) {
  static std::mutex mutex;
  static std::pair<std::string, std::shared_ptr<const Catalogue>> last;
  const std::lock_guard lock(mutex);
  const std::filesystem::path folder = resources != nullptr ? resources : "";
  if (saltus::read_bytes(folder / "token.txt") != token)
    throw InputError("the instantiation token is that of another unit");
  if (last.first != token) last = {token, std::make_shared<const Catalogue>(read_recipe(folder))};
  return last.second;
}

// Ties a serialised state to its unit, and shows damage.
std::uint64_t checksum_of(fmi3Instance handle, const fmi3Byte* bytes, std::size_t size) {
  const std::string& token = static_cast<Instance*>(handle)->token;
  return crc32_z(crc32_z(0, reinterpret_cast<const Bytef*>(token.data()), token.size()), bytes,
                 size);
}

template <class Value>
fmi3Status get(fmi3Instance instance, References references, std::span<Value> values, Type type) {
  return serve(instance, [&](Simulator& simulator) {
    require_equal(references.size(), values.size());
    for (std::size_t k = 0; k < values.size(); ++k)
      values[k] = static_cast<Value>(simulator.get(references[k], type));
  });
}

template <class Value>
fmi3Status set(fmi3Instance instance, References references, std::span<const Value> values,
               Type type) {
  return serve(instance, [&](Simulator& simulator) {
    require_equal(references.size(), values.size());
    for (std::size_t k = 0; k < values.size(); ++k) simulator.set(references[k], type, values[k]);
  });
}

}  // namespace

// The names and parameters are the standard's.
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

const char* fmi3GetVersion() { return fmi3Version; }

fmi3Status fmi3SetDebugLogging(fmi3Instance, fmi3Boolean, size_t, const fmi3String*) {
  return fmi3OK;
}

fmi3Instance fmi3InstantiateCoSimulation(fmi3String, fmi3String token, fmi3String resources,
                                         fmi3Boolean, fmi3Boolean, fmi3Boolean, fmi3Boolean,
                                         const fmi3ValueReference*, size_t,
                                         fmi3InstanceEnvironment environment,
                                         fmi3LogMessageCallback log,
                                         fmi3IntermediateUpdateCallback) {
  auto instance =
      std::make_unique<Instance>(Instance{environment, log, token != nullptr ? token : ""});
  try {
    instance->simulator.emplace(catalogue_for(instance->token, resources));
    return instance.release();
  } catch (const std::exception& error) {
    instance->tell(fmi3Error, error.what());
    return nullptr;
  }
}

void fmi3FreeInstance(fmi3Instance instance) { delete static_cast<Instance*>(instance); }

fmi3Status fmi3EnterInitializationMode(fmi3Instance instance, fmi3Boolean has_tolerance,
                                       fmi3Float64 tolerance, fmi3Float64 start,
                                       fmi3Boolean has_stop, fmi3Float64 stop) {
  return serve(instance, [&](Simulator& simulator) {
    simulator.enter_initialisation(start, has_stop ? std::optional(stop) : std::nullopt,
                                   has_tolerance ? std::optional(tolerance) : std::nullopt);
  });
}

fmi3Status fmi3ExitInitializationMode(fmi3Instance instance) {
  return serve(instance, [](Simulator& simulator) { simulator.exit_initialisation(); });
}

fmi3Status fmi3Terminate(fmi3Instance) { return fmi3OK; }

fmi3Status fmi3Reset(fmi3Instance instance) {
  return serve(instance, [](Simulator& simulator) { simulator.reset(); });
}

#define SALTUS_ACCESSORS(Name, type)                                                    \
  fmi3Status fmi3Get##Name(fmi3Instance instance, const fmi3ValueReference* references, \
                           size_t count, fmi3##Name* values, size_t size) {             \
    return get(instance, {references, count}, std::span(values, size), type);           \
  }                                                                                     \
  fmi3Status fmi3Set##Name(fmi3Instance instance, const fmi3ValueReference* references, \
                           size_t count, const fmi3##Name* values, size_t size) {       \
    return set(instance, {references, count}, std::span(values, size), type);           \
  }
SALTUS_ACCESSORS(Float64, Type::real)
SALTUS_ACCESSORS(Int32, Type::integer)
SALTUS_ACCESSORS(Boolean, Type::boolean)

fmi3Status fmi3DoStep(fmi3Instance instance, fmi3Float64 from, fmi3Float64 length, fmi3Boolean,
                      fmi3Boolean* needs_event, fmi3Boolean* ends, fmi3Boolean* returns_early,
                      fmi3Float64* reached) {
  return serve(instance, [&](Simulator& simulator) {
    *needs_event = *ends = *returns_early = false;
    simulator.advance(from, from + length);
    *ends = simulator.has_ended();
    *reached = simulator.time();
  });
}

#define SALTUS_DERIVATIVE(Name, method, seeded, found)                                      \
  fmi3Status fmi3Get##Name##Derivative(                                                     \
      fmi3Instance instance, const fmi3ValueReference* unknowns, size_t unknown_count,      \
      const fmi3ValueReference* knowns, size_t known_count, const fmi3Float64* seed,        \
      size_t seed_size, fmi3Float64* result, size_t result_size) {                          \
    return serve(instance, [&](Simulator& simulator) {                                      \
      require_equal(seeded, seed_size);                                                     \
      require_equal(found, result_size);                                                    \
      simulator.method({unknowns, unknown_count}, {knowns, known_count}, {seed, seed_size}, \
                       {result, result_size});                                              \
    });                                                                                     \
  }
SALTUS_DERIVATIVE(Directional, directional, known_count, unknown_count)
SALTUS_DERIVATIVE(Adjoint, adjoint, unknown_count, known_count)

fmi3Status fmi3GetFMUState(fmi3Instance instance, fmi3FMUState* state) {
  return serve(instance, [&](Simulator& simulator) {
    Saved saved = simulator.save();
    if (*state == nullptr) *state = new Saved;
    *static_cast<Saved*>(*state) = std::move(saved);
  });
}

fmi3Status fmi3SetFMUState(fmi3Instance instance, fmi3FMUState state) {
  return serve(instance, [&](Simulator& simulator) {
    simulator.restore(state != nullptr ? *static_cast<Saved*>(state) : std::span<const double>());
  });
}

fmi3Status fmi3FreeFMUState(fmi3Instance, fmi3FMUState* state) {
  if (state == nullptr) return fmi3OK;
  delete static_cast<Saved*>(*state);
  *state = nullptr;
  return fmi3OK;
}

fmi3Status fmi3SerializedFMUStateSize(fmi3Instance, fmi3FMUState state, size_t* size) {
  if (state == nullptr) return fmi3Error;
  *size = sizeof(double) * (static_cast<Saved*>(state)->size() + 1);
  return fmi3OK;
}

fmi3Status fmi3SerializeFMUState(fmi3Instance instance, fmi3FMUState state, fmi3Byte* bytes,
                                 size_t size) {
  return serve(instance, [&](Simulator&) {
    const auto* saved = static_cast<Saved*>(state);
    if (saved == nullptr || size != sizeof(double) * (saved->size() + 1))
      throw InputError("the buffer does not have the size of the state");
    size -= sizeof(double);
    std::memcpy(bytes, saved->data(), size);
    const std::uint64_t checksum = checksum_of(instance, bytes, size);
    std::memcpy(bytes + size, &checksum, sizeof(checksum));
  });
}

fmi3Status fmi3DeserializeFMUState(fmi3Instance instance, const fmi3Byte* bytes, size_t size,
                                   fmi3FMUState* state) {
  return serve(instance, [&](Simulator&) {
    std::uint64_t checksum = 0;
    const bool is_whole = size > sizeof(checksum) && size % sizeof(double) == 0;
    size -= is_whole ? sizeof(checksum) : 0;
    if (is_whole) std::memcpy(&checksum, bytes + size, sizeof(checksum));
    if (!is_whole || checksum != checksum_of(instance, bytes, size))
      throw InputError("the state is damaged, or that of another unit");
    auto saved = std::make_unique<Saved>(size / sizeof(double));
    std::memcpy(saved->data(), bytes, size);
    *state = saved.release();
  });
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
