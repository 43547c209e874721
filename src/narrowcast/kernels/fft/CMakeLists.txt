target_sources(narrowcast_kernels PRIVATE fft.cc lines.cc on_cpu.cc on_flow.cc plan.cc)
# A CUDA toolkit may be installed without cuFFT.
if(NARROWCAST_HAS_CUDA)
  find_file(CUFFT_HEADER cufft.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
endif()
if(NARROWCAST_HAS_CUDA AND CUFFT_HEADER)
  set_source_files_properties(fft.cc TARGET_DIRECTORY narrowcast_kernels PROPERTIES
    COMPILE_DEFINITIONS NARROWCAST_HAS_CUFFT)
  target_sources(narrowcast_kernels PRIVATE on_cuda.cu)
endif()
