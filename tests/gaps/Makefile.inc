check_PROGRAMS += tests/gaps/gaps.test
TESTS += tests/gaps/gaps.test
tests_gaps_gaps_test_SOURCES = tests/gaps/suite.c
tests_gaps_gaps_test_LDADD = $(EXPERIMENT_LIBS) $(TEST_LIBS)
EXTRA_DIST += tests/gaps/programs
