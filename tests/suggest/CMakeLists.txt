narrowcast_test(suggest SOURCES suggest_test.cc USES narrowcast::suggest)
