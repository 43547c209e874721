target_sources(narrowcast_kernels PRIVATE blocked.cc panels.cc tile_code.cc
  gemm.cc lines.cc matrix.cc on_cpu.cc sum_type.cc thin.cc thin_code.cc)
if(NARROWCAST_HAS_CUDA)
  target_sources(narrowcast_kernels PRIVATE cuda/cublas.cc cuda/entries.cu cuda/on_cuda.cc)
endif()
