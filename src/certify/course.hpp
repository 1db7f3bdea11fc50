// A problem's experiments as tapes. Their variables are the free parameters, and then the states,
// the time and the inputs.
#pragma once

#include "certify/tape.hpp"
#include "saltus/march/problem.hpp"

namespace saltus::certify {

struct Course {
  std::size_t parameters = 0;
  double start = 0, stop = 0;
  std::vector<march::Input> inputs;
  std::vector<double> nominals;  ///< Per state.
  Tape starts, rates, outputs;

  struct Reading {
    double time = 0, value = 0, sigma = 1;
    std::size_t output = 0;
  };
  std::vector<Reading> readings;         ///< By time.
  std::vector<std::size_t> final_terms;  ///< Among the outputs.
};

/// Throws the InputError for a model that cannot be enclosed.
[[noreturn]] void refuse(const std::string& cause);

/// The outputs are `names`, and then what the objective needs. Throws InputError for a model that
/// cannot be enclosed.
std::vector<Course> make_courses(const march::Problem& problem,
                                 const std::vector<std::string>& names);

/// The free parameters' bounds. Throws InputError, naming those that are not finite.
Box box_of(const march::Problem& problem);

/// The two halves, across the side that is longest beside that of `whole`. None if all are tiny.
std::vector<Box> halves(const Box& box, const Box& whole);
std::vector<double> middle_of(const Box& box);

}  // namespace saltus::certify
