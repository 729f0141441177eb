libcollect_a_SOURCES += src/collect/io/names.c src/collect/io/names.h src/collect/io/protocol.h \
	src/collect/io/tracer.c
libreckon_trace_la_SOURCES += \
	src/collect/io/agent/call.c src/collect/io/agent/call.h \
	src/collect/io/agent/data.c \
	src/collect/io/agent/describe.c src/collect/io/agent/describe.h \
	src/collect/io/agent/descriptors.c src/collect/io/agent/descriptors.h \
	src/collect/io/agent/files.c src/collect/io/agent/jumps.c src/collect/io/agent/raw.c \
	src/collect/io/agent/received.h src/collect/io/agent/sockets.c \
	src/collect/io/agent/streams.c
