# Each folder builds the programs of one benchmark.
file(GLOB folders CONFIGURE_DEPENDS "*/CMakeLists.txt")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bench")
foreach(file ${folders})
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
