function(saltus_compile_options target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wno-psabi
    -Wno-missing-field-initializers -fno-math-errno $<$<BOOL:${SALTUS_WERROR}>:-Werror>)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src")
endfunction()

# Parsing the same headers again is a third of the time to compile a file. GCC needs one
# precompiled header for libraries and another for programs.
function(saltus_precompile_headers)
  set(headers <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory> <numeric>
    <optional> <set> <span> <string> <unordered_map> <vector> <fmt/format.h>)
  set(source "${PROJECT_BINARY_DIR}/empty.cpp")
  file(CONFIGURE OUTPUT "${source}" CONTENT "")
  add_library(saltus_headers STATIC "${source}")
  saltus_compile_options(saltus_headers)
  target_link_libraries(saltus_headers PRIVATE fmt::fmt)
  target_precompile_headers(saltus_headers PRIVATE ${headers})
  if(SALTUS_TESTS)
    add_executable(saltus_test_headers "${source}")
    saltus_test_options(saltus_test_headers)
    target_precompile_headers(saltus_test_headers PRIVATE ${headers} <random> <gmock/gmock.h>)
  endif()
endfunction()

function(saltus_use_headers target headers)
  target_precompile_headers(${target} REUSE_FROM ${headers})
  # Lets ccache see the header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endfunction()

function(saltus_test_options target)
  saltus_compile_options(${target})
  # Tests spend their time in the library, and compile much faster this way.
  target_compile_options(${target} PRIVATE -O1)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${target} PRIVATE fmt::fmt GTest::gmock GTest::gtest_main)
endfunction()

# Builds tests/NAME/*.cpp into test_NAME.
function(saltus_module_tests name)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp")
  if(NOT SALTUS_TESTS OR NOT sources)
    return()
  endif()
  add_executable(test_${name} ${sources})
  saltus_test_options(test_${name})
  saltus_use_headers(test_${name} saltus_test_headers)
  target_link_libraries(test_${name} PRIVATE saltus_${name} ${ARGN})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  # Under ccache, __FILE__ is relative to the build folder.
  gtest_discover_tests(test_${name} TEST_PREFIX "${name}." DISCOVERY_MODE PRE_TEST
    WORKING_DIRECTORY "${PROJECT_BINARY_DIR}"
    PROPERTIES TIMEOUT 300)
endfunction()

# saltus_module(NAME [INTERNAL] [USES modules] [LINKS libraries] [TEST_LINKS targets])
# Builds the calling folder into saltus::NAME. An INTERNAL module is not installed.
function(saltus_module name)
  cmake_parse_arguments(ARG "INTERNAL" "" "USES;LINKS;TEST_LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "*.cpp")
  set(target saltus_${name})
  if(sources)
    add_library(${target} STATIC ${sources})
    saltus_compile_options(${target})
    saltus_use_headers(${target} saltus_headers)
    target_link_libraries(${target} PRIVATE fmt::fmt ${ARG_LINKS})
    set(scope PUBLIC)
  else()
    add_library(${target} INTERFACE)
    set(scope INTERFACE)
  endif()
  add_library(saltus::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  list(TRANSFORM ARG_USES PREPEND saltus_)
  target_link_libraries(${target} ${scope} ${ARG_USES})
  target_compile_features(${target} ${scope} cxx_std_20)
  target_include_directories(${target} ${scope}
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  if(NOT ARG_INTERNAL)
    install(TARGETS ${target} EXPORT saltus)
  endif()
  saltus_module_tests(${name} ${ARG_TEST_LINKS})
endfunction()

# Only Highway's headers are used; src/base/instruction_sets.hpp says why.
function(saltus_use_highway target)
  find_path(SALTUS_HIGHWAY_INCLUDE hwy/highway.h REQUIRED)
  target_include_directories(${target} SYSTEM PRIVATE "${SALTUS_HIGHWAY_INCLUDE}")
endfunction()

# For a target that another program loads. src/stderr.cpp says why.
function(saltus_loadable target)
  target_sources(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src/stderr.cpp")
  target_link_options(${target} PRIVATE LINKER:--wrap=stderr)
endfunction()
