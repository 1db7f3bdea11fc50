#include "certify/linear.hpp"

#include <dlfcn.h>

#include "saltus/base/error.hpp"

namespace saltus::certify {
namespace {

using bound::detail::unit;

// Clp's C interface. It is loaded on first use, since it brings LAPACK with it.
struct Clp {
  Clp() {
    // The first is the Python package's link to the copy that it carries.
    for (const char* name : {"libsaltus_ipopt.so", "libClp.so.1", "libClp.so", "libClp.dylib"}) {
      if (create == nullptr) handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
      if (handle != nullptr) bind(create, "Clp_newModel");
    }
    if (create == nullptr)
      throw InputError(
          "a global fit with constraints needs the library Clp, which cannot be loaded; install "
          "coinor-libclp1 with apt, or coin-or-clp from conda-forge");
    bind(destroy, "Clp_deleteModel");
    bind(set_log, "Clp_setLogLevel");
    bind(set_iterations, "Clp_setMaximumIterations");
    bind(load, "Clp_loadProblem");
    bind(dual, "Clp_dual");
    bind(columns, "Clp_getColSolution");
    bind(prices, "Clp_getRowPrice");
  }
  template <class Call>
  void bind(Call*& call, const char* name) {
    call = reinterpret_cast<Call*>(dlsym(handle, name));
  }

