analyze_SOURCES += \
	src/report/views/balance.c src/report/views/balance.h \
	src/report/views/callers.c \
	src/report/views/calltree.c \
	src/report/views/check.c \
	src/report/views/deadlocks.c \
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
	src/report/views/lock_changes.c src/report/views/lock_changes.h \
	src/report/views/lock_names.c src/report/views/lock_names.h \
	src/report/views/locks.c \
	src/report/views/metrics.c \
	src/report/views/objects.c \
	src/report/views/packet_rows.c src/report/views/packet_rows.h \
	src/report/views/races.c \
	src/report/views/ranks.c \
	src/report/views/selections.c \
	src/report/views/snapshot_rows.c src/report/views/snapshot_rows.h \
	src/report/views/snapshots.c \
	src/report/views/source.c \
	src/report/views/summary.c src/report/views/summary.h \
	src/report/views/summary_changes.c \
	src/report/views/summary_doubts.c \
	src/report/views/summary_gaps.c \
	src/report/views/summary_worst.c \
	src/report/views/views.h
