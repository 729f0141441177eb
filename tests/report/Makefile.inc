check_PROGRAMS += tests/report/report.test
TESTS += tests/report/report.test
tests_report_report_test_LDADD = $(EXPERIMENT_LIBS) $(TEST_LIBS)
tests_report_report_test_SOURCES = \
	tests/report/callers.c \
	tests/report/checks.c \
	tests/report/clock.c \
	tests/report/commands.c \
	tests/report/compare.c \
	tests/report/every_view.c \
	tests/report/formats.c \
	tests/report/functions.c \
	tests/report/groupings.c \
	tests/report/manual.c \
	tests/report/noise.c \
	tests/report/spans.c \
	tests/report/outputs.c \
	tests/report/prompt.c \
	tests/report/rc.c \
	tests/report/scripts.c \
	tests/report/suite.c \
	tests/report/suite.h \
	tests/report/terminal.c \
	tests/report/traces.c
EXTRA_DIST += tests/report/programs
