check_PROGRAMS += tests/runtimes/python.test
TESTS += tests/runtimes/python.test
tests_runtimes_python_test_SOURCES = tests/runtimes/python_test.c
tests_runtimes_python_test_LDADD = $(TEST_LIBS)
EXTRA_DIST += tests/runtimes/programs

check_PROGRAMS += tests/runtimes/node.test
TESTS += tests/runtimes/node.test
tests_runtimes_node_test_SOURCES = tests/runtimes/node_test.c
tests_runtimes_node_test_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/runtimes/compiled.test
TESTS += tests/runtimes/compiled.test
tests_runtimes_compiled_test_SOURCES = tests/runtimes/compiled_test.c
tests_runtimes_compiled_test_LDADD = $(TEST_LIBS)
