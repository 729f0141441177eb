if HAVE_CHECK
check_LIBRARIES += libtestsupport.a
libtestsupport_a_SOURCES = tests/support/expectations.c tests/support/programs.c tests/support/programs.h \
	tests/support/support.c tests/support/support.h
EXTRA_DIST += tests/support/await.h tests/support/cursor_shortcuts.h \
	tests/support/glib_order.c tests/support/lockdown.c tests/support/measure.h
TEST_LIBS = libtestsupport.a $(CHECK_LIBS) $(JSON_LIBS) $(GLIB_LIBS) -lm

# Tests run the commands as users get them: installed, and away from their prefix.
check_DATA = stage/stamp
stage/stamp: $(bin_PROGRAMS) $(pkglib_LTLIBRARIES) $(lib_LTLIBRARIES) $(include_HEADERS) $(dist_shippedmetrics_DATA) \
	$(dist_vimsyntax_DATA) $(dist_vimftdetect_DATA)
	$(AM_V_GEN)$(MAKE) -s $(AM_MAKEFLAGS) install-exec install-data DESTDIR="$$PWD/stage" >/dev/null 2>&1 && touch $@

AM_TESTS_ENVIRONMENT = export PATH="$$PWD/stage$(bindir):$$PATH" RK_SOURCE_DIR="$$(cd $(top_srcdir) && pwd)";

# The longest starts first.
include tests/collect/Makefile.inc
include tests/faults/Makefile.inc
include tests/counters/Makefile.inc
include tests/sync/Makefile.inc
include tests/wakeups/Makefile.inc
include tests/mpi/Makefile.inc
include tests/symbols/Makefile.inc
include tests/openmp/Makefile.inc
include tests/experiment/Makefile.inc
include tests/report/Makefile.inc
include tests/html/Makefile.inc
include tests/ranks/Makefile.inc
include tests/heap/Makefile.inc
include tests/io/Makefile.inc
include tests/install/Makefile.inc
include tests/gprofng/Makefile.inc
include tests/race/Makefile.inc
include tests/export/Makefile.inc
include tests/code/Makefile.inc
include tests/api/Makefile.inc
include tests/unwind/Makefile.inc
include tests/jvm/Makefile.inc
include tests/runtimes/Makefile.inc
include tests/expr/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/metrics/Makefile.inc
include tests/language/Makefile.inc
include tests/pprof/Makefile.inc
include tests/latency/Makefile.inc
include tests/gaps/Makefile.inc
else
check-local:
	@echo "The tests need the Check library: install Debian's package check, or run scripts/test." >&2; exit 1
endif

clean-local:
	rm -rf stage

# For scripts/sanitize, which gives these other flags than the rest.
shared-libraries: $(pkglib_LTLIBRARIES) $(lib_LTLIBRARIES)
