check_PROGRAMS += tests/unwind/unwind.test
TESTS += tests/unwind/unwind.test
tests_unwind_unwind_test_SOURCES = tests/unwind/unwind_test.c
tests_unwind_unwind_test_LDADD = libunwinder.a $(ELFUTILS_LIBS) $(TEST_LIBS)
