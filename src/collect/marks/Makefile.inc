libcollect_a_SOURCES += \
	src/collect/marks/edges.c src/collect/marks/edges.h src/collect/marks/hook.h \
	src/collect/marks/marks.c src/collect/marks/marks.h src/collect/marks/protocol.h \
	src/collect/marks/tickets.c src/collect/marks/tickets.h
libagent_la_SOURCES += src/collect/agent/marks.c
