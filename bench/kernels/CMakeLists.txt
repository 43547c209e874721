narrowcast_benchmark(stencil SOURCES stencil_bench.cc monc_loops.cc USES narrowcast::kernels)
# The peer gets this machine's own instructions, and leave to fuse and reorder.
set_source_files_properties(monc_loops.cc PROPERTIES COMPILE_OPTIONS
  "-march=native;-mprefer-vector-width=512;-ffp-contract=fast;-fassociative-math;-fno-signed-zeros;-fno-trapping-math")
narrowcast_benchmark(designs SOURCES flow_designs_bench.cc USES narrowcast::kernels)
narrowcast_benchmark(tiers SOURCES tiers_bench.cc USES narrowcast::flow)

# Only ./dev bench heston builds it.
narrowcast_benchmark(heston SOURCES heston_bench.cc USES narrowcast::kernels)
set_target_properties(heston_bench PROPERTIES EXCLUDE_FROM_ALL ON)
target_include_directories(heston_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
find_library(QUANTLIB_LIBRARY QuantLib)
if(QUANTLIB_LIBRARY)
  add_executable(heston_quantlib EXCLUDE_FROM_ALL heston_quantlib.cc)
  target_include_directories(heston_quantlib PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(heston_quantlib PRIVATE narrowcast::kernels fmt::fmt ${QUANTLIB_LIBRARY})
endif()

find_library(XSMM_LIBRARY xsmm)
find_library(XSMM_NO_BLAS_LIBRARY xsmmnoblas)
if(XSMM_LIBRARY AND XSMM_NO_BLAS_LIBRARY)
  narrowcast_benchmark(ax
    SOURCES ax_bench.cc ceed_ax.cc nekbone_loops.cc
    USES narrowcast::kernels ${XSMM_LIBRARY} ${XSMM_NO_BLAS_LIBRARY} ${CMAKE_DL_LIBS})
  get_source_file_property(peer_options monc_loops.cc COMPILE_OPTIONS)
  set_source_files_properties(ceed_ax.cc nekbone_loops.cc PROPERTIES
    COMPILE_OPTIONS "${peer_options}")
  # libCEED takes part if CEED_DIR names a build of it that has its avx and xsmm back ends.
  find_library(CEED_LIBRARY ceed HINTS $ENV{CEED_DIR}/lib)
  find_path(CEED_INCLUDE_DIR ceed.h HINTS $ENV{CEED_DIR}/include)
  if(CEED_LIBRARY AND CEED_INCLUDE_DIR)
    target_include_directories(ax_bench SYSTEM PRIVATE ${CEED_INCLUDE_DIR})
    target_link_libraries(ax_bench PRIVATE ${CEED_LIBRARY})
    # So that it keeps its own BLAS, and not the stand-in above.
    target_link_options(ax_bench PRIVATE LINKER:--exclude-libs,ALL)
  endif()
endif()

find_library(OPENBLAS_LIBRARY openblas)
find_library(DNNL_LIBRARY dnnl)
if(OPENBLAS_LIBRARY AND DNNL_LIBRARY)
  narrowcast_benchmark(gemm
    SOURCES gemm_bench.cc USES narrowcast::kernels ${OPENBLAS_LIBRARY} ${DNNL_LIBRARY})
  narrowcast_benchmark(gemv
    SOURCES gemv_bench.cc USES narrowcast::kernels ${OPENBLAS_LIBRARY} ${DNNL_LIBRARY})
endif()

# FFTW is loaded when the benchmark runs.
find_file(FFTW_HEADER fftw3.h)
if(FFTW_HEADER)
  narrowcast_benchmark(fft SOURCES fft_bench.cc USES narrowcast::kernels)
endif()

# A peer that the system has may not suit the compiler, such as conda's, so it is built on request.
foreach(name ax fft gemm gemv)
  if(TARGET ${name}_bench)
    set_target_properties(${name}_bench PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()

if(NARROWCAST_HAS_CUDA)
  narrowcast_benchmark(stencil_cuda SOURCES stencil_cuda_bench.cc USES narrowcast::kernels)
  narrowcast_benchmark(ax_cuda SOURCES ax_cuda_bench.cc USES narrowcast::kernels)
endif()

if(TARGET CUDA::cublas)
  narrowcast_benchmark(gemv_cuda SOURCES gemv_cuda_bench.cc USES narrowcast::kernels CUDA::cublas)
  set_target_properties(gemv_cuda_bench PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
