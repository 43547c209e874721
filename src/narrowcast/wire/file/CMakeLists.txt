find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

target_sources(narrowcast_wire PRIVATE
  file_array.cc frame.cc mapping.cc ranges.cc reader.cc writer.cc xxh3.cc)
target_include_directories(narrowcast_wire SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_library(narrowcast_xxh3_avx2 OBJECT xxh3.cc)
  target_compile_definitions(narrowcast_xxh3_avx2 PRIVATE NARROWCAST_XXH3_AVX2)
  target_compile_options(narrowcast_xxh3_avx2 PRIVATE -mavx2)
  target_include_directories(narrowcast_xxh3_avx2 PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(narrowcast_xxh3_avx2 SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
  set_target_properties(narrowcast_xxh3_avx2 PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_sources(narrowcast_wire PRIVATE $<TARGET_OBJECTS:narrowcast_xxh3_avx2>)
endif()
