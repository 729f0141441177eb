check_PROGRAMS += tests/latency/latency.test
TESTS += tests/latency/latency.test
tests_latency_latency_test_SOURCES = \
	tests/latency/model_test.c tests/latency/program_test.c tests/latency/suite.c tests/latency/suite.h
tests_latency_latency_test_LDADD = $(EXPERIMENT_LIBS) $(TEST_LIBS)
EXTRA_DIST += tests/latency/programs
