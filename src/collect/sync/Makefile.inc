libcollect_a_SOURCES += \
	src/collect/sync/cycles.c src/collect/sync/deadlocks.c src/collect/sync/graph.h src/collect/sync/order.c \
	src/collect/sync/holders.c src/collect/sync/protocol.h src/collect/sync/state.h src/collect/sync/tracer.c

libreckon_trace_la_SOURCES += \
	src/collect/sync/calls.c src/collect/sync/calls.h src/collect/sync/holds.c src/collect/sync/holds.h \
	src/collect/sync/wrap_futex.c src/collect/sync/wrap_locks.c src/collect/sync/wrap_waits.c
