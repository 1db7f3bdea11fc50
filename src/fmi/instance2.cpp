// The calls of FMI 2.
#include <fmi2FunctionTypes.h>
#include <fmt/format.h>

#include <cctype>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "fmi/instance.hpp"

namespace saltus::fmi {
namespace {

std::string file_uri(const std::string& path) {
  std::string uri = "file://";
  for (const unsigned char c : path) {
    const bool is_plain =
        c < 128 && (std::isalnum(c) != 0 || c == '/' || c == '-' || c == '_' || c == '.');
    uri += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

class Instance2 final : public Instance {
 public:
  Instance2(const Package& package, const Capabilities& interface, bool model_exchange)
      : Instance(package, interface) {
    handle_ = fmi2Instantiate.unchecked(
        interface.identifier.c_str(), model_exchange ? fmi2ModelExchange : fmi2CoSimulation,
        package.description().token.c_str(), resources_.c_str(), &callbacks_, fmi2False, fmi2False);
    require_handle();
  }
  Instance2(const Instance2&) = delete;
  Instance2& operator=(const Instance2&) = delete;

  ~Instance2() override {
    if (is_broken_) return;
    if (saved_ != nullptr && fmi2FreeFMUstate.pointer != nullptr)
      fmi2FreeFMUstate.pointer(handle_, &saved_);
    if (is_running_ && fmi2Terminate.pointer != nullptr) fmi2Terminate.pointer(handle_);
    if (fmi2FreeInstance.pointer != nullptr) fmi2FreeInstance.pointer(handle_);
  }

  void set_text(std::uint32_t reference, const std::string& text) override {
    const char* value = text.c_str();
    fmi2SetString(&reference, 1, &value);
  }

  void initialise(double start, double stop, std::optional<double> tolerance) override {
    now = start;
    fmi2SetupExperiment(tolerance ? fmi2True : fmi2False, tolerance.value_or(0), start, fmi2False,
                        stop);
    fmi2EnterInitializationMode();
    fmi2ExitInitializationMode();
    is_running_ = true;
  }

  // Not every unit reuses the memory of an earlier state.
  void save() override {
    if (saved_ != nullptr) fmi2FreeFMUstate(&saved_);
    saved_ = nullptr;
    fmi2GetFMUstate(&saved_);
  }
  void restore() override { fmi2SetFMUstate(saved_); }

  void directional(References unknowns, References knowns, Numbers seed, Sums result) override {
    fmi2GetDirectionalDerivative(unknowns.data(), unknowns.size(), knowns.data(), knowns.size(),
                                 seed.data(), result.data());
  }

  News step(double time, double length) override {
    now = time;
    const fmi2Status status =
        fmi2DoStep.unchecked(handle_, time, length, saved_ == nullptr ? fmi2True : fmi2False);
    fmi2Boolean ended = fmi2False;
    if (status == fmi2Discard) fmi2GetBooleanStatus.unchecked(handle_, fmi2Terminated, &ended);
    News news{.ends = ended != fmi2False};
    if (news.ends) fmi2GetRealStatus.unchecked(handle_, fmi2LastSuccessfulTime, &news.time);
    if (!news.ends) check(status, fmi2DoStep.name);
    return news;
  }

  void set_slopes(References inputs, Numbers slopes) override {
    orders_.resize(inputs.size(), 1);
    fmi2SetRealInputDerivatives(inputs.data(), inputs.size(), orders_.data(), slopes.data());
  }

  void move_to(double time, Numbers states) override {
    fmi2SetTime(now = time);
    if (!states.empty()) fmi2SetContinuousStates(states.data(), states.size());
  }
  void get_states(Sums states) override { fmi2GetContinuousStates(states.data(), states.size()); }
  void get_nominals(Sums nominals) override {
    fmi2GetNominalsOfContinuousStates(nominals.data(), nominals.size());
  }
  void get_rates(Sums rates) override { fmi2GetDerivatives(rates.data(), rates.size()); }
  void get_indicators(Sums indicators) override {
    fmi2GetEventIndicators(indicators.data(), indicators.size());
  }

  News complete_step() override {
    fmi2Boolean event = fmi2False, ends = fmi2False;
    fmi2CompletedIntegratorStep(saved_ == nullptr ? fmi2True : fmi2False, &event, &ends);
    return {event != fmi2False, ends != fmi2False};
  }
  void enter_event() override { fmi2EnterEventMode(); }
  News update_event() override {
    fmi2EventInfo info{};
    fmi2NewDiscreteStates(&info);
    return {info.newDiscreteStatesNeeded != fmi2False, info.terminateSimulation != fmi2False,
            info.nextEventTimeDefined != fmi2False ? info.nextEventTime : HUGE_VAL};
  }
  void leave_event() override { fmi2EnterContinuousTimeMode(); }

 private:
  // NOLINTNEXTLINE(cert-dcl50-cpp,modernize-avoid-variadic-functions): the standard's signature
  static void logger(void* self, const char* /*name*/, fmi2Status status, const char* /*category*/,
                     const char* format, ...) {
    if (self == nullptr || format == nullptr) return;
    std::array<char, 1024> text{};
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text.data(), text.size(), format, arguments);
    va_end(arguments);
    static_cast<Instance2*>(self)->log(status, text.data());
  }

  void get_typed(Type type, References references, Sums values) override {
    if (type == Type::float64)
      return fmi2GetReal(references.data(), references.size(), values.data());
    const auto& get = type == Type::boolean ? fmi2GetBoolean : fmi2GetInteger;
    get_as<int>([&](int* typed) { get(references.data(), references.size(), typed); }, values);
  }

  void set_typed(Type type, References references, Numbers values) override {
    if (type == Type::float64)
      return fmi2SetReal(references.data(), references.size(), values.data());
    const auto& set = type == Type::boolean ? fmi2SetBoolean : fmi2SetInteger;
    set_as<int>([&](const int* typed) { set(references.data(), references.size(), typed); },
                values);
  }

  const fmi2CallbackFunctions callbacks_{logger, std::calloc, std::free, nullptr, this};
  const std::string resources_ = file_uri(package_.resources().string());
  std::vector<int> orders_;
  SALTUS_FMI_FUNCTION(fmi2Instantiate);
  SALTUS_FMI_FUNCTION(fmi2FreeInstance);
  SALTUS_FMI_FUNCTION(fmi2SetupExperiment);
  SALTUS_FMI_FUNCTION(fmi2EnterInitializationMode);
  SALTUS_FMI_FUNCTION(fmi2ExitInitializationMode);
  SALTUS_FMI_FUNCTION(fmi2Terminate);
  SALTUS_FMI_FUNCTION(fmi2GetReal);
  SALTUS_FMI_FUNCTION(fmi2GetInteger);
  SALTUS_FMI_FUNCTION(fmi2GetBoolean);
  SALTUS_FMI_FUNCTION(fmi2SetReal);
  SALTUS_FMI_FUNCTION(fmi2SetInteger);
  SALTUS_FMI_FUNCTION(fmi2SetBoolean);
  SALTUS_FMI_FUNCTION(fmi2SetString);
  SALTUS_FMI_FUNCTION(fmi2GetFMUstate);
  SALTUS_FMI_FUNCTION(fmi2SetFMUstate);
  SALTUS_FMI_FUNCTION(fmi2FreeFMUstate);
  SALTUS_FMI_FUNCTION(fmi2GetDirectionalDerivative);
  SALTUS_FMI_FUNCTION(fmi2DoStep);
  SALTUS_FMI_FUNCTION(fmi2GetBooleanStatus);
  SALTUS_FMI_FUNCTION(fmi2GetRealStatus);
  SALTUS_FMI_FUNCTION(fmi2SetRealInputDerivatives);
  SALTUS_FMI_FUNCTION(fmi2SetTime);
  SALTUS_FMI_FUNCTION(fmi2SetContinuousStates);
  SALTUS_FMI_FUNCTION(fmi2GetContinuousStates);
  SALTUS_FMI_FUNCTION(fmi2GetNominalsOfContinuousStates);
  SALTUS_FMI_FUNCTION(fmi2GetDerivatives);
  SALTUS_FMI_FUNCTION(fmi2GetEventIndicators);
  SALTUS_FMI_FUNCTION(fmi2CompletedIntegratorStep);
  SALTUS_FMI_FUNCTION(fmi2EnterEventMode);
  SALTUS_FMI_FUNCTION(fmi2NewDiscreteStates);
  SALTUS_FMI_FUNCTION(fmi2EnterContinuousTimeMode);
};

}  // namespace

std::unique_ptr<Instance> instantiate2(const Package& package, const Capabilities& interface,
                                       bool model_exchange) {
  return std::make_unique<Instance2>(package, interface, model_exchange);
}

}  // namespace saltus::fmi
