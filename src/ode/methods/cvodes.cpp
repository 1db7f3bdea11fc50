#include "ode/methods/cvodes.hpp"

#include <cvodes/cvodes.h>
#include <nvector/nvector_serial.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <new>
#include <stdexcept>
#include <utility>

#include "base/vector.hpp"

namespace saltus::ode {
namespace {

double* data(N_Vector vector) { return NV_DATA_S(vector); }
std::size_t length(N_Vector vector) { return static_cast<std::size_t>(NV_LENGTH_S(vector)); }

// Some distributions compile SUNDIALS without optimisation, and these few are most of its work.
SALTUS_VECTORISED void sum_loop(double a, const double* x, double b, const double* y, double* out,
                                std::size_t count) {
  std::size_t i = 0;
  for (; i + 4 <= count; i += 4)
    pack_at<4>(out + i) = a * pack_at<4>(x + i) + b * pack_at<4>(y + i);
  for (; i < count; ++i) out[i] = a * x[i] + b * y[i];
}

SALTUS_VECTORISED double squares_loop(const double* x, const double* weights, std::size_t count) {
  Pack4 sums{};
  std::size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const Pack4 term = pack_at<4>(x + i) * pack_at<4>(weights + i);
    sums += term * term;
  }
  for (; i < count; ++i) sums[0] += (x[i] * weights[i]) * (x[i] * weights[i]);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void speed_up(N_Vector_Ops operations) {
  operations->nvlinearsum = [](double a, N_Vector x, double b, N_Vector y, N_Vector out) {
    sum_loop(a, data(x), b, data(y), data(out), length(x));
  };
  operations->nvscale = [](double a, N_Vector x, N_Vector out) {
    sum_loop(a, data(x), 0, data(x), data(out), length(x));
  };
  operations->nvconst = [](double value, N_Vector out) {
    std::fill_n(data(out), length(out), value);
  };
  operations->nvwrmsnorm = [](N_Vector x, N_Vector weights) {
    return std::sqrt(squares_loop(data(x), data(weights), length(x)) /
                     static_cast<double>(length(x)));
  };
}

template <class Pointer>
Pointer made(Pointer pointer) {
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}

void require(int status) {
  if (status == CV_MEM_FAIL) throw std::bad_alloc();
  if (status < 0) throw std::logic_error("SUNDIALS refused a setting");
}

}  // namespace

struct Cvodes::Parts {
  explicit Parts(Problem& given) : problem(given) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() {
    CVodeFree(&memory);
    if (solver != nullptr) SUNLinSolFreeEmpty(solver);
    if (matrix != nullptr) SUNMatFreeEmpty(matrix);
    if (y != nullptr) N_VDestroy(y);
    if (context != nullptr) SUNContext_Free(&context);
  }

  // An exception must not pass through C. To CVODES, 1 is a failure that a shorter step may mend.
  template <class Work>
  static int call(void* self, const Work& work) noexcept {
    Parts& parts = *static_cast<Parts*>(self);
    try {
      return work(parts.problem) ? 0 : 1;
    } catch (...) {
      parts.failure = std::current_exception();
      return -1;
    }
  }

  void attach_solver() {
    matrix = made(SUNMatNewEmpty(context));
    matrix->ops->getid = [](SUNMatrix) { return SUNMATRIX_CUSTOM; };
    solver = made(SUNLinSolNewEmpty(context));
    solver->content = this;
    solver->ops->gettype = [](SUNLinearSolver) { return SUNLINEARSOLVER_DIRECT; };
    solver->ops->solve = [](SUNLinearSolver self, SUNMatrix, N_Vector x, N_Vector b, double) {
      return call(self->content, [&](Problem& p) {
        p.solve(data(b), data(x));
        return true;
      });
    };
    require(CVodeSetLinearSolver(memory, solver, matrix));
    require(CVodeSetLinSysFn(
        memory, [](double time, N_Vector at, N_Vector, SUNMatrix, int, int* is_fresh, double gamma,
                   void* self, N_Vector, N_Vector, N_Vector) {
          *is_fresh = 1;
          return call(self, [&](Problem& p) { return p.factor(time, data(at), gamma); });
        }));
  }

  Problem& problem;
  SUNContext context = nullptr;
  N_Vector y = nullptr;
  SUNMatrix matrix = nullptr;
  SUNLinearSolver solver = nullptr;
  void* memory = nullptr;
  std::exception_ptr failure;
  bool has_stepped = false;
};

Cvodes::Cvodes(Problem& problem, std::size_t size) : parts_(std::make_unique<Parts>(problem)) {
  Parts& parts = *parts_;
  // Its messages are silenced, since another scheme takes over where it fails.
#if SUNDIALS_VERSION_MAJOR >= 7
  require(SUNContext_Create(SUN_COMM_NULL, &parts.context));
  require(SUNContext_ClearErrHandlers(parts.context));
  parts.memory = made(CVodeCreate(CV_BDF, parts.context));
#else
  require(SUNContext_Create(nullptr, &parts.context));
  parts.memory = made(CVodeCreate(CV_BDF, parts.context));
  require(CVodeSetErrFile(parts.memory, nullptr));
#endif
  require(CVodeSetMaxHnilWarns(parts.memory, -1));
  parts.y = made(N_VNew_Serial(static_cast<sunindextype>(size), parts.context));
  speed_up(parts.y->ops);
  N_VConst(0, parts.y);
  const auto rates = [](double time, N_Vector y, N_Vector out, void* self) {
    return Parts::call(self, [&](Problem& p) { return p.rates(time, data(y), data(out)); });
  };
  require(CVodeInit(parts.memory, rates, 0, parts.y));
  require(CVodeSetUserData(parts.memory, &parts));
  require(CVodeWFtolerances(parts.memory, [](N_Vector y, N_Vector weights, void* self) {
    static_cast<Parts*>(self)->problem.weigh(data(y), data(weights));
    return 0;
  }));
  parts.attach_solver();
}

Cvodes::~Cvodes() = default;

void Cvodes::restart(double time, const double* y) {
  std::copy_n(y, length(parts_->y), data(parts_->y));
  require(CVodeReInit(parts_->memory, time, parts_->y));
  parts_->has_stepped = false;
}

double Cvodes::planned_step() const {
  double step = 0;
  if (parts_->has_stepped) require(CVodeGetCurrentStep(parts_->memory, &step));
  return step;
}

std::optional<double> Cvodes::step(double limit, double longest) {
  void* const memory = parts_->memory;
  double time = 0;
  parts_->has_stepped = CVodeSetStopTime(memory, limit) >= 0 &&
                        CVodeSetMaxStep(memory, longest) >= 0 &&
                        CVode(memory, limit, parts_->y, &time, CV_ONE_STEP) >= 0;
  if (parts_->failure) std::rethrow_exception(std::exchange(parts_->failure, nullptr));
  return parts_->has_stepped ? std::optional(time) : std::nullopt;
}

const double* Cvodes::at(double time) {
  return CVodeGetDky(parts_->memory, time, 0, parts_->y) >= 0 ? data(parts_->y) : nullptr;
}

}  // namespace saltus::ode
