# narrowcast_benchmark(<name> SOURCES <files> USES <targets>) builds the program <name>_bench.
function(narrowcast_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_bench ${arg_SOURCES})
  target_link_libraries(${name}_bench PRIVATE ${arg_USES} fmt::fmt)
  target_compile_options(${name}_bench PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O3>)
endfunction()