  using Numbers = const double*;
  void* handle = nullptr;
  void* (*create)() = nullptr;
  void (*destroy)(void*) = nullptr;
  void (*set_log)(void*, int) = nullptr;
  void (*set_iterations)(void*, int) = nullptr;
  void (*load)(void*, int, int, const int*, const int*, Numbers, Numbers, Numbers, Numbers, Numbers,
               Numbers) = nullptr;
  int (*dual)(void*, int) = nullptr;
  Numbers (*columns)(void*) = nullptr;
  Numbers (*prices)(void*) = nullptr;
};

Row row_of(const Box& slopes, Interval constant) {
  Row row{std::vector<double>(slopes.size())};
  for (std::size_t i = 0; i < slopes.size(); ++i)
    constant += (slopes[i] - (row.slopes[i] = slopes[i].middle())) * unit;
  if (constant.lower() > -HUGE_VAL) row.constant = constant.lower();
  return row;
}

double size_of(const Row& row) {
  double size = 1e-100;
  for (const double slope : row.slopes) size = std::max(size, std::abs(slope));
  return size;
}

// Minimises t, where the first `tops` rows are at most t and the others at most 0. Gives the
// multipliers, or none if that seems infeasible.
std::vector<double> multipliers(const std::vector<Row>& rows, std::size_t tops,
                                std::vector<double>& point) {
  static const Clp clp;
  const std::size_t n = rows[0].slopes.size(), m = rows.size();
  double top_size = 0, shift = -HUGE_VAL;
  for (const Row& row : std::span(rows).first(tops)) {
    if (row.least() > shift) std::tie(top_size, shift) = std::pair(size_of(row), row.least());
  }
  std::vector<int> starts{0}, places;
  std::vector<double> entries, sizes(m), highest(m), lower(n + 1, -1), upper(n + 1, 1),
      costs(n + 1);
  for (std::size_t k = 0; k < m; ++k) {
    sizes[k] = std::max(size_of(rows[k]), k < tops ? top_size : 0);
    highest[k] = std::clamp(((k < tops ? shift : 0) - rows[k].constant) / sizes[k], -1e6, 1e20);
  }
  for (std::size_t i = 0; i <= n; ++i) {
    for (std::size_t k = 0; k < m; ++k) {
      const double entry = (i < n ? rows[k].slopes[i] : k < tops ? -top_size : 0) / sizes[k];
      if (std::abs(entry) < 1e-14) continue;
      places.push_back(static_cast<int>(k));
      entries.push_back(entry);
    }
    starts.push_back(static_cast<int>(places.size()));
  }
  costs[n] = 1;
  upper[n] = 1e9;
  const std::unique_ptr<void, void (*)(void*)> model(clp.create(), clp.destroy);
  clp.set_log(model.get(), 0);
  clp.load(model.get(), static_cast<int>(n + 1), static_cast<int>(m), starts.data(), places.data(),
           entries.data(), lower.data(), upper.data(), costs.data(), nullptr, highest.data());
  clp.set_iterations(model.get(), static_cast<int>(20 * (n + m)));
  if (clp.dual(model.get(), 0) == 1) return {};
  point.assign(clp.columns(model.get()), clp.columns(model.get()) + n);
  for (std::size_t k = 0; k < m; ++k) {
    const double weight = -clp.prices(model.get())[k] / sizes[k];
    sizes[k] = weight > 0 && std::isfinite(weight) ? weight : 0;
  }
  return sizes;
}

Row combine(const std::vector<Row>& rows, std::size_t tops, const std::vector<double>& weights) {
  Box slopes(rows[0].slopes.size());
  Interval constant, total;
  for (std::size_t k = 0; k < weights.size(); ++k) {
    for (std::size_t i = 0; i < slopes.size(); ++i)
      slopes[i] += Interval(weights[k]) * rows[k].slopes[i];
    constant += Interval(weights[k]) * rows[k].constant;
    if (k < tops) total += weights[k];
  }
  if (!(total.lower() > 0))
    return *std::ranges::max_element(std::span(rows).first(tops), {}, &Row::least);
  for (Interval& slope : slopes) slope /= total;
  return row_of(slopes, constant / total);
}

}  // namespace

double Row::least() const {
  Interval sum = constant;
  for (const double slope : slopes) sum -= std::abs(slope);
  return constant == HUGE_VAL ? constant : sum.lower();
}

Row row_below(const bound::McCormick& f, std::span<const double> point, const Box& box) {
  Box slopes(box.size());
  Interval constant = f.convex();
  for (std::size_t i = 0; i < box.size(); ++i) {
    slopes[i] = Interval(f.convex_slope(i)) * box[i].radius();
    constant += f.convex_slope(i) * (Interval(box[i].middle()) - point[i]);
  }
  return row_of(slopes, constant);
}

Row row_below(const Polynomial& f, std::size_t variables) {
  Box slopes(variables);
  for (std::size_t i = 0; i < variables; ++i) slopes[i] = f.term(1 + i);
  return row_of(slopes, f.without_linear());
}

Row Program::solve(std::vector<double>* point) const {
  const auto is_finite = [](const Row& row) { return std::isfinite(row.least()); };
  std::vector<Row> rows;
  std::ranges::copy_if(tops, std::back_inserter(rows), is_finite);
  const std::size_t count = rows.size();
  if (count == 0) return {std::vector<double>(tops[0].slopes.size())};
  std::ranges::copy_if(limits, std::back_inserter(rows), [&](const Row& row) {
    return is_finite(row) && row.constant + (row.constant - row.least()) > 0;
  });
  std::vector<double> own;
  const std::vector<double> weights = multipliers(rows, count, point != nullptr ? *point : own);
  if (weights.empty() && rows.size() > count) {
    // No point is feasible if the largest of the limits is positive throughout.
    const std::vector<Row> rest(rows.begin() + static_cast<std::ptrdiff_t>(count), rows.end());
    if (combine(rest, rest.size(), multipliers(rest, rest.size(), own)).least() > 0)
      return {std::vector<double>(own.size()), HUGE_VAL};
  }
  return combine(rows, count, weights);
}

bool tighten(const Row& row, const Box& box, Box& part) {
  const double least = row.least();
  if (least > 0) return false;
  for (std::size_t i = 0; i < box.size() && std::isfinite(least); ++i) {
    if (row.slopes[i] == 0) continue;
    const Interval farthest = -least / Interval(std::abs(row.slopes[i])) - 1;
    const Interval end =
        box[i].middle() + box[i].radius() * (row.slopes[i] > 0 ? farthest : -farthest);
    part[i] = intersection(part[i], row.slopes[i] > 0 ? Interval(-HUGE_VAL, end.upper())
                                                      : Interval(end.lower(), HUGE_VAL));
    if (part[i].is_empty()) return false;
  }
  return true;
}

std::vector<double> point_of(const Box& box, std::span<const double> coordinates) {
  std::vector<double> point(box.size());
  for (std::size_t i = 0; i < box.size(); ++i) {
    const double x =
        box[i].middle() +
        (coordinates.empty() || std::isnan(coordinates[i]) ? 0 : coordinates[i]) * box[i].radius();
    point[i] = std::clamp(x, box[i].lower(), box[i].upper());
  }
  return point;
}

}  // namespace saltus::certify
