# These need libc alone, and libreckon has them too.
READING_SOURCES = src/collect/snapshots/readings.c src/collect/snapshots/readings.h
PROCESS_EVENT_SOURCES = src/collect/snapshots/process_event.c src/collect/snapshots/process_event.h

libcollect_a_SOURCES += $(READING_SOURCES) $(PROCESS_EVENT_SOURCES) \
	src/collect/snapshots/outside.c src/collect/snapshots/outside.h src/collect/snapshots/protocol.h \
	src/collect/snapshots/snapshots.c src/collect/snapshots/snapshots.h
libagent_la_SOURCES += $(READING_SOURCES) src/collect/agent/snapshots.c
