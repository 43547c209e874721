add_library(test_support STATIC golden.cc samples.cc)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_support PUBLIC narrowcast::number PRIVATE fmt::fmt)

add_library(test_backends STATIC backend.cc)
target_link_libraries(test_backends PUBLIC test_support narrowcast::pack)
