check_PROGRAMS += tests/gprofng/gprofng.test
TESTS += tests/gprofng/gprofng.test
tests_gprofng_gprofng_test_SOURCES = tests/gprofng/gprofng_test.c
tests_gprofng_gprofng_test_LDADD = $(TEST_LIBS)
EXTRA_DIST += tests/gprofng/programs
