if(SALTUS_TESTS)
  find_library(SALTUS_MPFR mpfr REQUIRED)
endif()
saltus_module(bound TEST_LINKS ${SALTUS_MPFR})
