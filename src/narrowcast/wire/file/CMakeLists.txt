find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

target_sources(narrowcast_wire PRIVATE
  descriptor.cc file_array.cc frame.cc mapping.cc output_file.cc ranges.cc reader.cc writer.cc)
target_include_directories(narrowcast_wire SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
