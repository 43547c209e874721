narrowcast_test(pack
  SOURCES array_test.cc bare_layout_test.cc codec_test.cc records_test.cc scale_test.cc
    shortcut_test.cc strided_test.cc varint_test.cc
  USES test_backends simd_choice)

if(NARROWCAST_HAS_CUDA)
  narrowcast_test(pack_cuda
    SOURCES cuda/codec_test.cc cuda/kernel_test.cc cuda/records_test.cc cuda/user_kernels.cu
    USES test_backends)
endif()
