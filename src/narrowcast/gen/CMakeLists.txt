narrowcast_layer(gen
  SOURCES cpp.cc cpp_names.cc cpp_text.cc cuda.cc message_order.cc
  USES narrowcast::schema
  PRIVATE protobuf::libprotobuf fmt::fmt)
# Printing a header takes a millisecond however this is compiled.
target_compile_options(narrowcast_gen PRIVATE -O0)

add_executable(protoc-gen-narrowcast protoc_plugin.cc)
target_link_libraries(protoc-gen-narrowcast PRIVATE narrowcast::gen)
add_executable(narrowcast::protoc-gen-narrowcast ALIAS protoc-gen-narrowcast)
install(TARGETS protoc-gen-narrowcast EXPORT narrowcast-targets)
