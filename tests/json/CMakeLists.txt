narrowcast_test(json SOURCES decimal_test.cc json_test.cc USES narrowcast::schema)
