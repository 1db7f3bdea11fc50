add_executable(bench_couple main.cpp)
saltus_compile_options(bench_couple)
target_include_directories(bench_couple PRIVATE "${PROJECT_SOURCE_DIR}/examples/16_elastic_tube")
target_link_libraries(bench_couple PRIVATE saltus::saltus fmt::fmt)
