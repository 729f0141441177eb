check_PROGRAMS += tests/jvm/frames.test tests/jvm/jvm.test
TESTS += tests/jvm/frames.test tests/jvm/jvm.test
tests_jvm_frames_test_SOURCES = tests/jvm/frames_test.c
tests_jvm_frames_test_LDADD = $(TEST_LIBS)
tests_jvm_jvm_test_SOURCES = tests/jvm/jvm_test.c
tests_jvm_jvm_test_LDADD = $(TEST_LIBS)
EXTRA_DIST += tests/jvm/programs
