// The calls of FMI 3.
#include <fmi3FunctionTypes.h>

#include "fmi/instance.hpp"

namespace saltus::fmi {
namespace {

class Instance3 final : public Instance {
 public:
  Instance3(const Package& package, const Capabilities& interface, bool model_exchange)
      : Instance(package, interface) {
    const char *name = interface.identifier.c_str(), *token = package.description().token.c_str();
    handle_ = model_exchange ? fmi3InstantiateModelExchange.unchecked(
                                   name, token, resources_.c_str(), false, false, this, logger)
                             : fmi3InstantiateCoSimulation.unchecked(
                                   name, token, resources_.c_str(), false, false, false, false,
                                   nullptr, 0, this, logger, nullptr);
    require_handle();
  }
  Instance3(const Instance3&) = delete;
  Instance3& operator=(const Instance3&) = delete;

  ~Instance3() override {
    if (is_broken_) return;
    if (saved_ != nullptr && fmi3FreeFMUState.pointer != nullptr)
      fmi3FreeFMUState.pointer(handle_, &saved_);
    if (is_running_ && fmi3Terminate.pointer != nullptr) fmi3Terminate.pointer(handle_);
    if (fmi3FreeInstance.pointer != nullptr) fmi3FreeInstance.pointer(handle_);
  }

  void set_text(std::uint32_t reference, const std::string& text) override {
    const char* value = text.c_str();
    fmi3SetString(&reference, 1, &value, 1);
  }

  void initialise(double start, double stop, std::optional<double> tolerance) override {
    now = start;
    fmi3EnterInitializationMode(tolerance.has_value(), tolerance.value_or(0), start, false, stop);
    fmi3ExitInitializationMode();
    is_running_ = true;
  }

  void save() override {
    if (saved_ != nullptr) fmi3FreeFMUState(&saved_);
    saved_ = nullptr;
    fmi3GetFMUState(&saved_);
  }
  void restore() override { fmi3SetFMUState(saved_); }

  void directional(References unknowns, References knowns, Numbers seed, Sums result) override {
    fmi3GetDirectionalDerivative(unknowns.data(), unknowns.size(), knowns.data(), knowns.size(),
                                 seed.data(), seed.size(), result.data(), result.size());
  }
  void adjoint(References unknowns, References knowns, Numbers seed, Sums result) override {
    fmi3GetAdjointDerivative(unknowns.data(), unknowns.size(), knowns.data(), knowns.size(),
                             seed.data(), seed.size(), result.data(), result.size());
  }

  News step(double time, double length) override {
    now = time;
    News news;
    bool event = false, early = false;
    const fmi3Status status = fmi3DoStep.unchecked(handle_, time, length, saved_ == nullptr, &event,
                                                   &news.ends, &early, &news.time);
    if (!news.ends || status != fmi3Discard) check(status, fmi3DoStep.name);
    return news;
  }

  void move_to(double time, Numbers states) override {
    fmi3SetTime(now = time);
    if (!states.empty()) fmi3SetContinuousStates(states.data(), states.size());
  }
  void get_states(Sums states) override { fmi3GetContinuousStates(states.data(), states.size()); }
  void get_nominals(Sums nominals) override {
    fmi3GetNominalsOfContinuousStates(nominals.data(), nominals.size());
  }
  void get_rates(Sums rates) override {
    fmi3GetContinuousStateDerivatives(rates.data(), rates.size());
  }
  void get_indicators(Sums indicators) override {
    fmi3GetEventIndicators(indicators.data(), indicators.size());
  }

  News complete_step() override {
    News news;
    fmi3CompletedIntegratorStep(saved_ == nullptr, &news.repeats, &news.ends);
    return news;
  }
  void enter_event() override { fmi3EnterEventMode(); }
  News update_event() override {
    News news;
    bool nominals = false, values = false, is_timed = false;
    fmi3UpdateDiscreteStates(&news.repeats, &news.ends, &nominals, &values, &is_timed, &news.time);
    if (!is_timed) news.time = HUGE_VAL;
    return news;
  }
  void leave_event() override { fmi3EnterContinuousTimeMode(); }

 private:
  static void logger(void* self, fmi3Status status, const char* /*category*/, const char* message) {
    if (self != nullptr) static_cast<Instance3*>(self)->log(status, message);
  }

  // Calls `use` with a value of the type, and the functions that get and set it.
  template <class Use>
  void with_type(Type type, const Use& use) {
    switch (type) {
      case Type::float32:
        return use(fmi3Float32{}, fmi3GetFloat32, fmi3SetFloat32);
      case Type::int8:
        return use(fmi3Int8{}, fmi3GetInt8, fmi3SetInt8);
      case Type::uint8:
        return use(fmi3UInt8{}, fmi3GetUInt8, fmi3SetUInt8);
      case Type::int16:
        return use(fmi3Int16{}, fmi3GetInt16, fmi3SetInt16);
      case Type::uint16:
        return use(fmi3UInt16{}, fmi3GetUInt16, fmi3SetUInt16);
      case Type::int32:
        return use(fmi3Int32{}, fmi3GetInt32, fmi3SetInt32);
      case Type::uint32:
        return use(fmi3UInt32{}, fmi3GetUInt32, fmi3SetUInt32);
      case Type::int64:
        return use(fmi3Int64{}, fmi3GetInt64, fmi3SetInt64);
      case Type::uint64:
        return use(fmi3UInt64{}, fmi3GetUInt64, fmi3SetUInt64);
      case Type::boolean:
        return use(fmi3Boolean{}, fmi3GetBoolean, fmi3SetBoolean);
      default:
        return use(fmi3Float64{}, fmi3GetFloat64, fmi3SetFloat64);
    }
  }

