check_PROGRAMS += tests/metrics/metrics.test
TESTS += tests/metrics/metrics.test
tests_metrics_metrics_test_SOURCES = \
	tests/metrics/attribution.c \
	tests/metrics/cases.c \
	tests/metrics/concurrent.c \
	tests/metrics/fixture.c \
	tests/metrics/random.c \
	tests/metrics/rc.c \
	tests/metrics/suite.c tests/metrics/suite.h
tests_metrics_metrics_test_LDADD = $(METRICS_LIBS) $(TEST_LIBS)
EXTRA_DIST += tests/metrics/cases.ini tests/metrics/data
