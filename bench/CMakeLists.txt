# narrowcast_benchmark(<name> SOURCES <files> USES <targets>) builds the program <name>_bench.
function(narrowcast_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_bench ${arg_SOURCES})
  target_link_libraries(${name}_bench PRIVATE ${arg_USES} fmt::fmt)
  target_compile_options(${name}_bench PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O3>)
endfunction()

# Prefers protobuf's own package, which newer versions need for their dependencies.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()

narrowcast_benchmark(codec
  SOURCES codec_bench.cc packed_numbers.proto
  USES narrowcast::pack protobuf::libprotobuf)
protobuf_generate(TARGET codec_bench)
target_include_directories(codec_bench SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

narrowcast_benchmark(sweep SOURCES sweep_bench.cc USES narrowcast::pack)
narrowcast_benchmark(suggest SOURCES suggest_bench.cc USES narrowcast::suggest)
narrowcast_benchmark(flow SOURCES flow_bench.cc USES narrowcast::flow)
add_subdirectory(kernels)
narrowcast_benchmark(fabric SOURCES fabric_bench.cc USES narrowcast::fabric)
narrowcast_benchmark(channel SOURCES channel_bench.cc USES narrowcast::channel)

if(NARROWCAST_HAS_MPI)
  narrowcast_benchmark(mpi SOURCES mpi_bench.cc USES narrowcast::channel_mpi)
endif()

if(NARROWCAST_HAS_CUDA)
  narrowcast_benchmark(cuda SOURCES cuda_bench.cc USES narrowcast::pack_cuda)
endif()

add_library(bench_messages STATIC messages.proto)
protobuf_generate(TARGET bench_messages)
narrowcast_generate(bench_messages SCHEMAS messages.proto narrow_message.proto)
target_include_directories(bench_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(bench_messages PUBLIC protobuf::libprotobuf)
target_compile_options(bench_messages PRIVATE -O3)
narrowcast_benchmark(message SOURCES message_bench.cc USES bench_messages)
narrowcast_benchmark(message_sweep SOURCES message_sweep.cc USES bench_messages)
set_target_properties(message_sweep_bench PROPERTIES EXCLUDE_FROM_ALL ON)
narrowcast_benchmark(link SOURCES link_bench.cc USES narrowcast::link narrowcast::schema)

if(TARGET write_design)
  add_subdirectory(rtl EXCLUDE_FROM_ALL)
endif()
