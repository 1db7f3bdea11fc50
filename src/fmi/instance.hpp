// One instance of a unit, behind the same calls for FMI 2 and 3. A call that the unit fails throws
// NumericalError, with what it logged.
#pragma once

#include <span>
#include <utility>

#include "fmi/package.hpp"

namespace saltus::fmi {

using Numbers = std::span<const double>;
using Sums = std::span<double>;
using References = std::span<const std::uint32_t>;

/// Variables that are read or written together, as one list of numbers.
struct Batch {
  struct OfType {
    Type type = Type::float64;
    std::vector<std::uint32_t> references;
    std::vector<std::size_t> places;  ///< In the list, per element, rising.
  };
  std::vector<OfType> types;

  void add(const Variable& variable, std::size_t first_place);
};

/// What an event, or a step of co-simulation, has led to.
struct News {
  bool repeats = false;  ///< The event needs another round.
  bool ends = false;
  double time = HUGE_VAL;  ///< Of the next time event, or that at which a step ended the run.
};

class Instance {
 public:
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  virtual ~Instance() = default;

  void get(const Batch& batch, Sums numbers);
  void set(const Batch& batch, Numbers numbers);
  virtual void set_text(std::uint32_t reference, const std::string& text) = 0;
  virtual void initialise(double start, double stop, std::optional<double> tolerance) = 0;
  /// There is room for one saved state.
  virtual void save() = 0;
  virtual void restore() = 0;
  virtual void directional(References unknowns, References knowns, Numbers seed, Sums result) = 0;
  virtual void adjoint(References /*unknowns*/, References /*knowns*/, Numbers /*seed*/,
                       Sums /*result*/) {}

  // Co-simulation.
  virtual News step(double time, double length) = 0;
  virtual void set_slopes(References /*inputs*/, Numbers /*slopes*/) {}

  // Model exchange.
  virtual void move_to(double time, Numbers states) = 0;
  virtual void get_states(Sums states) = 0;
  virtual void get_nominals(Sums nominals) = 0;
  virtual void get_rates(Sums rates) = 0;
  virtual void get_indicators(Sums indicators) = 0;
  /// `repeats` asks for an event.
  virtual News complete_step() = 0;
  virtual void enter_event() = 0;
  virtual News update_event() = 0;
  virtual void leave_event() = 0;

  /// Those that the unit has logged since the last call.
  void pass_warnings(std::vector<std::string>& to) {
    for (std::string& text : warnings_) to.push_back(std::move(text));
    warnings_.clear();
  }
  double now = 0;  ///< For messages.

 protected:
  Instance(const Package& package, const Capabilities& interface)
      : package_(package), binary_(package.binary(interface)) {}

  /// One of the standard's functions, whose result is a status.
  template <class Signature>
  struct Function {
    Instance& owner;
    const char* name;
    Signature* pointer = reinterpret_cast<Signature*>(owner.binary_->find(name));

    template <class... Arguments>
    auto unchecked(Arguments... arguments) const {
      if (pointer == nullptr) owner.fail_missing(name);
      return pointer(arguments...);
    }
    template <class... Arguments>
    void operator()(Arguments... arguments) const {
      owner.check(static_cast<int>(unchecked(owner.handle_, arguments...)), name);
    }
  };

  template <class Value, class Get>
  static void get_as(const Get& get, Sums values) {
    if constexpr (std::is_same_v<Value, double>) {
      get(values.data());
    } else {
      const auto typed =
          std::make_unique<Value[]>(values.size());  // NOLINT(*-avoid-c-arrays): of bool too
      get(typed.get());
      std::copy_n(typed.get(), values.size(), values.begin());
    }
  }
  template <class Value, class Set>
  static void set_as(const Set& set, Numbers values) {
    if constexpr (std::is_same_v<Value, double>) {
      set(values.data());
    } else {
      const auto typed =
          std::make_unique<Value[]>(values.size());  // NOLINT(*-avoid-c-arrays): of bool too
      for (std::size_t i = 0; i < values.size(); ++i) {
        typed[i] =
            static_cast<Value>(std::is_integral_v<Value> ? std::round(values[i]) : values[i]);
      }
      set(typed.get());
    }
  }

  virtual void get_typed(Type type, References references, Sums values) = 0;
  virtual void set_typed(Type type, References references, Numbers values) = 0;
  /// Statuses are the same in both versions: 0 is fine, 1 a warning, and 4 fatal.
  void log(int status, const char* message);
  void check(int status, const char* function) {
    if (status > 1) fail(status, function);
    if (!complaint_.empty()) complaint_.clear();
  }
  [[noreturn]] void fail(int status, const char* function);
  [[noreturn]] void fail_missing(const char* function) const;
  void require_handle() const;

  const Package& package_;
  const std::shared_ptr<const Binary> binary_;
  void* handle_ = nullptr;
  void* saved_ = nullptr;
  bool is_running_ = false;  ///< It may be terminated.
  bool is_broken_ = false;   ///< Not even freeing it is allowed.

 private:
  std::string complaint_;
  std::vector<std::string> warnings_;
  std::size_t warned_ = 0;
  std::vector<double> work_;
};

/// Throws InputError.
std::unique_ptr<Instance> instantiate(const Package& package, bool model_exchange);
std::unique_ptr<Instance> instantiate2(const Package& package, const Capabilities& interface,
                                       bool model_exchange);
std::unique_ptr<Instance> instantiate3(const Package& package, const Capabilities& interface,
                                       bool model_exchange);

}  // namespace saltus::fmi

/// Declares a member for one of the standard's functions.
#define SALTUS_FMI_FUNCTION(name) \
  const Function<name##TYPE> name { *this, #name }
