check_PROGRAMS += tests/sync/sync.test
TESTS += tests/sync/sync.test
tests_sync_sync_test_SOURCES = \
	tests/sync/contention_test.c tests/sync/deadlock_test.c tests/sync/suite.c tests/sync/suite.h tests/sync/wait_test.c
tests_sync_sync_test_LDADD = libcollect.a $(TEST_LIBS)
EXTRA_DIST += tests/sync/programs
