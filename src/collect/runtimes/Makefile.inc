# Compiled twice: into `collect`, and into the agent.
RUNTIME_SOURCES = \
	src/collect/runtimes/memory.h src/collect/runtimes/vm.c src/collect/runtimes/vm.h \
	src/collect/runtimes/hotspot/blobs.c src/collect/runtimes/hotspot/frames.c src/collect/runtimes/hotspot/hotspot.c \
	src/collect/runtimes/hotspot/hotspot.h src/collect/runtimes/hotspot/layout.c src/collect/runtimes/hotspot/methods.c \
	src/collect/runtimes/hotspot/prologue.c src/collect/runtimes/hotspot/state.h src/collect/runtimes/hotspot/threads.c \
	src/collect/runtimes/hotspot/scopes.c src/collect/runtimes/hotspot/waits.c \
	src/collect/runtimes/python/frames.c src/collect/runtimes/python/layout.c src/collect/runtimes/python/lines.c \
	src/collect/runtimes/python/objects.c src/collect/runtimes/python/python.c src/collect/runtimes/python/python.h \
	src/collect/runtimes/python/state.h src/collect/runtimes/python/thread_names.c src/collect/runtimes/python/waits.c \
	src/collect/runtimes/utf8.h src/collect/runtimes/v8/code.c src/collect/runtimes/v8/frames.c \
	src/collect/runtimes/v8/layout.c src/collect/runtimes/v8/names.c src/collect/runtimes/v8/state.h \
	src/collect/runtimes/v8/v8.h
