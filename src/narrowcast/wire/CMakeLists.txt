narrowcast_layer(wire
  SOURCES
    layout.cc array_name.cc dense_record.cc options.cc record.cc piece.cc array_view.cc
    in_place.cc message.cc message_codec.cc record_array.cc record_message.cc
    codec/number_list.cc codec/read.cc codec/text.cc codec/write.cc hardware/design.cc
  USES narrowcast::pack
  PRIVATE fmt::fmt)
# At -O2, GCC 12 leaves its loops over bools scalar.
set_source_files_properties(codec/number_list.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

add_subdirectory(file)
