# An example is a C++ program, or case files whose comments hold sample commands after "$".
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true "[0-9][0-9]_*")
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME name)
  if(EXISTS "${folder}/main.cpp")
    add_executable(${name} "${folder}/main.cpp")
    saltus_compile_options(${name})
    target_link_libraries(${name} PRIVATE saltus::saltus)
    add_test(NAME examples.${name} COMMAND ${name})
  else()
    add_test(NAME examples.${name} COMMAND Python3::Interpreter -B
      "${PROJECT_SOURCE_DIR}/tests/examples/sample_commands.py" $<TARGET_FILE:saltus_cli> "${folder}")
    set_tests_properties(examples.${name} PROPERTIES SKIP_RETURN_CODE 77
      ENVIRONMENT "XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache")
  endif()
endforeach()

add_test(NAME examples.docs_against_installed_package COMMAND Python3::Interpreter -B
  "${PROJECT_SOURCE_DIR}/tests/examples/doc_snippets.py" "${PROJECT_BINARY_DIR}"
  "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}"
  "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}")
