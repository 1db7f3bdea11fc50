#include "fit/constraints/ipopt.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>

#include "saltus/base/error.hpp"

namespace saltus::fit {
namespace {

// The C interface of IpStdCInterface.h. Its truth values are ints in 3.11 and bools in 3.14. Both
// travel in a register, so we return an int, read a bool, and ignore those that we are passed.
using Values = int(int n, double* x, int, double* result, void* self);
using Rows = int(int n, double* x, int, int m, double* rows, void* self);
using Slopes = int(int n, double* x, int, int m, int count, int* row, int* column, double* entries,
                   void* self);
using Hessian = int(int n, double* x, int, double weight, int m, double* multipliers, int,
                    int count, int* row, int* column, double* entries, void* self);
using Stepped = int(int mode, int iteration, double, double, double, double, double, double, double,
                    double, int, void* self);

class Library {
 public:
  Library() {
    // The first is the Python package's link to the copy that it carries.
    for (const char* name : {"libsaltus_ipopt.so", "libipopt.so.3", "libipopt.so.1", "libipopt.so",
                             "libipopt.dylib"}) {
      if (handle_ == nullptr) handle_ = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    }
    if (handle_ == nullptr) {
      throw InputError(
          "constraints and free times need the library Ipopt, which cannot be loaded; install "
          "coinor-libipopt1v5 with apt, or ipopt from conda-forge");
    }
    bind(create, "CreateIpoptProblem");
    bind(destroy, "FreeIpoptProblem");
    bind(set_text, "AddIpoptStrOption");
    bind(set_number, "AddIpoptNumOption");
    bind(set_count, "AddIpoptIntOption");
    bind(set_stepped, "SetIntermediateCallback");
    bind(solve, "IpoptSolve");
    // Sums that threads share out would round differently from machine to machine.
    if (void* limit = dlsym(handle_, "openblas_set_num_threads")) {
      reinterpret_cast<void (*)(int)>(limit)(1);
    }
  }

  void* (*create)(int n, double* x_lower, double* x_upper, int m, double* g_lower, double* g_upper,
                  int slopes, int curvatures, int first_index, Values*, Rows*, Values*, Slopes*,
                  Hessian*) = nullptr;
  void (*destroy)(void*) = nullptr;
  bool (*set_text)(void*, const char*, const char*) = nullptr;
  bool (*set_number)(void*, const char*, double) = nullptr;
  bool (*set_count)(void*, const char*, int) = nullptr;
  bool (*set_stepped)(void*, Stepped*) = nullptr;
  int (*solve)(void*, double* x, double* rows, double* objective, double* multipliers,
               double* lower, double* upper, void* self) = nullptr;

 private:
  template <class Function>
  void bind(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(handle_, name));
    if (function != nullptr) return;
    throw InputError(std::string("the library Ipopt lacks ") + name + "; install 3.11 or later");
  }

  void* handle_ = nullptr;
};

const Library& library() {
  static const Library loaded;
  return loaded;
}

// Ipopt 3.11 and MUMPS keep global state, so one thread at a time is inside them. The simulations,
// which take most of the time, run outside.
std::mutex inside_ipopt;

struct Session {
  DenseProgram& program;
  std::unique_lock<std::mutex> lock{inside_ipopt};
  std::exception_ptr error;

  template <class Work>
  static int call(void* self, const Work& work) {
    Session& session = *static_cast<Session*>(self);
    if (session.error) return 0;
    bool done = false;
    session.lock.unlock();
    try {
      done = work(session.program);
    } catch (...) {
      session.error = std::current_exception();
    }
    session.lock.lock();
    return done ? 1 : 0;
  }

  template <class Copy>
  static int at(void* self, int n, const double* x, const Copy& copy) {
    return call(self, [&](DenseProgram& source) {
      const Linearisation* found = source.at(Vector(x, x + n));
      if (found != nullptr) copy(*found);
      return found != nullptr;
    });
  }
};

int give_objective(int n, double* x, int /*is_new*/, double* result, void* self) {
  return Session::at(self, n, x, [&](const Linearisation& at) { *result = at.objective; });
}

int give_gradient(int n, double* x, int /*is_new*/, double* result, void* self) {
  return Session::at(self, n, x,
                     [&](const Linearisation& at) { std::ranges::copy(at.gradient, result); });
}

int give_rows(int n, double* x, int /*is_new*/, int /*m*/, double* rows, void* self) {
  return Session::at(self, n, x,
                     [&](const Linearisation& at) { std::ranges::copy(at.rows, rows); });
}

int give_slopes(int n, double* x, int /*is_new*/, int /*m*/, int count, int* row, int* column,
                double* entries, void* self) {
  if (entries != nullptr) {
    return Session::at(self, n, x, [&](const Linearisation& at) {
      std::copy_n(at.slopes.data(), count, entries);
    });
  }
  for (int k = 0; k < count; ++k) {
    row[k] = k / n;
    column[k] = k % n;
  }
  return 1;
}

int give_curvature(int n, double* x, int /*is_new*/, double weight, int m, double* multipliers,
                   int /*are_new*/, int count, int* row, int* column, double* entries, void* self) {
  if (entries == nullptr) {
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j <= i; ++j) {
        *row++ = i;
        *column++ = j;
      }
    }
    return 1;
  }
  // While Ipopt only seeks feasibility, Gauss-Newton steps serve.
  std::fill_n(entries, count, 0.0);
  if (weight == 0) return 1;
  return Session::call(self, [&](DenseProgram& program) {
    const Matrix& found = program.curvature(Vector(x, x + n), Vector(multipliers, multipliers + m));
    for (std::size_t i = 0; i < found.rows(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) *entries++ = found(i, j);
    }
    return true;
  });
}

