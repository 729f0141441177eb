check_PROGRAMS += tests/faults/faults.test
TESTS += tests/faults/faults.test
tests_faults_faults_test_SOURCES = tests/faults/suite.c tests/faults/suite.h tests/faults/compatibility_test.c \
	tests/faults/damage_test.c tests/faults/interruption_test.c tests/faults/limits_test.c \
	tests/faults/neighbour_test.c tests/faults/poison.c tests/faults/poison.h tests/faults/stranger_test.c
tests_faults_faults_test_LDADD = $(EXPERIMENT_LIBS) $(TEST_LIBS)
EXTRA_DIST += tests/faults/programs tests/faults/fixtures
