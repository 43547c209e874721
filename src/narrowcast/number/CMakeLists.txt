narrowcast_layer(number
  SOURCES error.cc dtype.cc format_id.cc printable.cc text.cc
  PRIVATE fmt::fmt)
