execute_process(COMMAND ${VERILATOR} --getenv VERILATOR_ROOT
  OUTPUT_VARIABLE verilator_root OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
add_library(verilated STATIC
  ${verilator_root}/include/verilated.cpp ${verilator_root}/include/verilated_threads.cpp)
target_include_directories(verilated SYSTEM PUBLIC
  ${verilator_root}/include ${verilator_root}/include/vltstd)
target_compile_options(verilated PRIVATE -w -O1)
target_link_libraries(verilated PUBLIC Threads::Threads)

# narrowcast_verilate(<name> TOP <module> SOURCES <files> [PARAMETERS <name=value>...])
#
# Declares the library <name>, which has the class <name> in "<name>.h". The package and the modules
# of rtl/common need not be listed.
function(narrowcast_verilate name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TOP" "SOURCES;PARAMETERS")
  set(rtl ${PROJECT_SOURCE_DIR}/rtl)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/${name})
  list(TRANSFORM arg_PARAMETERS PREPEND -G)
  file(GLOB common CONFIGURE_DEPENDS ${rtl}/common/*.sv)
  add_custom_command(OUTPUT ${out}/${name}__ALL.a ${out}/${name}.h
    COMMAND ${VERILATOR} --cc --build -Wall --assert --x-initial unique
      --unroll-count 2048 --unroll-stmts 100 # Generate loops may be long; the others stay loops.
      --Mdir ${out} --prefix ${name} --top-module ${arg_TOP} ${arg_PARAMETERS} -y ${rtl}/common
      -MAKEFLAGS "-s OPT_FAST=-O1 VM_PARALLEL_BUILDS=0" -CFLAGS -fPIC
      ${rtl}/nc_pkg.sv ${arg_SOURCES} > ${out}.log
    DEPENDS ${rtl}/nc_pkg.sv ${common} ${arg_SOURCES}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  add_library(${name} INTERFACE ${out}/${name}.h)
  target_include_directories(${name} SYSTEM INTERFACE ${out})
  target_link_libraries(${name} INTERFACE ${out}/${name}__ALL.a verilated)
endfunction()

add_subdirectory(varint)

add_subdirectory(cast)
add_subdirectory(unit)
add_subdirectory(core)
