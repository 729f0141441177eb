check_PROGRAMS += tests/html/html.test
TESTS += tests/html/html.test
tests_html_html_test_SOURCES = tests/html/page.c tests/html/suite.c tests/html/suite.h tests/html/svg.c
tests_html_html_test_LDADD = $(TEST_LIBS)
EXTRA_tests_html_html_test_DEPENDENCIES = bench/make-clock
EXTRA_DIST += tests/html/programs tests/html/browser.js tests/html/chromium.js tests/html/firefox.js \
	tests/html/handling.js tests/html/panes.js tests/html/scenarios.js tests/html/timeline.js tests/html/truth.js \
	tests/html/values.js
