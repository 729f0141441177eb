bin_PROGRAMS += analyze
analyze_LDFLAGS = $(AM_LDFLAGS) $(EXPORT_MALLOC_MARK)
analyze_LDADD = $(METRICS_LIBS) $(JSON_LIBS) $(EDIT_LIBS)
analyze_SOURCES = \
	src/experiment/base/out_of_memory.c src/experiment/base/out_of_memory.h \
	src/report/main.c

EXTRA_DIST += src/report/layers.txt

include src/report/base/Makefile.inc
include src/report/render/Makefile.inc
include src/report/session/Makefile.inc
include src/report/compare/Makefile.inc
include src/report/table/Makefile.inc
include src/report/code/Makefile.inc
include src/report/views/Makefile.inc
include src/report/views/latency/Makefile.inc
include src/report/views/locks/Makefile.inc
include src/report/views/requests/Makefile.inc
include src/report/views/summary/Makefile.inc
include src/report/export/Makefile.inc
include src/report/html/Makefile.inc
include src/report/commands/settings/Makefile.inc
include src/report/commands/Makefile.inc
include src/report/mpi/Makefile.inc
