add_executable(bench_enclosures main.cpp)
saltus_compile_options(bench_enclosures)
target_include_directories(bench_enclosures PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_include_directories(bench_enclosures SYSTEM PRIVATE "${SALTUS_BOOST_MATH_INCLUDE}")
# Boost.Interval changes the rounding mode.
target_compile_options(bench_enclosures PRIVATE -frounding-math)
find_library(SALTUS_MPFR mpfr REQUIRED)
target_link_libraries(bench_enclosures PRIVATE saltus_bound fmt::fmt ${SALTUS_MPFR})
