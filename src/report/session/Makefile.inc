analyze_SOURCES += \
	src/report/session/index_objects.c src/report/session/index_objects.h \
	src/report/session/latency.c src/report/session/latency.h \
	src/report/session/output_guard.c src/report/session/output_guard.h \
	src/report/session/selections.c src/report/session/selections.h \
	src/report/session/session.c src/report/session/session.h \
	src/report/session/settings.h \
	src/report/session/stack_cells.c src/report/session/stack_cells.h
