check_PROGRAMS += tests/io/io.test
TESTS += tests/io/io.test
tests_io_io_test_SOURCES = tests/io/io_test.c
tests_io_io_test_LDADD = $(TEST_LIBS)
EXTRA_DIST += tests/io/programs
