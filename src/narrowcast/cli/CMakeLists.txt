find_package(CLI11 2.1 REQUIRED)

add_executable(ncast
  main.cc command.cc report.cc
  compile.cc type.cc)
target_link_libraries(ncast PRIVATE narrowcast::gen CLI11::CLI11 fmt::fmt)
# Parsing a command line takes no time, but optimising the parser does.
set_source_files_properties(command.cc PROPERTIES
  COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS NARROWCAST_VERSION="${PROJECT_VERSION}")

add_executable(narrowcast::ncast ALIAS ncast)
install(TARGETS ncast EXPORT narrowcast-targets)
