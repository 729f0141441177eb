bin_PROGRAMS += analyze
analyze_LDADD = $(METRICS_LIBS) $(JSON_LIBS) $(EDIT_LIBS)
analyze_SOURCES = \
	src/experiment/out_of_memory.c src/experiment/out_of_memory.h \
	src/report/columns.c src/report/columns.h \
	src/report/error.c src/report/error.h \
	src/report/group_names.c src/report/group_names.h \
	src/report/group_table.c src/report/group_table.h \
	src/report/hiding.c src/report/hiding.h \
	src/report/index_objects.c src/report/index_objects.h \
	src/report/main.c \
	src/report/metric_list.c src/report/metric_list.h \
	src/report/metric_table.c src/report/metric_table.h \
	src/report/metric_table_layout.c src/report/metric_table_layout.h \
	src/report/names.c src/report/names.h \
	src/report/output_guard.c src/report/output_guard.h \
	src/report/plumbing.c src/report/plumbing.h \
	src/report/selections.c src/report/selections.h \
	src/report/session.c src/report/session.h \
	src/report/stacks.c src/report/stacks.h

include src/report/code/Makefile.inc
include src/report/commands/Makefile.inc
include src/report/compare/Makefile.inc
include src/report/render/Makefile.inc
include src/report/views/Makefile.inc
include src/report/export/Makefile.inc
include src/report/html/Makefile.inc
include src/report/mpi/Makefile.inc
