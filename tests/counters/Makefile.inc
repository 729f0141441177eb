check_PROGRAMS += tests/counters/counters.test
TESTS += tests/counters/counters.test
tests_counters_counters_test_SOURCES = tests/counters/suite.c tests/counters/suite.h tests/counters/events_test.c \
	tests/counters/overflow_test.c tests/counters/outside_test.c
tests_counters_counters_test_LDADD = libcollect.a $(EXPERIMENT_LIBS) $(PFM_LIBS) $(TEST_LIBS)
EXTRA_DIST += tests/counters/programs
