check_PROGRAMS += tests/symbols/symbols.test
TESTS += tests/symbols/symbols.test
tests_symbols_symbols_test_SOURCES = \
	tests/symbols/fixtures.c tests/symbols/fixtures.h \
	tests/symbols/damage_test.c \
	tests/symbols/debug_files_test.c \
	tests/symbols/demangle_test.c \
	tests/symbols/inline_test.c \
	tests/symbols/names_test.c \
	tests/symbols/plt_test.c \
	tests/symbols/shortcuts_test.c
tests_symbols_symbols_test_LDADD = $(SYMBOLS_LIBS) $(TEST_LIBS)
