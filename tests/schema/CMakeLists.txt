narrowcast_test(schema SOURCES diagnostics_test.cc schema_test.cc USES narrowcast::schema)
target_compile_definitions(schema_test PRIVATE FAULTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/faults")
