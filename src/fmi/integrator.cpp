#include "fmi/integrator.hpp"

#include <cvodes/cvodes.h>
#include <fmt/format.h>
#include <nvector/nvector_serial.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunmatrix/sunmatrix_dense.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace saltus::fmi {

// Without states, a dummy one lets CVODES find the events all the same.
struct Integrator::Parts {
  Parts(Equations given, std::size_t count) : equations(std::move(given)), size(count) {
    const auto length = static_cast<sunindextype>(std::max<std::size_t>(size, 1));
    SUNContext_Create({}, &context);
    y = N_VNew_Serial(length, context);
    tolerances = N_VNew_Serial(length, context);
    matrix = SUNDenseMatrix(length, length, context);
    solver = matrix != nullptr ? SUNLinSol_Dense(y, matrix, context) : nullptr;
    memory = CVodeCreate(CV_BDF, context);
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() {
    CVodeFree(&memory);
    drop_tangents();
    SUNLinSolFree(solver);
    SUNMatDestroy(matrix);
    N_VDestroy(tolerances);
    N_VDestroy(y);
    SUNContext_Free(&context);
  }

  Sums view(N_Vector vector) const { return {N_VGetArrayPointer(vector), size}; }
  Sums row(std::vector<double>& rows, int j) const {
    return Sums(rows).subspan(static_cast<std::size_t>(j) * size, size);
  }

  void drop_tangents() {
    if (directions > 0) N_VDestroyVectorArray(tangents, directions);
    directions = 0;
  }

  // An exception must not pass through C.
  template <class Work>
  static int guarded(void* self, const Work& work) noexcept {
    Parts& parts = *static_cast<Parts*>(self);
    try {
      return work(parts) ? 0 : 1;
    } catch (...) {
      if (!parts.failure) parts.failure = std::current_exception();
      return 1;
    }
  }

  static int rates(double time, N_Vector at, N_Vector result, void* self) {
    return guarded(self, [&](Parts& parts) {
      N_VConst(0, result);
      if (parts.size > 0) parts.equations.rates(time, parts.view(at), parts.view(result));
      return std::ranges::all_of(parts.view(result), [](double x) { return std::isfinite(x); });
    });
  }

  static int indicators(double time, N_Vector at, double* values, void* self) {
    return guarded(self, [&](Parts& parts) {
      const Sums all(values, parts.equations.indicator_count);
      parts.equations.indicators(time, parts.view(at), all);
      // To FMI, 0 lies on the negative side, and leaving it upwards is an event.
      std::ranges::replace(all, 0.0, -1e-150);
      return true;
    });
  }

  static int tangent_rates(int count, double time, N_Vector at, N_Vector /*rates*/, N_Vector* along,
                           N_Vector* result, void* self, N_Vector /*spare*/, N_Vector /*spare*/) {
    return guarded(self, [&](Parts& parts) {
      for (int j = 0; j < count; ++j)
        std::ranges::copy(parts.view(along[j]), parts.row(parts.given_rows, j).begin());
      parts.equations.tangents(time, parts.view(at), parts.given_rows, parts.found_rows);
      for (int j = 0; j < count; ++j)
        std::ranges::copy(parts.row(parts.found_rows, j), parts.view(result[j]).begin());
      return true;
    });
  }

  Equations equations;
  const std::size_t size;
  SUNContext context = nullptr;
  N_Vector y = nullptr, tolerances = nullptr;
  N_Vector* tangents = nullptr;
  int directions = 0;
  double wanted = 0, rtol = 0;
  SUNMatrix matrix = nullptr;
  SUNLinearSolver solver = nullptr;
  void* memory = nullptr;
  std::vector<double> given_rows, found_rows;
  std::exception_ptr failure;
};

Integrator::Integrator(Equations equations, Numbers nominals, double rtol)
    : parts_(std::make_unique<Parts>(std::move(equations), nominals.size())) {
  Parts& own = *parts_;
  if (own.memory == nullptr || own.solver == nullptr) throw std::bad_alloc();
  N_VConst(0, own.y);
  N_VConst(1, own.tolerances);
  std::ranges::transform(nominals, own.view(own.tolerances).begin(), [&](double nominal) {
    return 0.01 * rtol * (std::isnormal(nominal) ? std::abs(nominal) : 1);
  });
  if (CVodeInit(own.memory, Parts::rates, 0, own.y) != CV_SUCCESS) throw std::bad_alloc();
#if SUNDIALS_VERSION_MAJOR >= 7
  SUNContext_ClearErrHandlers(own.context);
#else
  CVodeSetErrFile(own.memory, nullptr);
#endif
  CVodeSetMaxHnilWarns(own.memory, -1);
  CVodeSetUserData(own.memory, &own);
  own.wanted = own.rtol = rtol;
  CVodeSetLinearSolver(own.memory, own.solver, own.matrix);
  CVodeRootInit(own.memory, static_cast<int>(own.equations.indicator_count), Parts::indicators);
  CVodeSetNoInactiveRootWarn(own.memory);
}

Integrator::~Integrator() = default;

void Integrator::restart(double time, double share, Numbers states, Numbers tangents,
                         Numbers sizes) {
  constexpr double tightest = 1e-13;
  Parts& own = *parts_;
  const double rtol =
      std::max(own.wanted * std::min(1.0, 20 * share), std::min(own.wanted, tightest));
  N_VScale(rtol / std::exchange(own.rtol, rtol), own.tolerances, own.tolerances);
  CVodeSVtolerances(own.memory, rtol, own.tolerances);
  std::ranges::copy(states, own.view(own.y).begin());
  CVodeReInit(own.memory, time, own.y);
  CVodeSensFree(own.memory);
  own.drop_tangents();
  if (tangents.empty()) return;
  own.directions = static_cast<int>(sizes.size());
  own.tangents = N_VCloneVectorArray(own.directions, own.y);
  own.given_rows.assign(tangents.begin(), tangents.end());
  own.found_rows.resize(tangents.size());
  for (int j = 0; j < own.directions; ++j)
    std::ranges::copy(own.row(own.given_rows, j), own.view(own.tangents[j]).begin());
  if (CVodeSensInit(own.memory, own.directions, CV_STAGGERED, Parts::tangent_rates, own.tangents) !=
      CV_SUCCESS)
    throw std::bad_alloc();
  std::vector<double> scales(sizes.begin(), sizes.end());
  CVodeSetSensParams(own.memory, nullptr, scales.data(), nullptr);
  CVodeSensEEtolerances(own.memory);
  CVodeSetSensErrCon(own.memory, SUNTRUE);
}

bool Integrator::step(double limit, double& time, Sums states) {
  Parts& own = *parts_;
  // CVODES refuses a step that is all rounding.
  if (limit - time <= 200 * std::numeric_limits<double>::epsilon() * std::abs(limit)) {
    time = limit;
    return false;
  }
  own.failure = nullptr;
  CVodeSetStopTime(own.memory, limit);
  const int status = CVode(own.memory, limit, own.y, &time, CV_ONE_STEP);
  if (status < 0 && own.failure) std::rethrow_exception(own.failure);
  if (status < 0) {
    throw NumericalError(
        fmt::format("at time {:.10g}, no step of the unit's equations meets the tolerance; they "
                    "may blow up or be undefined there, or else loosen time.rtol",
                    time));
  }
  std::ranges::copy(own.view(own.y), states.begin());
  return status == CV_ROOT_RETURN;
}

void Integrator::get_tangents(Sums tangents) {
  Parts& own = *parts_;
  double time = 0;
  long steps = 0;
  CVodeGetNumSteps(own.memory, &steps);
  if (steps > 0) CVodeGetSens(own.memory, &time, own.tangents);
  for (int j = 0; j < own.directions; ++j) {
    std::ranges::copy(own.view(own.tangents[j]), &tangents[static_cast<std::size_t>(j) * own.size]);
  }
}

}  // namespace saltus::fmi
