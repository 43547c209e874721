narrowcast_layer(gen
  SOURCES cpp.cc cpp_names.cc cpp_text.cc cuda.cc message_order.cc
  USES narrowcast::schema
  PRIVATE protobuf::libprotobuf fmt::fmt)
# Printing a header takes a millisecond however this is compiled. Not -O0, whose copies of inline
# functions the linker may choose for the whole program.
target_compile_options(narrowcast_gen PRIVATE -O1)

add_executable(protoc-gen-narrowcast protoc_plugin.cc)
target_link_libraries(protoc-gen-narrowcast PRIVATE narrowcast::gen)
add_executable(narrowcast::protoc-gen-narrowcast ALIAS protoc-gen-narrowcast)
install(TARGETS protoc-gen-narrowcast EXPORT narrowcast-targets)
