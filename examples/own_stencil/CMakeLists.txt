# A copy of this folder is a project of its own, which uses the installed package.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET narrowcast::kernels)
  project(own_stencil LANGUAGES CXX)
  find_package(narrowcast REQUIRED)
  if(narrowcast_HAS_CUDA)
    set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPUs to compile for")
    enable_language(CUDA)
  endif()
endif()

add_executable(own_stencil main.cc)
narrowcast_add_stencil(own_stencil
  CPU diffusion_on_cpu.cc FLOW diffusion_on_flow.cc CUDA diffusion_on_cuda.cu)

if(NARROWCAST_TESTS)
  add_test(NAME example.own_stencil COMMAND own_stencil)
  set(compilers -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})
  if(NARROWCAST_HAS_CUDA)
    list(APPEND compilers -DCMAKE_CUDA_COMPILER=${CMAKE_CUDA_COMPILER})
  endif()
  add_test(NAME example.own_stencil.installed
    COMMAND ${PROJECT_SOURCE_DIR}/tests/kernels/installed_test.sh ${PROJECT_BINARY_DIR}
      -G ${CMAKE_GENERATOR} ${compilers} "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS} -O1"
      "-DCMAKE_EXE_LINKER_FLAGS=${CMAKE_EXE_LINKER_FLAGS}")
endif()
