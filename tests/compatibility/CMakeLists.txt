# For the compiler's warnings and clang-tidy. It runs in examples.docs_against_installed_package.
add_library(compatibility OBJECT programs/library.cpp)
saltus_compile_options(compatibility)
target_compile_options(compatibility PRIVATE -O0)
target_link_libraries(compatibility PRIVATE saltus::saltus)
