check_PROGRAMS += tests/mpi/mpi.test
TESTS += tests/mpi/mpi.test
tests_mpi_mpi_test_SOURCES = tests/mpi/calls_test.c tests/mpi/job_test.c tests/mpi/suite.c tests/mpi/suite.h
tests_mpi_mpi_test_LDADD = $(TEST_LIBS)
EXTRA_DIST += tests/mpi/programs
LINT_CPPFLAGS += $$(pkg-config --silence-errors --cflags ompi-c)
