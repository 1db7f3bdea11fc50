saltus_module(couple USES march TEST_LINKS saltus_modelica)
if(TARGET test_couple)
  target_include_directories(test_couple PRIVATE "${PROJECT_SOURCE_DIR}/examples/16_elastic_tube")
  target_include_directories(test_couple SYSTEM PRIVATE "${SALTUS_EIGEN_INCLUDE}")
endif()
target_include_directories(saltus_couple SYSTEM PRIVATE
  "${SALTUS_EIGEN_INCLUDE}" "${SALTUS_BOOST_MATH_INCLUDE}")
