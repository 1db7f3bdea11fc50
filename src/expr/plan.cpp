#include "expr/plan.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "expr/routine.hpp"

namespace saltus::expr {
namespace {

// Machine code reaches a slot by a signed 32-bit count of bytes.
constexpr std::size_t largest_buffer = std::size_t{1} << 28;

class Solving final : public Routine {
 public:
  /// `source` is where the inverter's numbers lie in the scratch space.
  Solving(const Inverter& inverter, std::size_t source, std::size_t width, bool transposed)
      : Routine(inverter.size * width, 0),
        inverter_(inverter),
        source_(source),
        width_(width),
        transposed_(transposed) {}

  std::size_t prepare() const override { return 0; }
  void run(double* numbers, double* work, std::size_t /*wanted*/) const noexcept override {
    inverter_.solve(work + source_, numbers, width_, transposed_);
  }

 private:
  const Inverter& inverter_;
  std::size_t source_, width_;
  bool transposed_;
};

}  // namespace

Plan::Plan(const Graph& graph, std::span<const Buffer> buffers, std::size_t lane_count)
    : lanes(lane_count) {
  if (lanes != 1 && lanes != 4 && lanes != 8) throw std::logic_error("lanes must be 1, 4 or 8");
  std::vector<Expr> roots;
  for (const Buffer& buffer : buffers) {
    if (buffer.slots.size() * lanes >= largest_buffer) {
      throw std::length_error("a buffer of a kernel is larger than 2 GiB");
    }
    if (buffer.use == Buffer::Use::read) continue;
    roots.insert(roots.end(), buffer.slots.begin(), buffer.slots.end());
  }
  const Subgraph part(graph, roots);
  steps.resize(part.size());

  std::vector<bool> is_supplied(part.size());
  for (std::uint32_t index = 0; index < buffers.size(); ++index) {
    const Buffer& buffer = buffers[index];
    for (std::size_t slot = 0; slot < buffer.slots.size(); ++slot) {
      const Expr e = buffer.slots[slot];
      const Address address{index, static_cast<std::uint32_t>(buffer.wide ? slot * lanes : slot)};
      const auto place = part.find(e);
      if (buffer.use != Buffer::Use::read) {
        const bool adds = buffer.use == Buffer::Use::add;
        if (!adds || e != Expr{}) outputs.push_back({place, address, buffer.wide, adds});
      } else if (e != Expr{} && (e.id >= graph.size() || graph[e].op != Op::symbol)) {
        throw std::logic_error("slot " + std::to_string(slot) + " of read buffer " +
                               std::to_string(index) + " is not a symbol");
      } else if (place != 0 && !is_supplied[place]) {
        is_supplied[place] = true;
        steps[place].source = address;
        steps[place].wide = buffer.wide;
      }
    }
  }

  bool has_routines = false;
  for (Subgraph::Place place = 1; place < part.size(); ++place) {
    Step& step = steps[place];
    step.op = graph[part[place]].op;
    step.value = graph[part[place]].value;
    step.operands = part.operands(place);
    has_routines = has_routines || step.op >= Op::follow;
    if (step.op == Op::follow) step.operands[1] = 0;
    for (const auto operand : step.operands) step.wide = step.wide || steps[operand].wide;
    if (step.op == Op::symbol && !is_supplied[place]) {
      throw std::logic_error("symbol " + std::to_string(part[place].id) + " is in no buffer");
    }
  }
  for (const Output& output : outputs) {
    if (lanes > 1 && steps[output.step].wide && !output.wide) {
      throw std::logic_error("buffer " + std::to_string(output.target.buffer) +
                             " is not wide, but depends on one that is");
    }
  }
  std::ranges::stable_sort(outputs, {}, &Output::step);
  if (!has_routines) return;
  drop_unused();
  plan_calls(graph, part);
}

// What only lends its derivatives is not computed.
void Plan::drop_unused() {
  std::vector<bool> is_used(steps.size());
  for (const Output& output : outputs) is_used[output.step] = true;
  for (std::size_t index = steps.size(); index-- > 0;) {
    if (!is_used[index]) steps[index] = {};
    for (const auto operand : steps[index].operands) is_used[operand] = true;
  }
}

Plan::Call Plan::plan_solve(const Step& step) {
  Call& source = calls[steps[step.operands[1]].index];
  source.wanted = static_cast<std::uint32_t>(source.routine->results);
  const auto& inverter = dynamic_cast<const Inverter&>(*source.routine);
  const std::size_t width = step.wide ? lanes : 1;
  const bool transposed = step.op == Op::solve_transposed;
  if (transposed && width > 1) throw std::logic_error("a transposed solve cannot take lanes");
  Call call{.routine = std::make_shared<Solving>(inverter, source.numbers, width, transposed),
            .arguments = std::vector<std::uint32_t>(inverter.size),
            .width = static_cast<std::uint32_t>(width)};
  for (auto at = step.operands[0]; at != 0; at = steps[at].operands[0]) {
    const auto [earlier, entry, index] = steps[at].operands;
    call.arguments[static_cast<std::size_t>(steps[index].value)] = entry;
  }
  return call;
}

void Plan::plan_calls(const Graph& graph, const Subgraph& part) {
  for (std::uint32_t index = 0; index < steps.size(); ++index) {
    if (steps[index].op != Op::call) continue;
    reserved = std::max(reserved, graph.routine(part[index])->prepare());
  }
  for (std::uint32_t index = 0; index < steps.size(); ++index) {
    Step& step = steps[index];
    if (step.op == Op::solve || step.op == Op::solve_transposed) {
      calls.push_back(plan_solve(step));
      step.operands[0] = 0;
    } else if (step.op == Op::call) {
      if (lanes > 1 && step.wide) throw std::logic_error("a routine cannot take lanes");
      Call& call = calls.emplace_back(Call{graph.routine(part[index])});
      for (auto at = step.operands[0]; at != 0; at = steps[at].operands[0]) {
        call.arguments.push_back(steps[at].operands[1]);
      }
      std::ranges::reverse(call.arguments);
      step.operands = {};
    } else {
      continue;
    }
    step.op = Op::call;
    step.index = static_cast<std::uint32_t>(calls.size() - 1);
    calls.back().numbers = static_cast<std::uint32_t>(reserved);
    reserved += calls.back().routine->arguments + calls.back().routine->results;
  }
  reserved = (reserved + 7) / 8 * 8;
  if (reserved >= largest_buffer / 2) throw std::length_error("a kernel's loops need over 1 GiB");
  for (Step& step : steps) {
    if (step.op == Op::pack || step.op == Op::feed) step = {};
    if (step.op != Op::result) continue;
    Call& call = calls[steps[step.operands[0]].index];
    const auto position = static_cast<std::uint32_t>(steps[step.operands[1]].value);
    call.wanted = std::max(call.wanted, position + 1);
    // A solve has no results of its own, and overwrites its arguments.
    const auto first = call.routine->results == 0 ? 0 : call.arguments.size();
    step.index = call.numbers + (static_cast<std::uint32_t>(first) + position) * call.width;
  }
}

}  // namespace saltus::expr
