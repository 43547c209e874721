set(rtl ${PROJECT_SOURCE_DIR}/rtl)
file(GLOB packages CONFIGURE_DEPENDS RELATIVE ${rtl} ${rtl}/*.sv)
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${rtl} ${rtl}/*/*.* ${rtl}/*/*/*.*)
narrowcast_embed(rtl narrowcast/gen/rtl/library.h narrowcast::gen ${packages} ${parts})
narrowcast_embed(hls narrowcast/gen/hls/library.h narrowcast::gen
  nc_beat.h nc_code.h nc_dense.h nc_float.h nc_port.h synthesize.tcl)

narrowcast_layer(gen
  SOURCES
    cpp.cc cpp_names.cc cpp_text.cc cuda.cc message_order.cc
    hls/dense.cc hls/kernel.cc hls_library.cpp
    rtl/accelerator.cc rtl/core.cc rtl/decoder.cc rtl/encoder.cc rtl/model_cache.cc rtl/text.cc
    rtl_library.cpp
  USES narrowcast::schema
  PRIVATE narrowcast::text protobuf::libprotobuf fmt::fmt)
target_include_directories(narrowcast_gen SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
# Printing a header takes a millisecond however this is compiled. Not -O0, whose copies of inline
# functions the linker may choose for the whole program.
target_compile_options(narrowcast_gen PRIVATE -O1)

add_executable(protoc-gen-narrowcast protoc_plugin.cc)
target_link_libraries(protoc-gen-narrowcast PRIVATE narrowcast::gen)
add_executable(narrowcast::protoc-gen-narrowcast ALIAS protoc-gen-narrowcast)
install(TARGETS protoc-gen-narrowcast EXPORT narrowcast-targets)
