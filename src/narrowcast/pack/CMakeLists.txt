find_package(hwy 1.0.3 REQUIRED)

set(kernels
  simd/decode.cc simd/encode.cc simd/encode_mx.cc simd/planes.cc simd/read_varints.cc
  simd/byte_integers.cc simd/code_table.cc
  simd/ordinary.cc simd/rearrange.cc simd/statistics.cc simd/write_varints.cc)
# Highway 1.0's AVX3_DL target lets the auto-vectoriser use AVX-VNNI, which Ice Lake lacks.
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
# Its loops have no products for that to matter in.
set_source_files_properties(simd/recast.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

narrowcast_layer(pack
  SOURCES
    ${kernels} simd/recast.cc simd/simd_target.cc
    array_ref.cc bare_layout.cc bits.cc flushed.cc loss.cc pack.cc packed_array.cc packed_view.cc records.cc
    interrupt.cc shape.cc shared_library.cc strided.cc strides.cc threads.cc varint.cc
    cpu/dense.cc cpu/quick_route.cc cpu/record_tile.cc cpu/scale_feed.cc cpu/share_reader.cc
    cpu/tile.cc cpu/transcode.cc cpu/varint_stream.cc lanes/route.cc
    file/descriptor.cc file/memory.cc file/output_file.cc file/signals.cc
  USES narrowcast::number
  PRIVATE hwy::hwy fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
