saltus_module(ad)

# Misuse must fail to compile, and say why in a sentence.
function(saltus_misuse_test name sentence)
  add_test(NAME ad.Misuse.${name} COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only -D${name}
    "-I${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/tests/ad/misuse/cases.cpp" ${ARGN})
  set_tests_properties(ad.Misuse.${name} PROPERTIES PASS_REGULAR_EXPRESSION "error[^\n]*${sentence}")
endfunction()

if(SALTUS_TESTS)
  saltus_misuse_test(not_generic "Write it as a generic lambda")
  saltus_misuse_test(drops_derivative "A double would carry no derivative")
  saltus_misuse_test(scalar_jacobian "For a single result, use gradient")
  saltus_misuse_test(step_on_double "void step.*generic over T")
  saltus_misuse_test(fast_math "Remove -ffast-math" -ffast-math)
endif()
