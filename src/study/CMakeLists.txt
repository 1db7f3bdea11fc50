find_package(tomlplusplus REQUIRED)
find_package(nlohmann_json REQUIRED)
saltus_module(study INTERNAL USES modelica plasma solid fmi couple unit field fit certify report
  LINKS tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json ZLIB::ZLIB pugixml::pugixml saltus_external::netcdf)
target_include_directories(saltus_study SYSTEM PRIVATE "${SALTUS_BOOST_MATH_INCLUDE}")
