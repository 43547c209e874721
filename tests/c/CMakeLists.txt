narrowcast_test(c SOURCES c_test.cc ../support/allocations.cc USES narrowcast::c narrowcast::pack)

set(languages C)
if(TARGET narrowcast::fortran)
  list(APPEND languages Fortran)
  add_executable(fortran_test consumer/main.f90)
  target_link_libraries(fortran_test PRIVATE narrowcast::fortran)
  add_test(NAME c.fortran COMMAND fortran_test)
endif()

if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES sanitize)
  add_test(NAME c.installed
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed_test.sh ${PROJECT_BINARY_DIR} ${languages})
  # A Fortran module is read only by the compiler that wrote it.
  set_tests_properties(c.installed PROPERTIES ENVIRONMENT FC=${CMAKE_Fortran_COMPILER})
endif()
