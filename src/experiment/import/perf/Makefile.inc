libexperiment_a_SOURCES += \
	src/experiment/import/perf/account.c \
	src/experiment/import/perf/call_chains.c src/experiment/import/perf/call_chains.h \
	src/experiment/import/perf/counters.c src/experiment/import/perf/counters.h \
	src/experiment/import/perf/embedded.c src/experiment/import/perf/embedded.h \
	src/experiment/import/perf/file/deferred.c src/experiment/import/perf/file/deferred.h \
	src/experiment/import/perf/file/header.c src/experiment/import/perf/file/header.h \
	src/experiment/import/perf/file/input.c src/experiment/import/perf/file/input.h \
	src/experiment/import/perf/file/record.c src/experiment/import/perf/file/record.h \
	src/experiment/import/perf/file/stream.c src/experiment/import/perf/file/stream.h \
	src/experiment/import/perf/hiperf.c src/experiment/import/perf/hiperf.h \
	src/experiment/import/perf/import.h \
	src/experiment/import/perf/kernel_names.c src/experiment/import/perf/kernel_names.h \
	src/experiment/import/perf/maps.c src/experiment/import/perf/maps.h \
	src/experiment/import/perf/objects.c src/experiment/import/perf/objects.h \
	src/experiment/import/perf/off_cpu.c src/experiment/import/perf/off_cpu.h \
	src/experiment/import/perf/originals.c src/experiment/import/perf/originals.h \
	src/experiment/import/perf/perf.c \
	src/experiment/import/perf/script.c \
	src/experiment/import/perf/script_syntax.c src/experiment/import/perf/script_syntax.h \
	src/experiment/import/perf/sideband.c \
	src/experiment/import/perf/site_names.c \
	src/experiment/import/perf/tasks.c src/experiment/import/perf/tasks.h
