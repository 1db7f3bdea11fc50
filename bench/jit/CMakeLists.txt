add_library(bench_jit_workloads STATIC workloads.cpp)
saltus_compile_options(bench_jit_workloads)
target_link_libraries(bench_jit_workloads PUBLIC saltus_expr fmt::fmt)

function(saltus_jit_program name)
  add_executable(${name} ${ARGN})
  saltus_compile_options(${name})
  target_link_libraries(${name} PRIVATE bench_jit_workloads)
endfunction()

saltus_jit_program(jit_write_source write_source.cpp)
set(compiled "${CMAKE_CURRENT_BINARY_DIR}/compiled.cpp")
add_custom_command(OUTPUT "${compiled}" COMMAND jit_write_source "${compiled}"
  DEPENDS jit_write_source)
set_source_files_properties("${compiled}" PROPERTIES
  COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast")
saltus_jit_program(bench_generated generated.cpp "${compiled}")

find_path(SALTUS_LLVM_INCLUDE llvm-c/LLJIT.h HINTS /usr/lib/llvm-14/include)
find_library(SALTUS_LLVM_LIBRARY LLVM-14 HINTS /usr/lib/llvm-14/lib)
find_path(SALTUS_GCCJIT_INCLUDE libgccjit.h HINTS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
find_library(SALTUS_GCCJIT_LIBRARY gccjit HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
if(SALTUS_LLVM_INCLUDE AND SALTUS_LLVM_LIBRARY AND SALTUS_GCCJIT_INCLUDE AND SALTUS_GCCJIT_LIBRARY)
  saltus_jit_program(bench_jit_choice choice.cpp gccjit.cpp llvm.cpp)
  target_include_directories(bench_jit_choice SYSTEM PRIVATE "${SALTUS_LLVM_INCLUDE}")
  # The header lies among the compiler's own, which CMake would not name and other tools lack.
  target_compile_options(bench_jit_choice PRIVATE "-idirafter${SALTUS_GCCJIT_INCLUDE}")
  target_link_libraries(bench_jit_choice PRIVATE "${SALTUS_LLVM_LIBRARY}" "${SALTUS_GCCJIT_LIBRARY}")
else()
  message(STATUS "bench_jit_choice is not built: it needs LLVM 14 and libgccjit")
endif()
