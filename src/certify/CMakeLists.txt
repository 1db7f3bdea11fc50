saltus_module(certify INTERNAL USES bound ode fit LINKS ${CMAKE_DL_LIBS} TEST_LINKS saltus_modelica)
target_include_directories(saltus_certify SYSTEM PRIVATE "${SALTUS_EIGEN_INCLUDE}")
