find_package(nlohmann_json 3.9 REQUIRED)
saltus_module(plasma USES field linalg march surrogate LINKS saltus_external::netcdf
  TEST_LINKS saltus_external::netcdf)
# Physics only writes formulas down, so it gains nothing from -O3, which is slower to compile.
target_compile_options(saltus_plasma PRIVATE $<$<CONFIG:Release>:-O2>)

# The Python package converts a configuration with the same code.
set(plain "${PROJECT_SOURCE_DIR}/python/saltus/_plain.py")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${plain}")
file(READ "${plain}" PLAIN_SCRIPT)
configure_file(config/plain_script.hpp.in plain_script.hpp @ONLY)
set_source_files_properties(config/read.cpp PROPERTIES INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
