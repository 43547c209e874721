find_package(CLI11 2.1 REQUIRED)

add_library(ncast_core OBJECT main.cc command.cc compile.cc options.cc report.cc)
target_link_libraries(ncast_core PRIVATE narrowcast::gen narrowcast::text CLI11::CLI11 fmt::fmt)

# The build compiles its own schemas with this, so they do not wait for the kernels and the rest.
add_executable(ncast-compile compile_alone.cc)
target_link_libraries(ncast-compile PRIVATE ncast_core narrowcast::gen)
set_property(GLOBAL PROPERTY NARROWCAST_COMPILER ncast-compile)

add_executable(ncast
  all_commands.cc
  array_input.cc columns.cc costs.cc pack_stream.cc packed_input.cc packed_output.cc
  pack_table.cc record_builder.cc split_record.cc table_fields.cc unpack_stream.cc unpack_table.cc
  board.cc inspect.cc pack.cc route.cc send.cc suggest.cc type.cc unpack.cc)
target_link_libraries(ncast PRIVATE
  ncast_core narrowcast::board narrowcast::gen narrowcast::io narrowcast::link
  narrowcast::route narrowcast::suggest narrowcast::text
  CLI11::CLI11 fmt::fmt)
if(NARROWCAST_KERNELS)
  find_package(PNG 1.6 REQUIRED)
  target_sources(ncast PRIVATE
    run.cc run/advect.cc run/ax.cc run/cg.cc run/fft2.cc run/files.cc run/gemm.cc run/heston.cc
    run/kernel_command.cc run/picture.cc run/problem.cc run/storage.cc run/summary.cc
    run/timing.cc run/tti.cc)
  target_link_libraries(ncast PRIVATE narrowcast::kernels PNG::PNG)
  set_source_files_properties(all_commands.cc PROPERTIES COMPILE_DEFINITIONS NARROWCAST_KERNELS)
endif()
if(NARROWCAST_HAS_MPI)
  add_dependencies(ncast narrowcast_mpi)  # loaded when first asked for
endif()
# Parsing a command line takes no time, but optimising the parser does. With -O0, the linker would
# give the whole program this file's unoptimised copies of std::string and the like.
set_source_files_properties(command.cc PROPERTIES
  COMPILE_OPTIONS -O1
  COMPILE_DEFINITIONS NARROWCAST_VERSION="${PROJECT_VERSION}")

add_executable(narrowcast::ncast ALIAS ncast)
install(TARGETS ncast EXPORT narrowcast-targets)
