if HAVE_OPENMP
check_PROGRAMS += tests/openmp/openmp.test
TESTS += tests/openmp/openmp.test
tests_openmp_openmp_test_SOURCES = tests/openmp/openmp_test.c
tests_openmp_openmp_test_LDADD = $(TEST_LIBS)
endif
EXTRA_DIST += tests/openmp/programs
