set(schema_dir ${CMAKE_CURRENT_SOURCE_DIR}/schemas)
set(stored_dir ${CMAKE_CURRENT_SOURCE_DIR}/../cli/version1)
set(names events.proto readings.proto survey.proto three.proto two.proto)
list(TRANSFORM names PREPEND ${schema_dir}/ OUTPUT_VARIABLE schemas)

find_path(ONNX_PROTO_DIR onnx.proto PATH_SUFFIXES onnx)
set(ONNX_TEST_DATA /usr/share/libonnx-testdata CACHE PATH "ONNX's test models and tensors")
if(ONNX_PROTO_DIR)
  set(onnx -I ${ONNX_PROTO_DIR} ${schema_dir}/onnx_containers.proto)
  list(APPEND names onnx_containers.proto)
endif()

# The oracle's descriptors are what stock protoc makes of the plain form.
add_custom_command(OUTPUT stock.descriptors
  COMMAND ncast compile ${schemas} ${onnx} --proto plain
  COMMAND protobuf::protoc -I plain --include_imports -o stock.descriptors ${names}
  DEPENDS ncast ${schemas} schemas/onnx_containers.proto
  VERBATIM)

narrowcast_test(message
  SOURCES
    array_test.cc generated_test.cc interop_test.cc message_test.cc records_test.cc
    stored_test.cc stock.cc stock.descriptors
  USES narrowcast::schema protobuf::libprotobuf simd_choice)
narrowcast_generate(message_test SCHEMAS ${schemas} ${stored_dir}/run.proto)
target_compile_definitions(message_test PRIVATE
  SCHEMA_DIR="${schema_dir}"
  STORED_DIR="${stored_dir}/"
  STOCK_DESCRIPTORS="${CMAKE_CURRENT_BINARY_DIR}/stock.descriptors"
  ONNX_PROTO_DIR="${ONNX_PROTO_DIR}"
  ONNX_TEST_DATA="${ONNX_TEST_DATA}")

narrowcast_test(allocation SOURCES allocation_test.cc ../support/allocations.cc)
narrowcast_generate(allocation_test SCHEMAS schemas/survey.proto)
