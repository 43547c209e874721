narrowcast_test(file SOURCES file_test.cc USES narrowcast::wire simd_choice)
