check_PROGRAMS += tests/pprof/pprof.test
TESTS += tests/pprof/pprof.test
tests_pprof_pprof_test_SOURCES = tests/pprof/pprof_test.c
tests_pprof_pprof_test_LDADD = $(EXPERIMENT_LIBS) $(TEST_LIBS)
EXTRA_DIST += tests/pprof/programs