int take_step(int /*mode*/, int iteration, double /*objective*/, double /*primal*/, double /*dual*/,
              double /*barrier*/, double /*length*/, double /*damping*/, double /*dual_share*/,
              double /*share*/, int /*trials*/, void* self) {
  return Session::call(self,
                       [&](DenseProgram& program) { return iteration == 0 || program.stepped(); });
}

void set_options(const Library& ipopt, void* problem, const IpoptSettings& settings) {
  bool known = true;
  const auto text = [&](const char* key, const char* value) {
    known = ipopt.set_text(problem, key, value) && known;
  };
  const auto number = [&](const char* key, double value) {
    known = ipopt.set_number(problem, key, value) && known;
  };
  const auto count = [&](const char* key, int value) {
    known = ipopt.set_count(problem, key, value) && known;
  };
  count("print_level", 0);
  text("sb", "yes");
  text("option_file_name", "");  // Else a file in the working folder would count.
  text("linear_solver", "mumps");
  count("mumps_pivot_order", 0);  // The other orderings may draw random numbers.
  count("max_iter", 1'000'000'000);
  text("nlp_scaling_method", "none");
  number("bound_relax_factor", 0);  // No point outside the bounds is simulated.
  number("tol", settings.tolerance);
  number("constr_viol_tol", settings.feasibility);
  number("compl_inf_tol", settings.last_barrier);
  count("acceptable_iter", 0);
  number("diverging_iterates_tol", 1e15);
  number("mu_init", settings.barrier);
  text("bound_mult_init_method", "mu-based");
  if (settings.warm) {
    text("warm_start_init_point", "yes");
    for (const char* key :
         {"warm_start_bound_push", "warm_start_bound_frac", "warm_start_slack_bound_push",
          "warm_start_slack_bound_frac", "warm_start_mult_bound_push"}) {
      number(key, std::min(1e-3, 10 * settings.barrier));
    }
  }
  if (!known) throw InputError("this build of Ipopt lacks MUMPS or an option; install another");
}

}  // namespace

void require_ipopt() { library(); }

IpoptExit run_ipopt(DenseProgram& program, Box bounds, Box rows, const IpoptSettings& settings,
                    Iterate& iterate) {
  const Library& ipopt = library();
  const auto n = static_cast<int>(iterate.x.size()), m = static_cast<int>(rows.lower.size());
  iterate.multipliers.resize(rows.lower.size());
  iterate.lower.resize(iterate.x.size());
  iterate.upper.resize(iterate.x.size());
  Session session{program};
  const std::unique_ptr<void, void (*)(void*)> problem(
      ipopt.create(n, bounds.lower.data(), bounds.upper.data(), m,
                   m > 0 ? rows.lower.data() : nullptr, m > 0 ? rows.upper.data() : nullptr, n * m,
                   n * (n + 1) / 2, 0, give_objective, give_rows, give_gradient, give_slopes,
                   give_curvature),
      ipopt.destroy);
  if (!problem) throw std::logic_error("Ipopt refused a program");
  set_options(ipopt, problem.get(), settings);
  ipopt.set_stepped(problem.get(), take_step);
  const int status =
      ipopt.solve(problem.get(), iterate.x.data(), nullptr, nullptr, iterate.multipliers.data(),
                  iterate.lower.data(), iterate.upper.data(), &session);
  if (session.error) std::rethrow_exception(session.error);
  switch (status) {  // As in IpReturnCodes_inc.h.
    case 0:
      return IpoptExit::solved;
    case 2:
      return IpoptExit::infeasible;
    case 4:
      return IpoptExit::unbounded;
    case -10:
      return IpoptExit::overdetermined;
    default:
      return IpoptExit::stuck;
  }
}

}  // namespace saltus::fit
