# The package, importable from this build folder: links to its Python files, the module, its stub.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/narrowcast)
file(MAKE_DIRECTORY ${package})
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} narrowcast/*.py
  narrowcast/py.typed)
foreach(file ${python_files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()

nanobind_add_module(narrowcast_module NB_DOMAIN narrowcast NB_SUPPRESS_WARNINGS NOMINSIZE
  src/arguments.cc
  src/arrays.cc
  src/channel.cc
  src/files.cc
  src/gpu_arrays.cc
  src/module.cc
  src/pack.cc
  src/packed_array.cc
  src/ranks.cc
  src/rows.cc
  src/suggest.cc
  src/dense_records.cc
  src/dicts.cc
  src/draft.cc
  src/flushing.cc
  src/heston.cc
  src/jobs.cc
  src/kernel.cc
  src/kernel_arrays.cc
  src/kernels.cc
  src/record_files.cc
  src/schema.cc
  src/values.cc
)
if(NARROWCAST_HAS_CUDA)
  target_sources(narrowcast_module PRIVATE src/gpu.cc src/gpu_memory.cc)
else()
  target_sources(narrowcast_module PRIVATE src/no_gpu.cc)
endif()
set_target_properties(narrowcast_module PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(narrowcast_module PRIVATE
  narrowcast::fabric
  narrowcast::gen
  narrowcast::io
  narrowcast::kernels
  narrowcast::suggest
  narrowcast::link
  Python::NumPy
  fmt::fmt
)
# Debian's python3-numpy puts its own, older headers among Python's.
target_include_directories(narrowcast_module SYSTEM BEFORE PRIVATE ${Python_NumPy_INCLUDE_DIRS})
if(NARROWCAST_HAS_MPI)
  add_dependencies(narrowcast_module narrowcast_mpi)  # loaded when first asked for
endif()
target_compile_definitions(narrowcast_module PRIVATE NARROWCAST_VERSION="${PROJECT_VERSION}")
# The time goes into the libraries, so the bindings are built for a quick compile.
target_compile_options(narrowcast_module PRIVATE -O1)
# Nothing but the module's entry is exported, so that it meets no other copy of a library.
target_link_options(narrowcast_module PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)

nanobind_add_stub(narrowcast_python
  MODULE narrowcast._core OUTPUT ${package}/_core.pyi INCLUDE_PRIVATE
  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt
  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} DEPENDS narrowcast_module)

if(SKBUILD)
  include(wheel/Wheel.cmake)
else()
  # For bench/python_bench.py, which finds it beside the package.
  add_library(python_baseline MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/python_baseline.cc)
  target_link_libraries(python_baseline PRIVATE narrowcast::pack)
endif()

if(NARROWCAST_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/python ${PROJECT_BINARY_DIR}/tests/python)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/docs ${PROJECT_BINARY_DIR}/tests/docs)
endif()
