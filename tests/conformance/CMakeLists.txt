add_executable(conformance_testee testee.cc)
target_link_libraries(conformance_testee PRIVATE narrowcast::schema)
target_compile_options(conformance_testee PRIVATE -O0)

add_test(NAME conformance.testee
  COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/testee_test.sh $<TARGET_FILE:conformance_testee>
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
