analyze_SOURCES += \
	src/report/export/callgrind.c \
	src/report/export/export.c src/report/export/export.h \
	src/report/export/export_packets.c src/report/export/export_packets.h \
	src/report/export/export_stacks.c src/report/export/export_stacks.h \
	src/report/export/folded.c \
	src/report/export/json_text.c src/report/export/json_text.h \
	src/report/export/pprof.c \
	src/report/export/profile.c src/report/export/profile.h \
	src/report/export/speedscope.c \
	src/report/export/trace.c src/report/export/trace.h \
	src/report/export/trace_metrics.c \
	src/report/export/trace_rows.c \
	src/report/export/trace_states.c \
	src/report/export/trace_wakeups.c

if HAVE_SQLITE
analyze_LDADD += $(SQLITE_LIBS)
analyze_SOURCES += \
	src/report/export/database.c \
	src/report/export/database.h \
	src/report/export/smartperf.c \
	src/report/export/smartperf_callchains.c \
	src/report/export/sqlite.c \
	src/report/export/sqlite.h \
	src/report/export/sqlite_packets.c
else
analyze_SOURCES += src/report/export/no_sqlite.c
endif
