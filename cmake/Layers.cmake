# narrowcast_layer(<name> SOURCES <files> [USES <targets>] [PRIVATE <targets>])
#
# Declares the library narrowcast::<name>. USES are part of its interface; PRIVATE are not.
function(narrowcast_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;PRIVATE")
  set(target narrowcast_${name})
  add_library(${target} STATIC ${arg_SOURCES})
  add_library(narrowcast::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  install(TARGETS ${target} EXPORT narrowcast-targets)
endfunction()
