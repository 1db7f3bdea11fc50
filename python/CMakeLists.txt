find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS ${sources})
saltus_compile_options(_native)
target_compile_definitions(_native PRIVATE SALTUS_VERSION="${PROJECT_VERSION}")
target_link_libraries(_native PRIVATE saltus_program)
# Other packages in the process may bring other versions of the same libraries.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
saltus_loadable(_native)

# The build folder holds a package that can be imported as it is.
set(package "${CMAKE_CURRENT_BINARY_DIR}/saltus")
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH "$ORIGIN")
file(GLOB parts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/saltus" saltus/*)
file(MAKE_DIRECTORY "${package}")
foreach(part IN LISTS parts)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/saltus/${part}" "${package}/${part}" SYMBOLIC)
endforeach()

if(SKBUILD)
  # Ipopt and Clp are loaded on first use, so the wheel's repair would miss them without this link.
  saltus_find_library(ipopt)
  find_library(SALTUS_CLP Clp REQUIRED)
  add_library(saltus_ipopt MODULE "${PROJECT_BINARY_DIR}/empty.cpp")
  target_link_options(saltus_ipopt PRIVATE LINKER:--no-as-needed)
  target_link_libraries(saltus_ipopt PRIVATE saltus_external::ipopt ${SALTUS_CLP})
  add_dependencies(_native saltus_ipopt)
  # The repair finds libraries outside the system's folders by these paths, and then drops them.
  set_target_properties(_native saltus_ipopt PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _native saltus_ipopt saltus_runtime LIBRARY DESTINATION saltus COMPONENT python)
endif()

if(NOT SALTUS_TESTS)
  return()
endif()
file(GLOB scripts CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/python/test_*.py")
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  string(REGEX REPLACE "^test_" "python." name "${name}")
  add_test(NAME ${name} COMMAND Python::Interpreter -B "${script}")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1800
    ENVIRONMENT "SALTUS=$<TARGET_FILE:saltus_cli>"
    ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
# FMPy brings another CMake, whose order of flags would miss every object in ccache.
set_tests_properties(python.wheel PROPERTIES ENVIRONMENT "CMAKE_EXECUTABLE=${CMAKE_COMMAND}")
