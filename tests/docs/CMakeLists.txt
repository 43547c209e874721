# The examples of README.md and docs/.
add_test(NAME docs
  COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST docs PROPERTY ENVIRONMENT
  PYTHONPATH=${PROJECT_BINARY_DIR}/python NCAST=$<TARGET_FILE:ncast> CXX=${CMAKE_CXX_COMPILER}
  MATPLOTLIB_SAMPLES=${MATPLOTLIB_SAMPLES})
