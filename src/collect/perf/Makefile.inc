libcollect_a_SOURCES += \
	src/collect/perf/event_set.c src/collect/perf/event_set.h \
	src/collect/perf/clock_period.c src/collect/perf/clock_period.h \
	src/collect/perf/counts.c src/collect/perf/counts.h \
	src/collect/perf/cpus.c src/collect/perf/cpus.h \
	src/collect/perf/data.c src/collect/perf/data.h \
	src/collect/perf/user_stack.c src/collect/perf/user_stack.h \
	src/collect/perf/event.c src/collect/perf/event.h \
	src/collect/perf/multiplexing.c src/collect/perf/multiplexing.h \
	src/collect/perf/native.c src/collect/perf/native.h \
	src/collect/perf/sideband.c src/collect/perf/samples.c src/collect/perf/state.h \
	src/collect/perf/perf_tracer.c \
	src/collect/perf/probe.c src/collect/perf/probe.h \
	src/collect/perf/rings.c src/collect/perf/rings.h
