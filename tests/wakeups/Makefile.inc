check_PROGRAMS += tests/wakeups/wakeups.test
TESTS += tests/wakeups/wakeups.test
tests_wakeups_wakeups_test_SOURCES = tests/wakeups/pairing_test.c
tests_wakeups_wakeups_test_LDADD = $(TEST_LIBS)
EXTRA_DIST += tests/wakeups/programs
