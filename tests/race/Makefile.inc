check_PROGRAMS += tests/race/race.test
TESTS += tests/race/race.test
tests_race_race_test_SOURCES = tests/race/race_test.c
tests_race_race_test_LDADD = $(TEST_LIBS)
EXTRA_DIST += tests/race/programs
