check_PROGRAMS += tests/ranks/ranks.test
TESTS += tests/ranks/ranks.test
tests_ranks_ranks_test_SOURCES = \
	tests/ranks/imbalance_test.c tests/ranks/losses_test.c tests/ranks/suite.c tests/ranks/suite.h tests/ranks/team_test.c
tests_ranks_ranks_test_LDADD = $(EXPERIMENT_LIBS) $(TEST_LIBS)
EXTRA_DIST += tests/ranks/programs
