# The codecs and GEMM for POWER10, and no more.
add_compile_options(-mcpu=power10)

add_subdirectory(${root}/src/narrowcast/number number)
add_subdirectory(${root}/src/narrowcast/pack pack)
set(kernels ${root}/src/narrowcast/kernels)
narrowcast_layer(kernels
  SOURCES ${kernels}/arrays.cc ${kernels}/no_cuda.cc ${kernels}/run.cc ${kernels}/staging.cc
  USES narrowcast::pack)
add_subdirectory(${kernels}/gemm gemm)
add_subdirectory(${kernels}/gemv gemv)
# Nothing else is optimised, since compiling costs more than running.
set_source_files_properties(${kernels}/gemm/tile_code.cc PROPERTIES COMPILE_OPTIONS -O2
  SKIP_PRECOMPILE_HEADERS ON)

add_executable(power_test
  ../kernels/gemm_test.cc ../kernels/tile_test.cc ../kernels/support.cc ../pack/codec_test.cc
  ../pack/shortcut_test.cc ../support/backend.cc ../support/golden.cc ../support/samples.cc)
set_source_files_properties(../pack/codec_test.cc ../pack/shortcut_test.cc PROPERTIES
  COMPILE_DEFINITIONS NARROWCAST_TEST_EMULATED)
target_link_libraries(power_test PRIVATE narrowcast::kernels googletest)

target_precompile_headers(narrowcast_number PRIVATE <fmt/format.h> <algorithm> <array> <cmath>
  <functional> <memory> <optional> <span> <string> <vector>)
foreach(target narrowcast_pack narrowcast_kernels power_test)
  target_precompile_headers(${target} REUSE_FROM narrowcast_number)
endforeach()
