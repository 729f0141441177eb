check_PROGRAMS += tests/jvm/jvm.test
TESTS += tests/jvm/jvm.test
tests_jvm_jvm_test_SOURCES = tests/jvm/jvm_test.c
tests_jvm_jvm_test_LDADD = $(TEST_LIBS)
EXTRA_DIST += tests/jvm/programs
