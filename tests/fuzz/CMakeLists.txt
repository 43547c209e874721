# Only the fuzz preset builds these. Elsewhere they are objects that nothing asks for, which puts
# them where clang-tidy looks.
set(root ${CMAKE_CURRENT_SOURCE_DIR}/samples/root.proto)
set(schema_dir ${PROJECT_SOURCE_DIR}/tests/wire/schemas)
file(GLOB imports ${schema_dir}/*.proto)

add_executable(fuzz_compile compile.cc)
target_link_libraries(fuzz_compile PRIVATE narrowcast::gen)
add_custom_command(OUTPUT stock.descriptors
  COMMAND fuzz_compile ${root} ${schema_dir}
  COMMAND protobuf::protoc --include_imports -o stock.descriptors root.proto
  DEPENDS fuzz_compile ${root} ${imports}
  VERBATIM)
add_custom_target(fuzz_schemas ALL DEPENDS stock.descriptors)

add_library(fuzz_support OBJECT EXCLUDE_FROM_ALL support.cc)
target_link_libraries(fuzz_support PUBLIC test_support narrowcast::schema)
target_compile_definitions(fuzz_support PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")

function(narrowcast_fuzzer name)
  if(NARROWCAST_FUZZ)
    add_executable(${name}_fuzzer ${name}.cc)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT EXCLUDE_FROM_ALL ${name}.cc)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE fuzz_support ${ARGN})
endfunction()

narrowcast_fuzzer(arrays narrowcast::io)
narrowcast_fuzzer(board narrowcast::board)
narrowcast_fuzzer(csv narrowcast::io)
narrowcast_fuzzer(json)
narrowcast_fuzzer(message protobuf::libprotobuf)
narrowcast_fuzzer(ncast)
narrowcast_fuzzer(schema narrowcast::gen)
narrowcast_fuzzer(simd)
narrowcast_fuzzer(topology narrowcast::route)
narrowcast_fuzzer(type)

add_dependencies(message_fuzzer fuzz_schemas)
target_include_directories(message_fuzzer PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
if(NARROWCAST_FUZZ)
  target_sources(message_fuzzer PRIVATE ../wire/stock.cc)
  set_source_files_properties(../wire/stock.cc PROPERTIES COMPILE_DEFINITIONS
    STOCK_DESCRIPTORS="${CMAKE_CURRENT_BINARY_DIR}/stock.descriptors")
endif()

# With every check, the kernels take five minutes to compile. Highway's emulation converts
# NaN to an integer in lanes that they discard, and its scalar target is the one that GCC 12 builds.
if(NARROWCAST_FUZZ)
  file(GLOB kernels ${PROJECT_SOURCE_DIR}/src/narrowcast/pack/simd/*.cc)
  set_property(SOURCE ${kernels} TARGET_DIRECTORY narrowcast_pack APPEND PROPERTY COMPILE_OPTIONS
    -DHWY_BROKEN_EMU128=1 -fno-sanitize-address-use-after-scope -fno-sanitize-coverage=trace-cmp
    -fno-sanitize=alignment,float-cast-overflow,null,object-size,pointer-overflow)
  # The oracle goes bit by bit, and would take most of the time.
  target_compile_options(test_support PRIVATE -fno-sanitize=all)
  target_compile_options(simd_fuzzer PRIVATE -fno-sanitize-coverage=trace-cmp)
endif()
