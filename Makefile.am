# One make for the whole tree. Each folder lists its own files in a Makefile.inc.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src -I$(top_builddir)/src -I$(top_srcdir)/tests $(PROTOBUF_CFLAGS) $(JVMTI_CFLAGS) \
	$(GLIB_CFLAGS) $(ELFUTILS_CFLAGS) $(ZSTD_CFLAGS) $(ZLIB_CFLAGS) $(LZMA_CFLAGS) $(XXHASH_CFLAGS) \
	$(JSON_CFLAGS) $(EDIT_CFLAGS) \
	$(SQLITE_CFLAGS) $(CHECK_CFLAGS)
AM_CFLAGS = -std=gnu11 $(WARNING_CFLAGS)
# Loops over columns want vectors. A packet does not: loading two fields at once, just after they were stored, stalls.
PACKET_CFLAGS = -ftree-vectorize -fno-tree-slp-vectorize
AM_LDFLAGS = -Wl,--as-needed
EXPORT_MALLOC_MARK = -Wl,--export-dynamic-symbol=reckon_malloc_is_wrapper

# Each layer with all that lies under it, in link order.
EXPR_LIBS = libexpr.a $(GLIB_LIBS) -lm
SYMBOLS_LIBS = libsymbols.a libunwinder.a $(ELFUTILS_LIBS) -liberty $(ZYDIS_LIBS) \
	$(ZLIB_LIBS) $(ZSTD_LIBS) $(LZMA_LIBS) -ldl -lpthread -ldeflate $(XXHASH_LIBS) $(GLIB_LIBS)
EXPERIMENT_LIBS = libexperiment.a $(SYMBOLS_LIBS) $(PROTOBUF_LIBS) $(JSON_LIBS) -lm
METRICS_LIBS = libmetrics.a $(EXPERIMENT_LIBS) $(EXPR_LIBS)

bin_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES =
check_LIBRARIES =
pkglib_LTLIBRARIES =
EXTRA_PROGRAMS =
TESTS =
BUILT_SOURCES =
CLEANFILES =
LINT_CPPFLAGS =
EXTRA_DIST = LICENSE NEWS README.md debian docs examples scripts src/base/idioms.h src/glib.h

include src/expr/Makefile.inc
include src/symbols/Makefile.inc
include src/unwind/Makefile.inc
include src/experiment/Makefile.inc
include src/metrics/Makefile.inc
include src/report/Makefile.inc
include src/collect/Makefile.inc
include src/libreckon/Makefile.inc
include man/Makefile.inc
include completion/Makefile.inc
include metrics/Makefile.inc
include editors/Makefile.inc
include bench/Makefile.inc
include tests/Makefile.inc

# For scripts/lint. A folder whose sources need more headers adds to LINT_CPPFLAGS.
library-flags:
	@echo $(filter-out -I$(top_srcdir)/% -I$(top_builddir)/%,$(AM_CPPFLAGS)) $(LINT_CPPFLAGS)

# For scripts that build one program alone.
.PHONY: built-sources
built-sources: $(BUILT_SOURCES)
