check_PROGRAMS += tests/code/code.test
TESTS += tests/code/code.test
tests_code_code_test_SOURCES = \
	tests/code/debuginfod_test.c \
	tests/code/disassembly_test.c tests/code/finding_test.c tests/code/lines_test.c tests/code/suite.c tests/code/suite.h
tests_code_code_test_LDADD = $(TEST_LIBS)
EXTRA_DIST += tests/code/programs
