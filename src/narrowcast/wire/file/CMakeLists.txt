find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

target_sources(narrowcast_wire PRIVATE
  file_array.cc frame.cc mapping.cc ranges.cc reader.cc writer.cc)
target_include_directories(narrowcast_wire SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
