analyze_SOURCES += \
	src/report/views/summary/caveats.c \
	src/report/views/summary/changes.c \
	src/report/views/summary/missing_traces.c \
	src/report/views/summary/first_screen.c src/report/views/summary/idle_threads.c \
	src/report/views/summary/summary.c src/report/views/summary/summary.h \
	src/report/views/summary/totals.c \
	src/report/views/summary/worst.c
