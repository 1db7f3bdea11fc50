# The static library where there is one: it spares ADOL-C an indirect call per operation.
find_library(SALTUS_ADOLC_LIBRARY NAMES libadolc.a adolc)
find_path(SALTUS_ADOLC_INCLUDE adolc/adolc.h)
if(NOT SALTUS_ADOLC_LIBRARY OR NOT SALTUS_ADOLC_INCLUDE)
  message(STATUS "bench_tape is not built: it needs ADOL-C")
  return()
endif()

add_executable(bench_tape main.cpp)
saltus_compile_options(bench_tape)
target_include_directories(bench_tape SYSTEM PRIVATE "${SALTUS_ADOLC_INCLUDE}")
target_link_libraries(bench_tape PRIVATE saltus::ad fmt::fmt "${SALTUS_ADOLC_LIBRARY}")
