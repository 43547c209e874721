# The static runtime looks for the driver only when it is called, so programs start without one.
narrowcast_layer(pack_cuda
  SOURCES
    codec.cc current_gpu.cc device_array.cc failure.cc packed_view.cc records.cc runtime.cc
    kernels/dense.cu kernels/interleave.cu kernels/max_error.cu kernels/scales.cu
    kernels/strips.cu kernels/varint.cu
  USES narrowcast::pack CUDA::cudart_static
  PRIVATE fmt::fmt)
