find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

target_sources(narrowcast_wire PRIVATE
  file_array.cc frame.cc mapping.cc ranges.cc reader.cc writer.cc xxh3.cc)
target_include_directories(narrowcast_wire SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  foreach(name Avx2 Avx512f)
    string(TOLOWER ${name} set)
    set(target narrowcast_xxh3_${set})
    add_library(${target} OBJECT xxh3.cc)
    target_compile_definitions(${target} PRIVATE NARROWCAST_XXH3_NAME=k${name}Xxh3)
    # GCC 12 warns of its own intrinsics.
    target_compile_options(${target} PRIVATE -m${set}
      "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_include_directories(${target} SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_sources(narrowcast_wire PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
endif()
