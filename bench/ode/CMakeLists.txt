add_executable(bench_gradient gradient.cpp)
saltus_compile_options(bench_gradient)
target_link_libraries(bench_gradient PRIVATE saltus_modelica fmt::fmt)
