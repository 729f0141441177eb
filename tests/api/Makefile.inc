check_PROGRAMS += tests/api/api.test
TESTS += tests/api/api.test
tests_api_api_test_SOURCES = tests/api/suite.c tests/api/suite.h tests/api/counters_test.c tests/api/markers_test.c \
	tests/api/latency_test.c tests/api/regions_test.c tests/api/snapshots_test.c
tests_api_api_test_LDADD = $(TEST_LIBS)
EXTRA_DIST += tests/api/programs
