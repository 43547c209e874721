# narrowcast_generate(<target> SCHEMAS <files> [INCLUDE_DIRS <dirs>] [CUDA] [OUTPUT_DIR <dir>])
#
# Compiles the schemas whenever they or their imports change, puts the headers on the include path
# of <target> and of all that link it, and links narrowcast::wire. A schema's header is named by its
# path below the first include folder that holds it, else by its file name: "tile.nc.h". CUDA adds
# "tile.nc.cuh" and narrowcast::pack_cuda.
function(narrowcast_generate target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "CUDA" "OUTPUT_DIR" "SCHEMAS;INCLUDE_DIRS")
  if(NOT arg_SCHEMAS OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR
      "Write: narrowcast_generate(<target> SCHEMAS <files> [INCLUDE_DIRS <dirs>] [CUDA])")
  endif()
  if(NOT arg_OUTPUT_DIR)
    set(arg_OUTPUT_DIR ${target}_generated)
  endif()
  cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIR BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} NORMALIZE)

  set(options --cpp ${arg_OUTPUT_DIR})
  set(libraries narrowcast::wire)
  if(arg_CUDA)
    if(NOT TARGET narrowcast::pack_cuda)
      message(FATAL_ERROR "This Narrowcast has no CUDA; build it where CMake finds nvcc")
    endif()
    list(APPEND options --cuda ${arg_OUTPUT_DIR})
    list(APPEND libraries narrowcast::pack_cuda)
  endif()

  set(include_dirs)
  foreach(dir IN LISTS arg_INCLUDE_DIRS)
    cmake_path(ABSOLUTE_PATH dir NORMALIZE)
    list(APPEND include_dirs ${dir})
    list(APPEND options -I ${dir})
  endforeach()

  set(schemas)
  set(headers)
  foreach(schema IN LISTS arg_SCHEMAS)
    cmake_path(ABSOLUTE_PATH schema NORMALIZE)
    list(APPEND schemas ${schema})
    cmake_path(GET schema FILENAME name)
    foreach(dir IN LISTS include_dirs)
      cmake_path(IS_PREFIX dir ${schema} holds_it)
      if(holds_it)
        cmake_path(RELATIVE_PATH schema BASE_DIRECTORY ${dir} OUTPUT_VARIABLE name)
        break()
      endif()
    endforeach()
    string(REGEX REPLACE "\\.proto$" "" stem ${name})
    cmake_path(APPEND arg_OUTPUT_DIR ${stem} OUTPUT_VARIABLE stem)
    list(APPEND headers ${stem}.nc.h)
    if(arg_CUDA)
      list(APPEND headers ${stem}.nc.cuh)
    endif()
  endforeach()

  get_property(compiler GLOBAL PROPERTY NARROWCAST_COMPILER)
  list(GET headers 0 first_header)
  add_custom_command(
    OUTPUT ${headers}
    COMMAND ${compiler} compile ${schemas} ${options} --depfile ${first_header}.d
    DEPENDS ${compiler} ${schemas}
    DEPFILE ${first_header}.d
    COMMENT "Compiling the schemas of ${target}"
    VERBATIM)
  # A step of its own serves a target of any kind, in any folder.
  string(MD5 id ${first_header})
  string(SUBSTRING ${id} 0 6 id)
  add_custom_target(${target}_schemas_${id} DEPENDS ${headers})
  add_dependencies(${target} ${target}_schemas_${id})

  # Properties, since target_link_libraries refuses to mix its two signatures.
  get_target_property(type ${target} TYPE)
  set(prefixes INTERFACE_)
  if(NOT type STREQUAL "INTERFACE_LIBRARY")
    list(APPEND prefixes "")
  endif()
  foreach(prefix IN LISTS prefixes)
    set_property(TARGET ${target} APPEND PROPERTY
      ${prefix}INCLUDE_DIRECTORIES $<BUILD_INTERFACE:${arg_OUTPUT_DIR}>)
    set_property(TARGET ${target} APPEND PROPERTY ${prefix}LINK_LIBRARIES ${libraries})
  endforeach()
endfunction()
