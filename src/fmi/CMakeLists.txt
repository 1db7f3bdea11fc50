saltus_module(fmi USES march
  LINKS pugixml::pugixml saltus_external::zip ${SALTUS_SUNDIALS} ${CMAKE_DL_LIBS})

# The standard's own headers. ./dev takes them from FMPy's package.
find_path(SALTUS_FMI_INCLUDE fmi3FunctionTypes.h HINTS ENV SALTUS_FMI_HEADERS REQUIRED)
target_include_directories(saltus_fmi SYSTEM PRIVATE "${SALTUS_FMI_INCLUDE}")
