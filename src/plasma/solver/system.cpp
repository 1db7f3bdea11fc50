#include "plasma/solver/system.hpp"

#include <algorithm>

#include "field/derivatives.hpp"

namespace saltus::plasma {
namespace {

using Type = SolverSettings::Type;

constexpr auto index(auto value) { return static_cast<std::size_t>(value); }

// The machine holds the lists, then their tangents, their adjoints and the matrices.
constexpr std::size_t differentiable = index(List::scalars) + 1;
constexpr std::size_t first_tangent = index(List::count);
constexpr std::size_t first_adjoint = first_tangent + differentiable;
constexpr std::size_t first_matrix = first_adjoint + differentiable;

// Groups of inputs after those of the formulas: four of changes, and one of weights per list.
constexpr std::size_t first_change = group::count;
constexpr std::size_t first_weight = first_change + 4;

std::vector<Field> values_of(const std::vector<Output>& outputs) {
  std::vector<Field> values;
  values.reserve(outputs.size());
  for (const Output& output : outputs) values.push_back(output.value);
  return values;
}

std::vector<Field> inputs_like(const std::vector<Field>& fields, std::size_t group) {
  std::vector<Field> inputs;
  inputs.reserve(fields.size());
  for (const Field& field : fields)
    inputs.push_back(field::Graph::current().input(group, field.size()));
  return inputs;
}

std::vector<Field> concatenate(const std::vector<std::vector<Field>>& lists) {
  std::vector<Field> all;
  for (const std::vector<Field>& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

bool is_integral(const Scenario& scenario, const std::string& output) {
  const auto extra = std::ranges::find(scenario.extra_outputs, output, &ExtraOutput::name);
  return extra != scenario.extra_outputs.end() ? extra->integrate : output.starts_with("E_");
}

}  // namespace

System::System(const Scenario& scenario, const march::Setup& setup,
               std::span<const double> parameters)
    : scenario_(scenario) {
  const field::Scope scope(graph_);
  std::vector<Field> values(parameters.begin(), parameters.end());
  for (const std::size_t k : setup.free) {
    values[k] = free_.emplace_back(graph_.input(group::parameters, 1));
  }
  const Binding binding(values);
  formulas_ = write_formulas(scenario, setup.start);

  const Conclusion &start = formulas_.start, &end = formulas_.end;
  const std::size_t cells = scenario.surfaces.faces.size() - 1;
  values_ = {start.state.flatten(scenario.settings, cells),
             values_of(start.scalars),
             formulas_.predictor,
             formulas_.residual,
             formulas_.crash,
             end.state.flatten(scenario.settings, cells),
             values_of(end.scalars),
             values_of(start.arrays),
             start.watched,
             values_of(end.arrays),
             end.watched,
             {formulas_.trigger}};
  for (const std::vector<Field>& list : values_) sizes_.push_back(field::total_size(list));
  packed_.resize(free_.size() + state_size() + 2 * unknowns());
  zeros_.resize(packed_.size());
  std::size_t place = state_size() - end.state.memory.size();
  for (const auto& entry : end.state.memory) {
    if (is_integral(scenario, entry.first)) integrals_.push_back(place);
    ++place;
  }

  const std::vector<bool> felt =
      field::find_felt(concatenate({values_.begin(), values_.begin() + differentiable}), free_);
  for (std::size_t j = 0; j < felt.size(); ++j) {
    if (!felt[j]) idle_.push_back(j);
  }
}

void System::add_derivatives(Lists& derivatives, bool backwards) {
  const Lists inputs{free_, formulas_.state, formulas_.iterate, formulas_.solution};
  Lists seeds;
  for (std::size_t k = 0; !backwards && k < inputs.size(); ++k) {
    seeds.push_back(inputs_like(inputs[k], first_change + k));
  }
  // The predictor-corrector is differentiated as it ran, and the other solvers at their solution.
  const bool is_linear = scenario_.settings.solver.type == Type::linear;
  derivatives.resize(differentiable);
  for (std::size_t k = 0; k < differentiable; ++k) {
    const auto list = static_cast<List>(k);
    if (list == (is_linear ? List::residual : List::predictor)) continue;
    // Matrices hold the rest: the residual's derivative by both unknowns, the predictor's by one.
    const int parts = list == List::residual ? 2 : list == List::predictor ? 3 : 4;
    const std::vector<Field> by = concatenate({inputs.begin(), inputs.begin() + parts});
    derivatives[k] =
        backwards
            ? field::adjoints(values_[k], inputs_like(values_[k], first_weight + k), by)
            : field::tangents(values_[k], by, concatenate({seeds.begin(), seeds.begin() + parts}));
  }
}

void System::prepare(march::Sweep sweep, std::span<const double> free) {
  const bool tangents = sweep == march::Sweep::tangent && tangents_.empty();
  const bool adjoints = sweep >= march::Sweep::adjoint && adjoints_.empty();
  if (!machine_ || tangents || adjoints) {
    const field::Scope scope(graph_);
    if (tangents) add_derivatives(tangents_, false);
    if (adjoints) add_derivatives(adjoints_, true);
    build();
  }
  machine_->set(group::parameters, free);
}

void System::build() {
  const SolverSettings& solver = scenario_.settings.solver;
  Lists by_solution, by_both;
  for (std::size_t k = 0; k < formulas_.solution.size(); ++k) {
    by_solution.push_back({formulas_.solution[k]});
    by_both.push_back({formulas_.solution[k], formulas_.iterate[k]});
  }
  std::array<field::Jacobian, index(Matrix::count)> matrices;
  if (solver.linear_solves > 0) {
    matrices[index(Matrix::predictor)] = field::jacobian(formulas_.predictor, by_solution);
  }
  if (solver.corrects()) {
    matrices[index(Matrix::frozen)] = field::jacobian(formulas_.residual, by_solution);
  }
  if (solver.type != Type::linear) {
    matrices[index(Matrix::newton)] = field::jacobian(formulas_.residual, by_both);
  }

  Lists lists = values_;
  lists.insert(lists.end(), tangents_.begin(), tangents_.end());
  lists.resize(first_adjoint);
  lists.insert(lists.end(), adjoints_.begin(), adjoints_.end());
  lists.resize(first_matrix);
  for (const field::Jacobian& matrix : matrices) lists.push_back(matrix.values());
  machine_.emplace(graph_, lists);
  for (std::size_t k = 0; k < matrices.size(); ++k) {
    if (matrices[k].size == 0) continue;
    if (k == index(Matrix::newton)) {
      newton_.emplace(matrices[k], *machine_, first_matrix + k);
    } else {
      frozen_[k].emplace(matrices[k], evolving_channels(scenario_.settings), *machine_,
                         first_matrix + k);
    }
  }
}

void System::move_to(const Arguments& point) {
  machine_->set(group::began, {&point.began, 1});
  machine_->set(group::clock, std::array{point.ends, point.length});
  machine_->set(group::state, point.state);
  machine_->set(group::iterate, point.iterate);
  machine_->set(group::solution, point.solution);
}

void System::evaluate(List list, std::span<double> values) { machine_->get(index(list), values); }

bool System::factor(Matrix matrix) {
  return matrix == Matrix::newton ? newton_->factor() : frozen_[index(matrix)]->factor();
}

void System::solve(Matrix matrix, std::span<double> vector, bool transposed) {
  if (matrix == Matrix::newton) {
    newton_->solve(vector, transposed);
  } else {
    frozen_[index(matrix)]->solve(vector, transposed);
  }
}

void System::multiply_frozen(std::span<const double> vector, std::span<double> product) {
  frozen_[index(Matrix::frozen)]->multiply(vector, product);
}

void System::tangent(List list, const Direction<const double>& change, std::span<double> result) {
  std::size_t group = first_change;
  for (const auto part : {change.parameters, change.state, change.iterate, change.solution}) {
    machine_->set(group++, part.empty() ? zeros_ : part);
  }
  machine_->get(first_tangent + index(list), result);
}

void System::add_adjoint(List list, std::span<const double> weights,
                         const Direction<double>& sums) {
  machine_->set(first_weight + index(list), weights);
  machine_->get(first_adjoint + index(list), packed_);
  const double* next = packed_.data();
  const std::array sizes{free_.size(), state_size(), unknowns(), unknowns()};
  const std::size_t* size = sizes.data();
  for (const auto part : {sums.parameters, sums.state, sums.iterate, sums.solution}) {
    for (std::size_t i = 0; i < part.size(); ++i) part[i] += next[i];
    next += *size++;
  }
}

}  // namespace saltus::plasma
