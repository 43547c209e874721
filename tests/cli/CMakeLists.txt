# These drive the real program, and judge its files with NumPy.
function(has_numpy result candidate)
  execute_process(COMMAND ${candidate} -c "import numpy" RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
# ./dev gives the package's interpreter the other judges too: ml_dtypes and safetensors.
if(NARROWCAST_PYTHON AND Python_EXECUTABLE)
  set(NUMPY_PYTHON ${Python_EXECUTABLE})
else()
  find_program(NUMPY_PYTHON python3 VALIDATOR has_numpy)
endif()

foreach(suite arrays bad_input board csv faults fft heston limits output records route run run_gemm schemas send suggest tensors text type version1)
  add_test(NAME cli.${suite}
    COMMAND ${NUMPY_PYTHON} -B -m unittest test_${suite}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cli.${suite} PROPERTIES ENVIRONMENT NCAST=$<TARGET_FILE:ncast>)
  if(NOT NUMPY_PYTHON)
    set_tests_properties(cli.${suite} PROPERTIES DISABLED TRUE)
  endif()
endforeach()
if(NARROWCAST_HAS_MPI)
  set_property(TEST cli.faults cli.run APPEND PROPERTY ENVIRONMENT
    MPIRUN=${PROJECT_SOURCE_DIR}/tests/channel/mpirun.sh)
endif()
