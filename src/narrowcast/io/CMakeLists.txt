# Debian's CMake package for libzip asks for programs that it does not install.
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)
find_library(ZLIB_LIBRARY z REQUIRED)

narrowcast_layer(io
  SOURCES array.cc array_file.cc csv.cc csv_number.cc csv_sample.cc csv_scanner.cc csv_table.cc
    csv_writer.cc npy.cc npz.cc safetensors.cc stored_array.cc structured.cc text_array.cc
  USES narrowcast::wire
  PRIVATE narrowcast::schema fmt::fmt ${LIBZIP_LIBRARY} ${ZLIB_LIBRARY})
target_include_directories(narrowcast_io SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR})
