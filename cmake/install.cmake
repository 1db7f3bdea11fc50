include(CMakePackageConfigHelpers)

add_library(saltus_all INTERFACE)
add_library(saltus::saltus ALIAS saltus_all)
set_target_properties(saltus_all PROPERTIES EXPORT_NAME saltus)
target_link_libraries(saltus_all INTERFACE saltus_modelica saltus_plasma saltus_solid saltus_fmi
  saltus_couple saltus_fit saltus_bound)
install(TARGETS saltus_all EXPORT saltus)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/saltus")
write_basic_package_version_file("${PROJECT_BINARY_DIR}/saltus-config-version.cmake"
  COMPATIBILITY AnyNewerVersion)
install(DIRECTORY include/saltus TYPE INCLUDE)
install(EXPORT saltus NAMESPACE saltus:: FILE saltus-targets.cmake DESTINATION "${package_dir}")
install(FILES cmake/saltus-config.cmake cmake/dependencies.cmake
  "${PROJECT_BINARY_DIR}/saltus-config-version.cmake" DESTINATION "${package_dir}")
