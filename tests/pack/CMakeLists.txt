narrowcast_test(pack
  SOURCES array_test.cc codec_test.cc scale_test.cc varint_test.cc
  USES test_backends)
