check_PROGRAMS += tests/collect/collect.test
TESTS += tests/collect/collect.test
tests_collect_collect_test_SOURCES = \
	tests/collect/collect_tests.h tests/collect/command_test.c tests/collect/ledger_test.c \
	tests/collect/awkward_test.c tests/collect/limits_test.c tests/collect/terminal_test.c \
	tests/collect/old_kernel_test.c tests/collect/profile_test.c tests/collect/suite.c
tests_collect_collect_test_SOURCES += tests/collect/old_libc_test.c tests/collect/signal_stack_test.c tests/collect/plug_in_test.c tests/collect/tracing_test.c
tests_collect_collect_test_LDADD = libcollect.a $(EXPERIMENT_LIBS) $(PFM_LIBS) $(TEST_LIBS)
EXTRA_DIST += tests/collect/programs tests/kernels
