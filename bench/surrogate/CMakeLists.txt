add_executable(bench_surrogate main.cpp)
saltus_compile_options(bench_surrogate)
target_link_libraries(bench_surrogate PRIVATE saltus_plasma saltus_surrogate fmt::fmt)
