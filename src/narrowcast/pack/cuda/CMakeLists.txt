# The static runtime looks for the driver only when it is called, so programs start without one.
narrowcast_layer(pack_cuda
  SOURCES runtime.cc
  USES narrowcast::pack CUDA::cudart_static
  PRIVATE fmt::fmt)