  void get_typed(Type type, References references, Sums values) override {
    with_type(type, [&]<class Value>(Value /*example*/, const auto& get, const auto& /*set*/) {
      get_as<Value>(
          [&](Value* typed) { get(references.data(), references.size(), typed, values.size()); },
          values);
    });
  }

  void set_typed(Type type, References references, Numbers values) override {
    with_type(type, [&]<class Value>(Value /*example*/, const auto& /*get*/, const auto& set) {
      set_as<Value>(
          [&](const Value* typed) {
            set(references.data(), references.size(), typed, values.size());
          },
          values);
    });
  }

  const std::string resources_ = package_.resources().string() + "/";
  SALTUS_FMI_FUNCTION(fmi3InstantiateModelExchange);
  SALTUS_FMI_FUNCTION(fmi3InstantiateCoSimulation);
  SALTUS_FMI_FUNCTION(fmi3FreeInstance);
  SALTUS_FMI_FUNCTION(fmi3EnterInitializationMode);
  SALTUS_FMI_FUNCTION(fmi3ExitInitializationMode);
  SALTUS_FMI_FUNCTION(fmi3Terminate);
  SALTUS_FMI_FUNCTION(fmi3GetFloat64);
  SALTUS_FMI_FUNCTION(fmi3SetFloat64);
  SALTUS_FMI_FUNCTION(fmi3GetFloat32);
  SALTUS_FMI_FUNCTION(fmi3SetFloat32);
  SALTUS_FMI_FUNCTION(fmi3GetInt8);
  SALTUS_FMI_FUNCTION(fmi3SetInt8);
  SALTUS_FMI_FUNCTION(fmi3GetUInt8);
  SALTUS_FMI_FUNCTION(fmi3SetUInt8);
  SALTUS_FMI_FUNCTION(fmi3GetInt16);
  SALTUS_FMI_FUNCTION(fmi3SetInt16);
  SALTUS_FMI_FUNCTION(fmi3GetUInt16);
  SALTUS_FMI_FUNCTION(fmi3SetUInt16);
  SALTUS_FMI_FUNCTION(fmi3GetInt32);
  SALTUS_FMI_FUNCTION(fmi3SetInt32);
  SALTUS_FMI_FUNCTION(fmi3GetUInt32);
  SALTUS_FMI_FUNCTION(fmi3SetUInt32);
  SALTUS_FMI_FUNCTION(fmi3GetInt64);
  SALTUS_FMI_FUNCTION(fmi3SetInt64);
  SALTUS_FMI_FUNCTION(fmi3GetUInt64);
  SALTUS_FMI_FUNCTION(fmi3SetUInt64);
  SALTUS_FMI_FUNCTION(fmi3GetBoolean);
  SALTUS_FMI_FUNCTION(fmi3SetBoolean);
  SALTUS_FMI_FUNCTION(fmi3SetString);
  SALTUS_FMI_FUNCTION(fmi3GetFMUState);
  SALTUS_FMI_FUNCTION(fmi3SetFMUState);
  SALTUS_FMI_FUNCTION(fmi3FreeFMUState);
  SALTUS_FMI_FUNCTION(fmi3GetDirectionalDerivative);
  SALTUS_FMI_FUNCTION(fmi3GetAdjointDerivative);
  SALTUS_FMI_FUNCTION(fmi3DoStep);
  SALTUS_FMI_FUNCTION(fmi3SetTime);
  SALTUS_FMI_FUNCTION(fmi3SetContinuousStates);
  SALTUS_FMI_FUNCTION(fmi3GetContinuousStates);
  SALTUS_FMI_FUNCTION(fmi3GetNominalsOfContinuousStates);
  SALTUS_FMI_FUNCTION(fmi3GetContinuousStateDerivatives);
  SALTUS_FMI_FUNCTION(fmi3GetEventIndicators);
  SALTUS_FMI_FUNCTION(fmi3CompletedIntegratorStep);
  SALTUS_FMI_FUNCTION(fmi3EnterEventMode);
  SALTUS_FMI_FUNCTION(fmi3UpdateDiscreteStates);
  SALTUS_FMI_FUNCTION(fmi3EnterContinuousTimeMode);
};

}  // namespace

std::unique_ptr<Instance> instantiate3(const Package& package, const Capabilities& interface,
                                       bool model_exchange) {
  return std::make_unique<Instance3>(package, interface, model_exchange);
}

}  // namespace saltus::fmi
