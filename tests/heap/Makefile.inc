check_PROGRAMS += tests/heap/heap.test
TESTS += tests/heap/heap.test
tests_heap_heap_test_SOURCES = tests/heap/heap_tests.h tests/heap/model_test.c tests/heap/peer_test.c \
	tests/heap/program_test.c tests/heap/suite.c
tests_heap_heap_test_LDADD = libcollect.a $(EXPERIMENT_LIBS) $(TEST_LIBS)
EXTRA_DIST += tests/heap/programs
