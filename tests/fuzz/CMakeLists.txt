# Other compilers build it too, so that it keeps up with the readers.
add_library(fuzz_readers OBJECT readers.cpp)
saltus_compile_options(fuzz_readers)
target_link_libraries(fuzz_readers PUBLIC saltus_study fmt::fmt pugixml::pugixml)
if(SALTUS_FUZZ)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_readers)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
