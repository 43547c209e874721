# narrowcast_rtl_model(<name>
#   SCHEMA <file> INPUT <message> [OUTPUT <message>] [INCLUDE_DIRS <dirs>] [CLUSTER <n>] [LOOPBACK]
#   [SOURCES <files>] [BUS_BITS <n>] [SHELL <module>] [PARAMETERS <name=value>...] [TRACE]
#   [OPTIONS <Verilator's arguments>])
#
# Builds a Verilator model for the rtl device. A target that links <name> is built after it, and
# gets its path as the macro <NAME>_PATH; the variable <name>_PATH has it too.
#
# SOURCES hold the module narrowcast_accelerator or, without a SCHEMA, a whole narrowcast_core. The
# top is nc_unit, or the SHELL action_wrapper, narrowcast_kernel or narrowcast_stream. PARAMETERS
# are the top's, such as ReadWords=2. TRACE allows waveforms, and takes longer to build.
function(narrowcast_rtl_model name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "LOOPBACK;TRACE"
    "SCHEMA;INPUT;OUTPUT;BUS_BITS;CLUSTER;SHELL" "INCLUDE_DIRS;SOURCES;PARAMETERS;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS OR (arg_SCHEMA AND NOT arg_INPUT) OR NOT (arg_SCHEMA OR arg_SOURCES))
    message(FATAL_ERROR "Write: narrowcast_rtl_model(<name> SCHEMA <file> INPUT <message> "
      "OUTPUT <message> SOURCES <files>), or LOOPBACK in place of OUTPUT and SOURCES")
  endif()
  find_program(VERILATOR verilator)
  if(NOT VERILATOR)
    message(FATAL_ERROR "The model ${name} needs Verilator 5; on Debian, install verilator")
  endif()
  get_property(rtl GLOBAL PROPERTY NARROWCAST_RTL_DIR)
  set(library ${CMAKE_CURRENT_BINARY_DIR}/${name}.so)

  set(shell_bits_action_wrapper 1024)
  set(shell_bits_narrowcast_kernel 512)
  set(shell_bits ${shell_bits_${arg_SHELL}})
  if(shell_bits)
    if(arg_BUS_BITS AND NOT arg_BUS_BITS EQUAL shell_bits)
      message(FATAL_ERROR "The bus of ${arg_SHELL} has ${shell_bits} bits, not ${arg_BUS_BITS}")
    endif()
    set(arg_BUS_BITS ${shell_bits})
  else()
    if(NOT arg_BUS_BITS)
      set(arg_BUS_BITS 1024)
    endif()
    list(APPEND arg_PARAMETERS BusBits=${arg_BUS_BITS})
  endif()
  list(TRANSFORM arg_PARAMETERS PREPEND -G)

  set(sources)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    list(APPEND sources ${source})
  endforeach()
  if(arg_SHELL)
    list(APPEND sources ${rtl}/shells/${arg_SHELL}.sv)
  else()
    set(arg_SHELL nc_unit)
  endif()
  if(arg_TRACE)
    list(APPEND arg_OPTIONS --trace)
  endif()

  if(arg_SCHEMA)
    # Generating is quick and always done; the model is built again only if the text changed.
    set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name}_rtl)
    cmake_path(ABSOLUTE_PATH arg_SCHEMA NORMALIZE)
    set(options --input ${arg_INPUT} --bus-bits ${arg_BUS_BITS})
    foreach(option IN ITEMS OUTPUT CLUSTER)
      if(arg_${option})
        string(TOLOWER --${option} flag)
        list(APPEND options ${flag} ${arg_${option}})
      endif()
    endforeach()
    if(arg_LOOPBACK)
      list(APPEND options --loopback)
    endif()
    foreach(dir IN LISTS arg_INCLUDE_DIRS)
      cmake_path(ABSOLUTE_PATH dir NORMALIZE)
      list(APPEND options -I ${dir})
    endforeach()
    get_property(compiler GLOBAL PROPERTY NARROWCAST_COMPILER)
    add_custom_target(${name}_generate
      COMMAND ${compiler} compile ${arg_SCHEMA} --rtl ${generated} ${options}
      COMMAND ${CMAKE_COMMAND} -DDIR=${generated} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      BYPRODUCTS ${generated}/sources.sha256
      DEPENDS ${compiler}
      COMMENT "Generating the hardware of ${name}"
      VERBATIM)
    set(library_files ${generated}/sources.sha256)
    set(library_arguments -F ${generated}/files.f)
  else()
    file(GLOB library_files CONFIGURE_DEPENDS ${rtl}/common/*.sv ${rtl}/unit/*.sv)
    list(PREPEND library_files ${rtl}/nc_pkg.sv)
    set(library_arguments ${library_files})
  endif()

  add_custom_command(OUTPUT ${library}
    COMMAND ${CMAKE_COMMAND} -E env VERILATOR=${VERILATOR} CXX=${CMAKE_CXX_COMPILER}
      sh ${rtl}/sim/build_model.sh ${library} ${CMAKE_BINARY_DIR}/verilator_runtime
      --top-module ${arg_SHELL} ${arg_PARAMETERS} ${arg_OPTIONS} ${library_arguments} ${sources}
    DEPENDS ${library_files} ${sources} ${rtl}/sim/build_model.sh ${rtl}/sim/model.cc
    COMMENT "Building the model ${name}"
    VERBATIM)
  add_custom_target(${name}_library DEPENDS ${library})
  if(arg_SCHEMA)
    add_dependencies(${name}_library ${name}_generate)
  endif()

  string(MAKE_C_IDENTIFIER ${name}_PATH macro)
  string(TOUPPER ${macro} macro)
  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}_library)
  target_compile_definitions(${name} INTERFACE ${macro}="${library}")
  set(${name}_PATH ${library} PARENT_SCOPE)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  # Sums up the folder DIR in a file that changes only if a source does.
  file(GLOB_RECURSE files ${DIR}/*.sv ${DIR}/*.svh ${DIR}/*.f)
  set(sums)
  foreach(file IN LISTS files)
    file(SHA256 ${file} sum)
    string(APPEND sums "${sum}\n")
  endforeach()
  file(CONFIGURE OUTPUT ${DIR}/sources.sha256 CONTENT "${sums}")
endif()
