cmake_minimum_required(VERSION 3.25)
project(saltus VERSION 0.1.0 DESCRIPTION "Differentiable simulation" LANGUAGES C CXX)

option(SALTUS_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(SALTUS_BENCH "Build the benchmarks, which need their peers" OFF)
option(SALTUS_PYTHON_PACKAGE "Build the Python package, which needs nanobind" OFF)
option(SALTUS_FUZZ "Build the fuzzer, which needs Clang" OFF)
option(SALTUS_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/modules.cmake)

if(SALTUS_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  include(GoogleTest)
endif()
saltus_precompile_headers()

# A module may use only those before it.
foreach(module base ad bound linalg expr field march ode fit certify
    surrogate modelica plasma solid fmi couple
    unit report study cli)
  add_subdirectory(src/${module})
endforeach()

if(SALTUS_PYTHON_PACKAGE)
  add_subdirectory(python)
endif()
if(SALTUS_TESTS)
  add_subdirectory(examples)
  add_subdirectory(tests/compatibility)
endif()
if(SALTUS_TESTS OR SALTUS_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(SALTUS_BENCH)
  add_subdirectory(bench)
endif()

include(cmake/install.cmake)
