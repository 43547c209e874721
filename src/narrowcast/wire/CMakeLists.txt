narrowcast_layer(wire
  SOURCES layout.cc
  USES narrowcast::pack
  PRIVATE fmt::fmt)

add_subdirectory(file)
