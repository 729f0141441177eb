check_PROGRAMS += tests/experiment/experiment.test
TESTS += tests/experiment/experiment.test
tests_experiment_experiment_test_SOURCES = \
	tests/experiment/chunk_test.c \
	tests/experiment/damage_test.c \
	tests/experiment/directory_test.c \
	tests/experiment/fixtures.c \
	tests/experiment/fixtures.h \
	tests/experiment/folded_test.c \
	tests/experiment/json_test.c \
	tests/experiment/names_test.c \
	tests/experiment/perf/damage_test.c \
	tests/experiment/perf/hiperf_test.c \
	tests/experiment/perf/peer_test.c \
	tests/experiment/perf/perf_file.c \
	tests/experiment/perf/perf_file.h \
	tests/experiment/perf/records_test.c \
	tests/experiment/perf/saving.c \
	tests/experiment/perf/script_test.c \
	tests/experiment/perf/simpleperf_test.c \
	tests/experiment/recording_test.c \
	tests/experiment/schema_test.c \
	tests/experiment/unread_test.c
tests_experiment_experiment_test_LDADD = $(EXPERIMENT_LIBS) $(TEST_LIBS)
EXTRA_DIST += tests/experiment/perf/programs
