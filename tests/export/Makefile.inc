check_PROGRAMS += tests/export/export.test
TESTS += tests/export/export.test
tests_export_export_test_SOURCES = tests/export/suite.c tests/export/suite.h tests/export/files_test.c \
	tests/export/profiles_test.c tests/export/sqlite_test.c tests/export/trace_test.c
tests_export_export_test_LDADD = $(TEST_LIBS)
EXTRA_DIST += tests/export/programs
