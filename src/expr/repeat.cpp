#include "expr/repeat.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "expr/excerpt.hpp"
#include "expr/kernel.hpp"
#include "expr/routine.hpp"

namespace saltus::expr {
namespace {

// Arguments: the knowns, then the first values.
class Repeater final : public Routine {
 public:
  Repeater(Excerpt turn, int most_turns)
      : Routine(turn.knowns.size() + turn.symbols.size(), turn.symbols.size()),
        most_turns_(most_turns),
        turn_(std::move(turn)) {}

  std::size_t prepare() const override {
    std::call_once(prepared_, [&] {
      using Use = Buffer::Use;
      const std::array<Buffer, 3> buffers{
          {{Use::read, turn_.knowns}, {Use::read, turn_.symbols}, {Use::write, turn_.roots}}};
      // The loop runs once in a run, which does not repay making machine code.
      kernel_.emplace(turn_.graph, buffers, 1, Backend::interpreter, Rounding::separate);
      turn_ = {};
    });
    return kernel_->scratch_size() + results;
  }

  void run(double* numbers, double* work, std::size_t /*wanted*/) const noexcept override {
    double* const values = numbers + arguments;
    double* const nexts = work + kernel_->scratch_size();
    std::copy_n(values - results, results, values);
    const std::array<const double*, 3> buffers{numbers, values, nexts};
    for (int turn = 0; turn < most_turns_ && values[results - 1] == 0; ++turn) {
      (*kernel_)(buffers.data(), work);
      std::copy_n(nexts, results, values);
    }
  }

 private:
  int most_turns_;
  mutable std::once_flag prepared_;
  mutable Excerpt turn_;
  mutable std::optional<Kernel> kernel_;
};

}  // namespace

std::vector<Expr> repeat(Graph& graph, std::span<const Carry> carries, int most_turns) {
  std::vector<Expr> symbols, nexts, arguments;
  for (const Carry& carry : carries) {
    symbols.push_back(carry.symbol);
    nexts.push_back(carry.next);
  }
  Excerpt body = excerpt(graph, nexts, symbols, arguments);
  for (const Carry& carry : carries) arguments.push_back(carry.first);
  const Expr call = graph.call(std::make_shared<Repeater>(std::move(body), most_turns), arguments);
  std::vector<Expr> values;
  values.reserve(carries.size());
  for (std::size_t k = 0; k < carries.size(); ++k) values.push_back(graph.result(call, k));
  return values;
}

}  // namespace saltus::expr
