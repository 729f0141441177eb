libcollect_a_SOURCES += \
	src/collect/heap/callers.c src/collect/heap/callers.h \
	src/collect/heap/keepers.c src/collect/heap/keepers.h \
	src/collect/heap/protocol.h src/collect/heap/tracer.c
libcollect_a_SOURCES += src/collect/heap/heirs.c src/collect/heap/heirs.h
libreckon_trace_la_SOURCES += src/collect/heap/agent/forks.c src/collect/heap/agent/owners.c
