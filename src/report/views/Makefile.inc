analyze_SOURCES += \
	src/report/views/balance.c src/report/views/balance.h \
	src/report/views/callers.c \
	src/report/views/calltree.c \
	src/report/views/check.c \
	src/report/views/details.c src/report/views/details.h \
	src/report/views/disassembly.c \
	src/report/views/distribution.c src/report/views/distribution.h \
	src/report/views/experiments.c \
	src/report/views/findings.c src/report/views/findings.h \
	src/report/views/functions.c \
	src/report/views/groups.c \
	src/report/views/heap.c \
	src/report/views/imbalance.c \
	src/report/views/io.c \
	src/report/views/lines.c \
	src/report/views/lint.c \
	src/report/views/metric_views.c \
	src/report/views/objects.c \
	src/report/views/ranks.c \
	src/report/views/selection_lists.c \
	src/report/views/snapshot_rows.c src/report/views/snapshot_rows.h \
	src/report/views/snapshots.c \
	src/report/views/source.c \
	src/report/views/views.h
