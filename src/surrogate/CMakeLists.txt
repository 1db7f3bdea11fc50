saltus_module(surrogate USES base ad LINKS ZLIB::ZLIB)
saltus_use_highway(saltus_surrogate)
# GCC interleaves independent chains, such as those of several activations, only if it is told to.
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

# Header-only, and private to this module, so the installed package does not need them.
find_path(SALTUS_JSON_INCLUDE nlohmann/json.hpp REQUIRED)
find_path(SALTUS_PROTOZERO_INCLUDE protozero/pbf_reader.hpp REQUIRED)
target_include_directories(saltus_surrogate SYSTEM PRIVATE "${SALTUS_EIGEN_INCLUDE}"
  "${SALTUS_LBFGSPP_INCLUDE}" "${SALTUS_JSON_INCLUDE}" "${SALTUS_PROTOZERO_INCLUDE}")
