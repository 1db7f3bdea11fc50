#include "modelica/column.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "expr/routine.hpp"

namespace saltus::modelica {
namespace {

using Values = std::vector<double>;

double cell_at(const Values& values, double index) {
  return values[static_cast<std::size_t>(
      std::clamp(index, 0.0, static_cast<double>(values.size() - 1)))];
}

double rank_of(const Values& values, double x) {
  const auto second = values.begin() + 1;
  return static_cast<double>(std::upper_bound(second, values.end() - 1, x) - second);
}

template <auto Read>
class ColumnReader final : public expr::Routine {
 public:
  explicit ColumnReader(std::shared_ptr<const Values> values)
      : Routine(1, 1), values_(std::move(values)) {}

  std::size_t prepare() const override { return 0; }
  void run(double* numbers, double* /*work*/, std::size_t /*wanted*/) const noexcept override {
    numbers[1] = std::isnan(numbers[0]) ? numbers[0] : Read(*values_, numbers[0]);
  }

 private:
  std::shared_ptr<const Values> values_;
};

}  // namespace

Column::Column(std::vector<double> values) {
  const auto shared = std::make_shared<const Values>(std::move(values));
  cell_ = std::make_shared<ColumnReader<cell_at>>(shared);
  rank_ = std::make_shared<ColumnReader<rank_of>>(shared);
}

expr::Expr Column::cell(expr::Graph& graph, expr::Expr index) const {
  return graph.result(graph.call(cell_, {&index, 1}), 0);
}

expr::Expr Column::rank(expr::Graph& graph, expr::Expr x) const {
  return graph.result(graph.call(rank_, {&x, 1}), 0);
}

}  // namespace saltus::modelica
