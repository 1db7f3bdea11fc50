saltus_module(unit INTERNAL USES modelica fmi LINKS pugixml::pugixml ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(saltus_unit SYSTEM PRIVATE "${SALTUS_FMI_INCLUDE}")
target_compile_definitions(saltus_unit PRIVATE SALTUS_VERSION="${PROJECT_VERSION}"
  SALTUS_LIBDIR="${CMAKE_INSTALL_LIBDIR}")

# The binary of every exported FMU. An RPATH, unlike a RUNPATH, also serves the libraries' own needs.
add_library(saltus_runtime MODULE)
saltus_loadable(saltus_runtime)
target_link_libraries(saltus_runtime PRIVATE saltus_unit)
target_link_options(saltus_runtime PRIVATE -s LINKER:--undefined=fmi3GetVersion
  LINKER:--undefined=fmi3GetClock LINKER:--as-needed LINKER:--disable-new-dtags
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(saltus_runtime PROPERTIES PREFIX "" OUTPUT_NAME saltus-fmu
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}" BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS saltus_runtime LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/saltus")
