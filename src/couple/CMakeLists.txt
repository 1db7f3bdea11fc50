saltus_module(couple USES march TEST_LINKS saltus_modelica)
target_include_directories(saltus_couple SYSTEM PRIVATE
  "${SALTUS_EIGEN_INCLUDE}" "${SALTUS_BOOST_MATH_INCLUDE}")
