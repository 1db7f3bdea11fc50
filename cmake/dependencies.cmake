# The libraries that Saltus links. The installed package reads this file too.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(pugixml REQUIRED)
find_package(ZLIB REQUIRED)
find_package(asmjit QUIET)

# For libraries whose distributions ship no CMake package.
function(saltus_find_library name)
  cmake_parse_arguments(ARG "" "HEADER" "SUFFIXES" ${ARGN})
  if(TARGET saltus_external::${name})
    return()
  endif()
  find_library(SALTUS_${name}_LIBRARY ${name} REQUIRED)
  add_library(saltus_external::${name} UNKNOWN IMPORTED)
  set_target_properties(saltus_external::${name} PROPERTIES
    IMPORTED_LOCATION "${SALTUS_${name}_LIBRARY}")
  if(ARG_HEADER)
    find_path(SALTUS_${name}_INCLUDE ${ARG_HEADER} PATH_SUFFIXES ${ARG_SUFFIXES} REQUIRED)
    target_include_directories(saltus_external::${name} INTERFACE "${SALTUS_${name}_INCLUDE}")
  endif()
endfunction()

saltus_find_library(klu HEADER klu.h SUFFIXES suitesparse)
saltus_find_library(metis HEADER metis.h)
saltus_find_library(netcdf HEADER netcdf_mem.h)
saltus_find_library(zip HEADER zip.h)
saltus_find_library(sundials_cvodes HEADER cvodes/cvodes.h)
set(SALTUS_SUNDIALS saltus_external::sundials_cvodes)
# From version 7, what its solvers share is a library of its own.
if(EXISTS "${SALTUS_sundials_cvodes_INCLUDE}/sundials/sundials_core.h")
  saltus_find_library(sundials_core)
  list(APPEND SALTUS_SUNDIALS saltus_external::sundials_core)
endif()
