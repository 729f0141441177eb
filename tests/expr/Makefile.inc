check_PROGRAMS += tests/expr/expr.test
TESTS += tests/expr/expr.test
tests_expr_expr_test_SOURCES = \
	tests/expr/cases.c \
	tests/expr/random.c \
	tests/expr/suite.c tests/expr/suite.h
tests_expr_expr_test_LDADD = $(EXPR_LIBS) $(TEST_LIBS)
EXTRA_DIST += tests/expr/cases.ini
