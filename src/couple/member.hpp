// One part in a run: it takes its own steps through a macro step, between the ports' two values.
//
// Numbers come in lanes. Lane 0 holds the values, and in a tangent sweep lane 1 + j holds their
// derivatives by the whole model's free parameter j.
#pragma once

#include <unordered_set>

#include "couple/wiring.hpp"

namespace saltus::couple {

class Lanes {
 public:
  void reshape(std::size_t lanes, std::size_t width) {
    width_ = width;
    numbers.assign(lanes * width, 0);
  }
  Sums operator[](std::size_t lane) { return {numbers.data() + lane * width_, width_}; }

  std::vector<double> numbers;

 private:
  std::size_t width_ = 0;
};

class Member {
 public:
  Member(const WiredPart& part, const march::Setup& whole);

  /// Before a run. `parameters` are the whole model's.
  void prepare(Numbers parameters, march::Sweep sweep, std::size_t lanes, bool notes_jumps);
  /// With the ports at `to`. May be repeated.
  void start();
  /// A trial leaves the outputs' tangents as they are.
  void advance(double from_time, double to_time, bool is_trial, bool records);
  /// Passes on what the last of those two had to say.
  void tell(march::Journal& journal);
  const march::StepReport& report() const { return report_; }

  /// At the start of a macro step, which `roll_back` then returns to.
  void mark();
  void roll_back();
  void save(march::Record& snapshot);
  void restore(march::Record& snapshot);

  /// Moves the record of the last macro step to or from that of the run.
  void push(march::Record& record);
  void pop(march::Record& record);
  /// From `weights` to `by_from` and `by_to`. False as in Stepper::reverse_step.
  bool reverse();
  /// Likewise, with the part's share of the gradient.
  void reverse_start();
  void add_gradient(Sums gradient) const;
  void mark_adjoint();
  void roll_back_adjoint();

  bool on_moving_edge(std::size_t output) { return stepper_->on_moving_edge(output); }
  std::string method() const { return stepper_->method(); }

  Lanes from, to;     ///< The ports at the two ends of the macro step.
  Lanes early, late;  ///< Likewise the outputs.
  std::vector<double> weights, by_from, by_to;
  std::vector<double> jumps;  ///< Per output: its largest at an event in the last macro step.

 private:
  template <class Work>
  void in_own_name(const Work& work);
  bool is_input(std::size_t port) const { return part_.ports[port] >= parameters_.size(); }
  void write_ports(std::size_t lanes, double share, double length);
  void spread(Numbers by_ports, double share, double length);
  void push_ports(march::Record& record) const;
  void pop_ports(march::Record& record);
  void run_piece(double from_time, double to_time, march::Record* record);
  void ask_for_jumps();
  void watch_jump(double time);
  void doubt_jump(std::size_t output);
  void read(bool with_tangents);

  const WiredPart& part_;
  const double start_time_;
  std::vector<std::size_t> directions_;  // Of its own free parameters.
  std::vector<double> parameters_, gradient_, by_ports_, work_;
  std::unique_ptr<march::Stepper> stepper_;
  march::detail::Retunable* driven_ = nullptr;  // Null without ports.
  bool has_pieces_ = false;                     // Parameters are ports, and change with each step.

  march::Sweep sweep_ = march::Sweep::value;
  std::size_t lanes_ = 1;
  bool notes_jumps_ = false;
  march::StepReport report_;
  march::Journal journal_;
  std::unordered_set<std::string> told_;
  march::Record window_, mark_, scratch_;
};

}  // namespace saltus::couple
