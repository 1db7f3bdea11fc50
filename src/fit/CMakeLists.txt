saltus_module(fit USES march LINKS Threads::Threads ${CMAKE_DL_LIBS} TEST_LINKS saltus_modelica)

# Header-only, and private to this module, so the installed package does not need them.
find_path(SALTUS_EIGEN_INCLUDE Eigen/SVD PATH_SUFFIXES eigen3 REQUIRED)
find_path(SALTUS_LBFGSPP_INCLUDE LBFGSpp/Cauchy.h REQUIRED)
find_path(SALTUS_BOOST_MATH_INCLUDE boost/math/distributions/students_t.hpp REQUIRED)
find_path(SALTUS_CEREAL_INCLUDE cereal/cereal.hpp REQUIRED)
target_include_directories(saltus_fit SYSTEM PRIVATE
  "${SALTUS_EIGEN_INCLUDE}" "${SALTUS_LBFGSPP_INCLUDE}" "${SALTUS_BOOST_MATH_INCLUDE}"
  "${SALTUS_CEREAL_INCLUDE}")
