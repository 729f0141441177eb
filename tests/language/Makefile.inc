check_PROGRAMS += tests/language/language.test
TESTS += tests/language/language.test
tests_language_language_test_SOURCES = tests/language/callees.c tests/language/editors.c tests/language/questions.c \
	tests/language/shipped.c tests/language/suite.c tests/language/suite.h
tests_language_language_test_LDADD = $(METRICS_LIBS) $(TEST_LIBS)
EXTRA_DIST += tests/language/programs
