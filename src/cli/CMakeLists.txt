find_package(CLI11 REQUIRED)

add_library(saltus_program STATIC arguments.cpp program.cpp terminal.cpp)
saltus_compile_options(saltus_program)
target_compile_definitions(saltus_program PRIVATE SALTUS_VERSION="${PROJECT_VERSION}")
target_link_libraries(saltus_program PUBLIC saltus_study fmt::fmt PRIVATE CLI11::CLI11)

add_executable(saltus_cli main.cpp)
saltus_compile_options(saltus_cli)
target_link_libraries(saltus_cli PRIVATE saltus_program)
set_target_properties(saltus_cli PROPERTIES
  OUTPUT_NAME saltus RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
find_package(mimalloc QUIET)
if(TARGET mimalloc AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  target_sources(saltus_cli PRIVATE allocator.cpp)
  target_link_libraries(saltus_cli PRIVATE mimalloc)
endif()
# Parsing runs once, and this file compiles several times faster so.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O1)
add_dependencies(saltus_program saltus_runtime)
install(TARGETS saltus_cli)

if(NOT SALTUS_TESTS)
  return()
endif()

file(GLOB scripts CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/cli/test_*.py")
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  string(REGEX REPLACE "^test_" "cli." name "${name}")
  add_test(NAME ${name} COMMAND Python3::Interpreter -B "${script}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "SALTUS=$<TARGET_FILE:saltus_cli>" TIMEOUT 300)
endforeach()

add_test(NAME cli.acceptance COMMAND Python3::Interpreter -B
  "${PROJECT_SOURCE_DIR}/tests/cli/acceptance.py" $<TARGET_FILE:saltus_cli>
  "${PROJECT_SOURCE_DIR}/../shared/cases"
  ball thermostat dose robertson landing on-the-dot bad-models pinene pelts beam diode pendulum
  added-mass camel frequency wrapping)
set_tests_properties(cli.acceptance PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
